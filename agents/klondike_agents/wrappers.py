"""Users' functions and objects as batched agents."""

import reprlib
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from klondike_agents.interface import Agent, BatchedAgent, IllegalActionError, Policy, RankedMove
from klondike_agents.sb3 import ModelAgent, is_model
from klondike_env.compiler.records import Bools, Floats, Int64s
from klondike_env.engine.actions import ACTIONS
from klondike_env.notation import check_action

# An SB3 model or policy is one too.
AgentLike: TypeAlias = BatchedAgent | Agent | Callable[[Floats, Bools], Any] | Any


def as_batched(agent: AgentLike) -> BatchedAgent:
    if isinstance(agent, BatchedAgent):
        return agent
    if isinstance(agent, type):
        raise ValueError(f"{agent.__name__} is a class; give an instance of it")
    if is_model(agent):
        return ModelAgent(agent)
    if callable(getattr(agent, "act", agent)):
        return _OneAtATime(agent)
    raise ValueError(
        f"{reprlib.repr(agent)} is not an agent; expected a function (observation, mask) -> "
        "action, an object with reset(seed) and act(observation, mask), or an SB3 model"
    )


class _OneAtATime(BatchedAgent):
    """A function, or an object with `act`. Either may have state, so its games never overlap."""

    batch_size = 1
    thread_safe = False

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        name = getattr(agent, "name", None) or getattr(agent, "__name__", type(agent).__name__)
        self.name = str(name).strip("<>")

    @property
    def runs_user_code(self) -> bool:
        return True

    def start(self, seeds: Int64s) -> Policy:
        if len(seeds) != 1:
            raise ValueError(f"{self.name} plays one game at a time, not {len(seeds)}")
        if hasattr(self.agent, "reset"):
            self.agent.reset(int(seeds[0]))
        act = getattr(self.agent, "act", self.agent)

        def policy(games: Int64s, observations: Floats, masks: Bools) -> Int64s:
            return np.array([_as_action(act(observations[0].copy(), masks[0].copy()))])

        return policy

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        if hasattr(self.agent, "ranked_moves"):
            return list(self.agent.ranked_moves(observation, mask))
        return []


def _as_action(returned: object) -> int:
    try:
        return check_action(returned)
    except ValueError:
        raise IllegalActionError(
            f"returned {reprlib.repr(returned)}; actions are the integers 0 to {ACTIONS - 1}"
        ) from None
