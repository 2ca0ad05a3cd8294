"""The solver, which says whether a position can be won. It sees every card, so it is no player."""

from .losses import Fall, Hindsight, hindsight
from .shipped import shipped_verdict, winnable_deals
from .solving import Solution, solve

__all__ = [
    "Fall",
    "Hindsight",
    "Solution",
    "hindsight",
    "shipped_verdict",
    "solve",
    "winnable_deals",
]
