"""Klondike players and the solver."""

from .fitting import planning
from .interface import BatchedAgent, RankedMove
from .learned.estimates import win_chance
from .loading import load
from .network.arrays import card_features
from .saving import save_weights
from .search.agent import SearchAgent
from .wrappers import Agent

__all__ = [
    "Agent",
    "BatchedAgent",
    "RankedMove",
    "SearchAgent",
    "card_features",
    "load",
    "planning",
    "save_weights",
    "win_chance",
]
