"""Klondike players and the solver."""

from klondike_agents.adapter import planning
from klondike_agents.interface import Agent, BatchedAgent, RankedMove
from klondike_agents.learned.estimates import win_chance
from klondike_agents.loading import load

__all__ = [
    "Agent",
    "BatchedAgent",
    "RankedMove",
    "load",
    "planning",
    "win_chance",
]
