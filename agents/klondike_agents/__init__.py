"""Klondike players and the solver.

`load` gives a shipped agent, a trained one or your own. An agent is a function from an observation
and a mask to an action, an `Agent` that plays one game at a time, or a `BatchedAgent` that plays
many at once. The solver, which sees every card, is in `klondike_agents.solver`.
"""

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
