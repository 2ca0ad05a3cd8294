"""Klondike players and the solver."""

from .adapter import planning
from .interface import BatchedAgent, RankedMove
from .learned.estimates import win_chance
from .loading import load
from .wrappers import Agent

__all__ = [
    "Agent",
    "BatchedAgent",
    "RankedMove",
    "load",
    "planning",
    "win_chance",
]
