"""The solver, which sees every card: it says what could be won, and is never a player."""

from klondike_agents.solver.losses import Hindsight, hindsight
from klondike_agents.solver.shipped import shipped_verdict, winnable_deals
from klondike_agents.solver.solving import Solution, solve

__all__ = ["Hindsight", "Solution", "hindsight", "shipped_verdict", "solve", "winnable_deals"]
