"""`BatchedAgent`, the contract that every agent keeps, the shipped ones included."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klondike_env import ACTIONS, Bools, Floats, Int64s, Rules, move_text
from klondike_env.checks import InputError, check_choice
from klondike_env.compiler.cache import is_our_module
from klondike_env.encoders.decoding import check_observation, decode_observation
from klondike_env.encoders.registry import ENCODERS
from klondike_env.notation import names_in
from klondike_env.text.answers import stated_move
from klondike_env.text.typed_moves import read_action
from .answers import one_each, read_answers

# (games, observations, masks) -> actions, with one row for each game that is to move.
Policy: TypeAlias = Callable[[Int64s, Any, Bools], Any]

MOVE_KINDS = ("either", "table", "planning")  # what an agent's `plays` can be


@dataclass(frozen=True)
class RankedMove:
    """One of the moves that an agent considers, with what the agent thinks of it.

    Attributes:
        action: The action to play now. For a planning move at the table, this is the first of
            `chores`, if there are any.
        move: The move's name, such as `"9S-TH"`.
        probability: The probability that a policy gives the move.
        win_chance: The estimated probability of winning after the move.
        line: The moves that the agent plans to play after this one.
        chores: The draws or the split that come before a planning move at the table.
        dollars: What the whole game is expected to make at Vegas, after the move.

    Example:
        ```python
        RankedMove(action, move_text(action), win_chance=0.4)
        ```
    """

    action: int
    move: str
    probability: float | None = None
    win_chance: float | None = None
    line: tuple[str, ...] = ()
    chores: tuple[str, ...] = ()
    dollars: float | None = None


class BatchedAgent(ABC):
    """An agent that plays many games at once. A subclass writes `start`, and inherits the rest.

    Evaluation, replays and hints know an agent only through the attributes and methods below, so
    yours can do whatever a shipped one does.

    Example:
        ```python
        class FirstInMask(BatchedAgent):
            plays = "planning"

            def start(self, seeds):
                return lambda games, observations, masks: masks.argmax(axis=1)
        ```

    Attributes:
        name: Its label in results, unless it is given another.
        plays: The moves that it chooses, `"table"` or `"planning"`, under any rules. An agent that
            leaves this at `"either"` gets table moves unless its caller asks for planning moves.
        observation: The name of the observation that it takes. None leaves that to the caller.
        draw: The only draw, 1 or 3, that it can play. None means both.
        trained_with: The rule options and the `repeats` that it learned under, by name. It is
            refused in a game that differs, unless its spec has the option `other_rules=true`.
        batch_size: The most games that one call of its policy gets. A slow search wants 1.
        fixed_batch: Whether every call must have exactly `batch_size` rows, as jitted code wants.
        thread_safe: Whether the policies of several batches may run at the same time.
        worker_code: A class or function whose module is sent to a cluster's workers with the
            agent, so that they need not be able to import it.
        loaded_from: The spec that `load` made it from, if any. Evaluation reads from this which
            deals the agent was trained on.
        single_game: The policy of the game that `reset` began, which `act` calls with one row.
            `ranked_moves` can read from it what the agent remembers of that game.
    """

    name: str = "agent"
    plays: Literal["table", "planning", "either"] = "either"
    observation: Any = None
    draw: int | None = None
    trained_with: Mapping[str, Any] = MappingProxyType({})
    batch_size: int = 128
    fixed_batch: bool = False
    thread_safe: bool = True
    worker_code: Any = None
    loaded_from: str | None = None
    single_game: Policy | None = None

    @abstractmethod
    def start(self, seeds: Int64s) -> Policy:
        """Begin one game for each seed, and return the policy that plays them.

        Three rules keep the results independent of how games are batched. Keep each game's memory
        and scratch space in the policy, not in the agent. Copy any array that you keep, because the
        caller reuses it. Let no game's moves depend on another game.

        Args:
            seeds: A seed for the agent's random choices in each game. There may be more seeds than
                `batch_size`, but a call of the policy never has more rows than that.

        Returns:
            A function `policy(games, observations, masks)`. Each argument has a row for each game
            that is to move, and `games` holds those games' indices in `seeds`. It returns an action
            or a move's name for each row. With `fixed_batch`, padding rows hold a valid position
            and have the index -1.
        """

    def reset(self, seed: int = 0) -> None:
        """Begin a single game, with a seed for the agent's random choices."""
        self.single_game = start_policy(self, np.array([int(seed) % 2**63]))

    def act(self, observation: ArrayLike, mask: ArrayLike) -> int:
        """Choose the next action of the single game that `reset` began.

        Args:
            observation: One observation, of the kind that the agent takes.
            mask: Its action mask.

        Returns:
            An action from 0 to 157.
        """
        if self.single_game is None:
            self.reset()
        assert self.single_game is not None
        inputs = batch_of_one(observation, mask, observation_of(self))
        answer = self.single_game(np.zeros(1, np.int64), *inputs)
        answers = read_answers(answer, 1, lambda _, text: _read_name(text, observation, mask))
        return int(answers.checked()[0])

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        """Return the moves of the mask that the agent considers in the single game, best first.

        An agent that does not rank its moves returns an empty list. Asking changes no later move.
        """
        return []

    def check_rules(self, rules: Rules) -> None:
        """Raise a ValueError that names the option, if the agent cannot play under `rules`."""
        if self.draw not in (None, rules.draw):
            raise InputError(f"{self.name} plays draw={self.draw}, not draw={rules.draw}")

    def weights_digest(self) -> str | None:
        """Return text that changes with the weights, so that a resumed evaluation notices."""
        return None

    @property
    def runs_user_code(self) -> bool:
        """Whether evaluation should limit the time of each move, and count time spent waiting."""
        return not is_our_module(type(self).__module__)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the single game out of a copy, since its policy may be a closure."""
        return {key: value for key, value in vars(self).items() if key != "single_game"}

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


def start_policy(agent: BatchedAgent, seeds: Int64s) -> Policy:
    """Call `agent.start`, and pad each call of the policy if the agent has a `fixed_batch`."""
    policy, size = agent.start(seeds), agent.batch_size

    def padded(games: Int64s, observations: Any, masks: Bools) -> Any:
        rows = np.arange(max(int(size), len(games)))
        is_spare = rows >= len(games)
        rows[is_spare] = 0
        answers = policy(np.where(is_spare, -1, games[rows]), observations[rows], masks[rows])
        return one_each(answers, len(rows))[: len(games)]

    return padded if agent.fixed_batch else policy


def rank_by_scores(scores: Floats, mask: Bools, *, logits: bool = True) -> list[RankedMove]:
    """Rank the moves in `mask` by `scores`, which must be minus infinity outside it.

    The moves get probabilities only if the scores are logits.
    """
    odds = np.exp(scores - scores.max())
    return [
        RankedMove(action, move_text(action), float(odds[action] / odds.sum()) if logits else None)
        for action in np.argsort(-scores, kind="stable")[: mask.sum()].tolist()
    ]


def observation_of(agent: object) -> str | None:
    """Return the name of the observation that an agent says it takes, or None.

    Many agents keep their latest observation in an attribute of that name, which is ignored.
    """
    name = getattr(agent, "observation", None)
    if not isinstance(name, str) or not name.isidentifier():
        return None
    check_choice("an agent's observation", name, ENCODERS)
    return name


def check_mask(mask: ArrayLike) -> Bools:
    """Return a copy of one mask as bools, or raise if it has the wrong shape."""
    checked = np.array(mask, np.bool_)
    if checked.shape != (ACTIONS,):
        raise InputError(f"a mask has shape ({ACTIONS},), not {checked.shape}")
    return checked


def batch_of_one(
    observation: ArrayLike, mask: ArrayLike, kind: str | None = "features"
) -> tuple[NDArray[Any], Bools]:
    """Check one observation and its mask, and give them the shapes and types that kernels trust.

    `kind` is the name of the observation. If it is None, the observation's shape decides.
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
    """Return the action that a move's name stands for.

    A name may refer to a column by its number only if the observation can be read back to piles.
    """
    piles = None
    with suppress(ValueError):
        piles, _ = decode_observation(observation)
    return read_action(stated_move(text), names_in(mask), piles)
