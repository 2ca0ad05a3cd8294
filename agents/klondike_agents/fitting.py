"""Fitting an agent to a game: to its rules, and to table moves or planning moves.

An agent's `plays` attribute alone says which moves it chooses. `planning(agent)`, the option
`planning=true` and the flag `--planning` set that attribute for code that does not, such as a
plain function.
"""

import copy
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from klondike_env.checks import InputError
from klondike_env.rules import Rules
from .adapter import PlanningAdapter, decider_of
from .interface import BatchedAgent
from .wrappers import AgentLike, as_batched


def planning(agent: AgentLike) -> BatchedAgent:
    """Let an agent that chooses planning moves play the table ids, under any rules.

    Args:
        agent: A function, an object with `act`, a `BatchedAgent` or an SB3 model.

    Returns:
        An agent that plays table moves, and asks `agent` wherever a planning id would.

    Example:
        ```python
        agent = planning(lambda observation, mask: mask.argmax())
        ```
    """
    given = as_batched(agent)
    return given if isinstance(given, PlanningAdapter) else PlanningAdapter(as_planner(given))


def as_planner(agent: BatchedAgent) -> BatchedAgent:
    """Return `agent` with `plays = "planning"`: itself, the one inside its adapter, or a copy."""
    agent = decider_of(agent)
    if agent.plays == "table":
        raise InputError(f"{agent.name} chooses table moves, not planning moves")
    if agent.plays == "either":
        agent = copy.copy(agent)
        agent.plays = "planning"
    return agent


def at_the_table(agent: BatchedAgent) -> BatchedAgent:
    """Return `agent` ready to play table moves, in an adapter if it chooses planning moves."""
    return PlanningAdapter(agent) if agent.plays == "planning" else agent


def check_fit(agent: BatchedAgent, rules: Rules) -> None:
    """Raise an error that names the option, if `agent` cannot or did not learn to play `rules`."""
    agent.check_rules(rules)
    check_trained_with(agent, asdict(rules))


def check_trained_with(agent: BatchedAgent, asked: Mapping[str, Any]) -> None:
    """Raise an error if one of the options in `asked` had another value in the agent's training."""
    for name, value in asked.items():
        if (trained := decider_of(agent).trained_with.get(name, value)) != value:
            raise InputError(
                f"{agent.name} was trained for {name}={trained}, not {name}={value}: ask for that, "
                "or name its file with the option other_rules=true"
            )
