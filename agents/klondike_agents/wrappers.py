"""Wrappers that turn a user's function, object or SB3 model into a `BatchedAgent`."""

import copy
import inspect
import reprlib
from collections.abc import Callable
from numbers import Real
from typing import Any, Protocol, TypeAlias

import numpy as np

from klondike_env.checks import InputError, check_choice
from klondike_env.compiler.records import Bools, Floats, Int64s
from klondike_env.notation import check_action
from .interface import MOVE_KINDS, BatchedAgent, Policy, RankedMove, observation_of
from .sb3 import ModelAgent, is_model


class Agent(Protocol):
    """The protocol of an agent that plays one game at a time. It need not be subclassed.

    Anything with these two methods is an agent. It sees only observations and masks.

    Example:
        ```python
        class Coin:
            def reset(self, seed):
                self.rng = np.random.default_rng(seed)

            def act(self, observation, mask):
                return self.rng.choice(np.flatnonzero(mask))
        ```
    """

    def reset(self, seed: int) -> None:
        """Begin a game. The same seed and the same observations give the same moves."""

    def act(self, observation: Any, mask: Bools) -> int | str:
        """Return the next action, or the name of a move, given an observation and its mask."""


# `Any` stands for an SB3 model or policy.
AgentLike: TypeAlias = BatchedAgent | Agent | Callable[[Any, Bools], Any] | Any


def as_batched(agent: AgentLike) -> BatchedAgent:
    """Return any kind of agent as a `BatchedAgent`, or raise if it is not an agent."""
    if isinstance(agent, BatchedAgent):
        check_choice("an agent's plays", agent.plays, MOVE_KINDS)
        if not (isinstance(agent.batch_size, Real) and agent.batch_size >= 1):
            raise InputError(f"an agent's batch_size must be 1 or more, not {agent.batch_size!r}")
        return agent
    if isinstance(agent, type):
        raise InputError(f"{agent.__name__} is a class; give an instance of it")
    if is_model(agent):
        return ModelAgent(agent)
    act = getattr(agent, "act", agent)
    if inspect.iscoroutinefunction(act):
        raise InputError(
            "an agent cannot be async: give a blocking one with thread_safe = True, and set jobs "
            "to the number of games that may wait at once"
        )
    if callable(act):
        return _OneAtATime(agent)
    raise InputError(
        f"{reprlib.repr(agent)} is not an agent; expected a function (observation, mask) -> "
        "action, an object with reset(seed) and act(observation, mask), or an SB3 model"
    )


class _OneAtATime(BatchedAgent):
    """Wraps a function, or an object with `act`.

    Either may have state, so its games are played one after another unless it says that it is
    `thread_safe`. An object then plays each game as a shallow copy of itself.
    """

    batch_size = 1

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        name = getattr(agent, "name", None) or getattr(agent, "__name__", type(agent).__name__)
        self.name = str(name).strip("<>")
        self.observation = observation_of(agent)
        if str(getattr(agent, "plays", None)) in MOVE_KINDS:  # and not, say, a count of games
            self.plays = agent.plays
        self.thread_safe = getattr(agent, "thread_safe", False) is True

    @property
    def runs_user_code(self) -> bool:
        return True

    def start(self, seeds: Int64s) -> Policy:
        if len(seeds) != 1:
            raise InputError(f"{self.name} plays one game at a time, not {len(seeds)}")
        has_own_state = self.thread_safe and hasattr(self.agent, "reset")
        return _begin(copy.copy(self.agent) if has_own_state else self.agent, int(seeds[0]))

    def reset(self, seed: int = 0) -> None:
        """Begin the single game on the object itself, so that its `ranked_moves` knows the game."""
        self.single_game = _begin(self.agent, int(seed) % 2**63)

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        if hasattr(self.agent, "ranked_moves"):
            return list(self.agent.ranked_moves(observation, mask))
        return []


def _begin(agent: Any, seed: int) -> Policy:
    if hasattr(agent, "reset"):
        agent.reset(seed)
    act = getattr(agent, "act", agent)

    def policy(games: Int64s, observations: Any, masks: Bools) -> Any:
        answer = act(copy.copy(observations[0]), masks[0].copy())
        try:
            return np.array([check_action(answer)])
        except ValueError:
            return [answer]  # the caller reads a move's name, and reports anything else

    return policy
