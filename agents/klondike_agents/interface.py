"""What an agent is: one game at a time for people, many at once for evaluation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klondike_env import ACTIONS, Bools, Floats, Int64s, Rules, move_text
from klondike_env.checks import InputError, check_choice
from klondike_env.encoders.decoding import check_observation, decode_observation
from klondike_env.encoders.registry import ENCODERS
from klondike_env.text.notation import names_in
from klondike_env.text.typed_moves import read_action
from .answers import one_each, read_answers

# (games, observations, masks) -> actions, with one row for each game that is to move.
Policy: TypeAlias = Callable[[Int64s, Any, Bools], Any]

MOVE_KINDS = ("either", "table", "planning")  # what an agent's `plays` can be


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


class BatchedAgent(ABC):
    """An agent that plays many games at once. Subclasses write `start`, and inherit the rest."""

    name: str = "agent"
    plays: Literal["table", "planning", "either"] = "either"  # the moves that it understands
    observation: Any = None  # the name of the one that it takes; None leaves that to the caller
    draw: int | None = None  # the only draw that it can play, if there is one
    batch_size: int = 128  # the most games worth playing at once; 1 for a slow search
    fixed_batch: bool = False  # whether every call has `batch_size` rows, as compiled code wants
    thread_safe: bool = True  # whether the policies of several batches may run at once

    _own_game: Policy | None = None  # the one that `reset` began
    _trained_with: Mapping[str, Any] = {}  # the rules and the `repeats`, where they are on record
    _definition: Any = None  # the class or instance of a user's network that it plays with
    _planning_rules = Rules()  # the `passes` and `split_runs` that its planning moves are for

    @abstractmethod
    def start(self, seeds: Int64s) -> Policy:
        """Begin one game for each seed, and return the policy that plays them.

        The policy is called as `policy(games, observations, masks)` for the games that are to
        move, where `games` holds their indices in `seeds`, and returns an action or a move's name
        for each. There may be more seeds than `batch_size`, but never more rows in a call. It may
        keep no array. What it remembers and scribbles on belongs in the policy, not in the agent,
        and a game's moves must not depend on the other games.

        With `fixed_batch`, spare rows hold a valid position, and their entry in `games` is -1.
        """

    def reset(self, seed: int = 0) -> None:
        """Begin a single game."""
        self._own_game = start_policy(self, np.array([int(seed) % 2**63]))

    def act(self, observation: ArrayLike, mask: ArrayLike) -> int:
        """Choose the next action of the single game."""
        if self._own_game is None:
            self.reset()
        assert self._own_game is not None
        inputs = batch_of_one(observation, mask, observation_of(self))
        answer = self._own_game(np.zeros(1, np.int64), *inputs)
        answers = read_answers(answer, 1, lambda _, text: _read_name(text, observation, mask))
        return int(answers.checked()[0])

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        """The agent's moves, best first, or none if it does not rank them. Play is not affected."""
        return []

    def check_rules(self, rules: Rules) -> None:
        """Raise a ValueError that names the option, if the agent cannot play under `rules`."""
        if self.draw not in (None, rules.draw):
            raise InputError(f"{self.name} plays draw={self.draw}, not draw={rules.draw}")

    def weights_digest(self) -> str | None:
        """What tells its weights from others, if it has any. A resumed evaluation compares it."""
        return None

    @property
    def runs_user_code(self) -> bool:
        """Whether evaluation should watch the agent for stalling."""
        return not type(self).__module__.startswith("klondike_agents.")

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves the single game behind: policies are closures, which cannot be shared."""
        return {key: value for key, value in vars(self).items() if key != "_own_game"}

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


def start_policy(agent: BatchedAgent, seeds: Int64s) -> Policy:
    """`agent.start`, for a caller that has any number of rows up to its `batch_size`."""
    policy, size = agent.start(seeds), agent.batch_size

    def padded(games: Int64s, observations: Any, masks: Bools) -> Any:
        rows = np.arange(max(int(size), len(games)))
        is_spare = rows >= len(games)
        rows[is_spare] = 0
        answers = policy(np.where(is_spare, -1, games[rows]), observations[rows], masks[rows])
        return one_each(answers, len(rows))[: len(games)]

    return padded if agent.fixed_batch else policy


def rank_by_scores(scores: Floats, mask: Bools, *, logits: bool = True) -> list[RankedMove]:
    """The moves in `mask`, from scores that are minus infinity outside it.

    Only logits give probabilities.
    """
    odds = np.exp(scores - scores.max())
    return [
        RankedMove(action, move_text(action), float(odds[action] / odds.sum()) if logits else None)
        for action in np.argsort(-scores, kind="stable")[: mask.sum()].tolist()
    ]


def observation_of(agent: object) -> str | None:
    """The observation that an agent says it takes. Many keep their latest one under that name."""
    name = getattr(agent, "observation", None)
    if not isinstance(name, str) or not name.isidentifier():
        return None
    check_choice("an agent's observation", name, ENCODERS)
    return name


def check_mask(mask: ArrayLike) -> Bools:
    """A copy of one mask, as bools."""
    checked = np.array(mask, np.bool_)
    if checked.shape != (ACTIONS,):
        raise InputError(f"a mask has shape ({ACTIONS},), not {checked.shape}")
    return checked


def batch_of_one(
    observation: ArrayLike, mask: ArrayLike, kind: str | None = "features"
) -> tuple[NDArray[Any], Bools]:
    """Check one observation and its mask, and give them the shapes and types that kernels trust.

    `kind` names the observation. With None, its shape does.
    """
    if isinstance(observation, Mapping):
        raise InputError('with mask_key the observation is a dict: pass its "obs" and its mask')
    masks, shape = check_mask(mask)[None], np.shape(observation)
    kind = kind or next(
        (k for k, encoder in ENCODERS.items() if encoder.shape == shape), "features"
    )
    encoder = ENCODERS[kind]
    if shape != encoder.shape:
        raise InputError(
            f"an observation has shape {encoder.shape} for this agent, not {shape}: "
            f"make the environment with observation={kind!r}"
        )
    checked = check_observation(observation) if kind == "features" else observation
    return np.array([checked], encoder.dtype), masks


def _read_name(text: str, observation: ArrayLike, mask: ArrayLike) -> int:
    """Columns go by their numbers only in an observation that can be read back."""
    piles = None
    with suppress(ValueError):
        piles, _ = decode_observation(observation)
    return read_action(text, names_in(mask), piles)
