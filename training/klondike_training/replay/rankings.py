"""An agent's ranked moves: which of them it played, and what it rates them by."""

from collections.abc import Sequence
from typing import NamedTuple

from klondike_agents.interface import RankedMove


class Measure(NamedTuple):
    """One of the fields by which a `RankedMove` may be rated."""

    field: str
    name: str

    def of(self, ranked: RankedMove) -> float | None:
        """None also for a rating that cannot be, such as the NaN of a network that diverged."""
        rating = getattr(ranked, self.field)
        return float(rating) if rating is not None and 0 <= self.share(rating) <= 1 else None

    def share(self, rating: float) -> float:
        """Where a rating lies between the worst, 0, and the best, 1."""
        return rating

    def text(self, rating: float, *, exact: bool = False) -> str:
        return f"{rating:.{int(exact)}%}"


WIN_CHANCE = Measure("win_chance", "chance of winning")
PROBABILITY = Measure("probability", "probability")


def measure_of(ranking: Sequence[RankedMove]) -> Measure | None:
    """The most telling measure that rates any of the moves."""
    for measure in (WIN_CHANCE, PROBABILITY):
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
