"""What an agent is: one game at a time for people, many at once for evaluation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from klondike_env.compiler.records import Bools, Floats, Int64s
from klondike_env.engine.actions import ACTIONS
from klondike_env.notation import move_text
from klondike_env.observation import check_observation
from klondike_env.rules import Rules

# (games, observations, masks) -> actions, with one row for each game that is to move.
Policy: TypeAlias = Callable[[Int64s, Floats, Bools], Int64s]


class IllegalActionError(ValueError):
    """An agent returned something that is not a legal action."""


@dataclass(frozen=True)
class RankedMove:
    """One of the moves that an agent weighs, with what it thinks of it."""

    action: int  # what to play now: the first of the chores, or else the move
    move: str
    probability: float | None = None  # that a policy gives the move
    win_chance: float | None = None  # estimated, after the move
    line: tuple[str, ...] = ()  # the moves that the agent has in mind after this one
    chores: tuple[str, ...] = ()  # the table moves that come before a planning move
    dollars: float | None = None  # that the whole game is expected to make at Vegas, after the move


class Agent(Protocol):
    """Anything with these two methods is an agent. It sees observations and masks only."""

    def reset(self, seed: int) -> None:
        """Begin a game. The same seed and the same observations give the same moves."""

    def act(self, observation: Floats, mask: Bools) -> int:
        """Choose an action."""


class BatchedAgent(ABC):
    """An agent that plays many games at once. Subclasses write `start`, and inherit the rest."""

    name: str = "agent"
    plays: Literal["table", "planning", "either"] = "either"  # the moves that it understands
    draw: int | None = None  # the only draw that it can play, if there is one
    batch_size: int = 128  # the most games worth playing at once; 1 for a slow search
    thread_safe: bool = True  # whether the policies of several batches may run at once

    _own_game: Policy | None = None
    _planning_rules = Rules()  # the `passes` and `split_runs` that its planning moves are for

    @abstractmethod
    def start(self, seeds: Int64s) -> Policy:
        """Begin one game for each seed, and return the policy that plays them.

        The policy is called as `policy(games, observations, masks)` for the games that are to
        move, where `games` holds their indices in `seeds`. It may keep neither array. What it
        remembers and scribbles on belongs in the policy, not in the agent, and a game's moves
        must not depend on the other games.
        """

    def reset(self, seed: int = 0) -> None:
        """Begin a single game."""
        self._own_game = self.start(np.array([int(seed) % 2**63]))

    def act(self, observation: ArrayLike, mask: ArrayLike) -> int:
        """Choose the next action of the single game."""
        if self._own_game is None:
            self.reset()
        assert self._own_game is not None
        return int(self._own_game(np.zeros(1, np.int64), *batch_of_one(observation, mask))[0])

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        """The agent's moves, best first, or none if it does not rank them. Play is not affected."""
        return []

    def check_rules(self, rules: Rules) -> None:
        """Raise a ValueError that names the option, if the agent cannot play under `rules`."""
        if self.draw not in (None, rules.draw):
            raise ValueError(f"{self.name} plays draw={self.draw}, not draw={rules.draw}")

    @property
    def runs_user_code(self) -> bool:
        """Whether evaluation should watch the agent for stalling."""
        return not type(self).__module__.startswith("klondike_")

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves the single game behind: policies are closures, which cannot be shared."""
        return {key: value for key, value in vars(self).items() if key != "_own_game"}

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


def rank_by_scores(scores: Floats, mask: Bools, *, logits: bool = True) -> list[RankedMove]:
    """The moves in `mask`, from scores that are minus infinity outside it.

    Only logits give probabilities.
    """
    odds = np.exp(scores - scores.max())
    return [
        RankedMove(action, move_text(action), float(odds[action] / odds.sum()) if logits else None)
        for action in np.argsort(-scores, kind="stable")[: mask.sum()].tolist()
    ]


def batch_of_one(observation: ArrayLike, mask: ArrayLike) -> tuple[Floats, Bools]:
    """Check one observation and its mask, and give them the shapes and types that kernels trust."""
    masks = np.array(mask, np.bool_)[None]
    if masks.shape != (1, ACTIONS):
        raise ValueError(f"a mask has shape ({ACTIONS},), not {masks.shape[1:]}")
    return check_observation(observation)[None], masks


def checked_actions(actions: object, count: int) -> Int64s:
    """What a policy returned, if that is `count` whole numbers in the action space."""
    array = np.asarray(actions)
    if array.shape != (count,) or array.dtype.kind not in "iu":
        raise IllegalActionError(
            f"returned {array.dtype} of shape {array.shape}; expected integers of shape ({count},)"
        )
    checked = np.ascontiguousarray(array, np.int64)
    if checked.view(np.uint64).max() >= ACTIONS:
        outside = checked[checked.view(np.uint64).argmax()]
        raise IllegalActionError(f"returned {outside}; actions are 0 to {ACTIONS - 1}")
    return checked
