"""Reads an agent's ranked moves: what they are rated by, and which of them was played."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from klondike_agents.answers import IllegalActionError
from klondike_agents.interface import BatchedAgent, RankedMove
from klondike_env.compiler.records import Bools
from klondike_env.notation import format_dollars
from .metrics import DOLLARS


class Measure(NamedTuple):
    """One of the ways in which an agent may rate a `RankedMove`.

    Attributes:
        field: The attribute of `RankedMove` that holds the rating.
        name: What users see the rating called.
        text: Formats a rating with a given number of decimals.
        decimals: How many decimals it takes to tell close moves apart.
        worst, even, best: The lowest rating, the rating of an even game, and the highest rating.
    """

    field: str
    name: str
    text: Callable[[float, int], str] = "{:.{}%}".format
    decimals: int = 1
    worst: float = 0
    even: float = 0.5
    best: float = 1

    def of(self, ranked: RankedMove) -> float | None:
        """Return a move's rating, or None if it is missing, out of range or NaN."""
        rating = getattr(ranked, self.field)
        with suppress(TypeError, ValueError):
            return float(rating) if 0 <= self.share(float(rating)) <= 1 else None
        return None

    def share(self, rating: float) -> float:
        """Return a rating on a scale from 0, for the worst, to 1, for the best."""
        return (rating - self.worst) / (self.best - self.worst)


PAYOUT = Measure(
    "dollars",
    "expected dollars",
    format_dollars,
    decimals=2,
    worst=DOLLARS.lowest,
    even=0,
    best=DOLLARS.highest,
)
CHANCE = Measure("win_chance", "chance of winning")
PROBABILITY = Measure("probability", "probability")


def ranking_of(agent: BatchedAgent, observation: Any, mask: Bools) -> list[RankedMove]:
    """Ask an agent for its ranked moves, and check the type of its answer."""
    ranking = agent.ranked_moves(observation, mask)
    if not all(isinstance(ranked, RankedMove) for ranked in ranking):
        raise IllegalActionError("its ranked_moves must return a list of RankedMove")
    return ranking


def measure_of(ranking: Sequence[RankedMove]) -> Measure | None:
    """Return the first of dollars, win chance and probability that any of the moves has."""
    for measure in (PAYOUT, CHANCE, PROBABILITY):
        if any(measure.of(ranked) is not None for ranked in ranking):
            return measure
    return None


def chosen_from(ranking: Sequence[RankedMove], played: Sequence[str]) -> RankedMove | None:
    """Return the ranked move that `played` starts with, after any draws or splits it needs."""
    for ranked in ranking:
        steps = [*ranked.chores, ranked.move]
        if list(played[: len(steps)]) == steps:
            return ranked
    return None
