"""An agent's ranked moves: which of them it played, and what it rates them by."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from klondike_agents.answers import IllegalActionError
from klondike_agents.interface import BatchedAgent, RankedMove
from klondike_env.compiler.records import Bools
from klondike_env.text.notation import format_dollars
from .metrics import DOLLARS


class Measure(NamedTuple):
    """One of the fields by which a `RankedMove` may be rated."""

    field: str
    name: str
    text: Callable[[float, int], str] = "{:.{}%}".format  # of a rating, with so many decimals
    decimals: int = 1  # that tell close moves apart
    worst: float = 0
    even: float = 0.5
    best: float = 1

    def of(self, ranked: RankedMove) -> float | None:
        """None also for a rating that cannot be, such as the NaN of a network that diverged."""
        rating = getattr(ranked, self.field)
        with suppress(TypeError, ValueError):
            return float(rating) if 0 <= self.share(float(rating)) <= 1 else None
        return None

    def share(self, rating: float) -> float:
        """Where a rating lies between the worst, 0, and the best, 1."""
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
    ranking = agent.ranked_moves(observation, mask)
    if not all(isinstance(ranked, RankedMove) for ranked in ranking):
        raise IllegalActionError("its ranked_moves must return a list of RankedMove")
    return ranking


def measure_of(ranking: Sequence[RankedMove]) -> Measure | None:
    """The most telling measure that rates any of the moves."""
    for measure in (PAYOUT, CHANCE, PROBABILITY):
        if any(measure.of(ranked) is not None for ranked in ranking):
            return measure
    return None


def chosen_from(ranking: Sequence[RankedMove], played: Sequence[str]) -> RankedMove | None:
    """The ranked move that `played` starts with, chores and all."""
    for ranked in ranking:
        steps = [*ranked.chores, ranked.move]
        if list(played[: len(steps)]) == steps:
            return ranked
    return None
