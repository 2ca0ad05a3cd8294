"""The solver, which sees every card: it says what could be won, and is never a player."""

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
