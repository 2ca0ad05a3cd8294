"""An agent's games as arrays, for imitation and offline learning."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klondike_agents.fitting import as_planner
from klondike_agents.interface import Policy
from klondike_env import Bools, Floats, Int64s, Rules
from klondike_env.checks import InputError, check_integer
from klondike_env.encoders.encoder import Encoder
from klondike_env.envs.options import Options
from klondike_env.envs.recorded import RecordedBatch
from ..runs.deal_lists import Deal, DealsLike, parse_deals
from .agent_specs import resolve_agent
from .referee import Referee

_FEWEST_STEPS = 20  # a low estimate of the mean game's length, for the first check of memory
_TEXT_BYTES = 5 * 1024  # a prompt, as a string and in the array


@dataclass(frozen=True, eq=False, repr=False)
class Demonstrations(Mapping[str, NDArray[Any]]):
    """What `demonstrations` returns: arrays with a row for each step, one game after another.

    It is also a mapping from the arrays' names to the arrays.

    Attributes:
        observations: The observation before the action.
        masks: The environment's action mask, in shape (steps, 158). If the agent played a legal
            action outside it, for example to concede, that action is added.
        actions: The action that the agent played.
        rewards: The reward for that action.
        terminated: Whether the step ended the game.
        truncated: Whether the step limit ended the game instead.
        deals: The game's deal, as a number, or as text if any of the deals is a deck.

    Example:
        ```python
        np.savez_compressed("greedy.npz", **demonstrations("greedy", deals="train:100"))
        ```
    """

    observations: NDArray[Any]
    masks: Bools
    actions: Int64s
    rewards: Floats
    terminated: Bools
    truncated: Bools
    deals: NDArray[Any]

    def __getitem__(self, name: str) -> NDArray[Any]:
        array: NDArray[Any] = vars(self)[name]
        return array

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))

    def __repr__(self) -> str:
        games = (self.terminated | self.truncated).sum()
        return f"<Demonstrations of {len(self.actions):,} steps in {games:,} games>"


def demonstrations(
    agent: Any,
    *,
    draw: int = 3,
    deals: DealsLike = "train:1000",
    passes: int | None = None,
    worry_back: bool = True,
    split_runs: bool = True,
    planning: bool = False,
    observation: str = "features",
    repeats: str = "mask",
    reward: str = "progress",
    seed: int = 0,
) -> Demonstrations:
    """Play each deal once with an agent, and keep every step as an environment would give it.

    Args:
        agent, deals, seed: As for `evaluate`, but with just one agent.
        draw, passes, worry_back, split_runs, repeats, reward: As for the environments.
        planning: Whether the steps are those of a planning id, rather than of a table id.
        observation: The observation to keep. An agent that says which observation it takes still
            plays from that one, so a shipped agent can demonstrate for any observation.

    Returns:
        The steps of all the games, as arrays.

    Example:
        ```python
        data = demonstrations("greedy", draw=3, deals="train:100", planning=True)
        print(data.observations.shape, data.actions.shape)
        ```
    """
    rules, listed = Rules(draw, passes, worry_back, split_runs), parse_deals(deals)
    options = Options(
        rules, planning, repeats, reward=reward, illegal="raise", observation=observation
    )
    spec = resolve_agent(agent, rules, planning)
    player = as_planner(spec.agent) if planning else spec.agent
    seed = check_integer("seed", seed, 0, 2**64 - 1)
    encoder = options.encoder
    _check_room(encoder, _FEWEST_STEPS * len(listed))
    recording = _Recording(spec.label, player, options, seed, ask_every_step=True)
    cut_short, ended = np.zeros(len(listed), np.bool_), 0
    for rows in recording.stream(listed.items, player.batch_size):
        cut_short[list(rows)] = [row["end_reason"] == "step_limit" for row in rows.values()]
        ended += len(rows)
        _check_room(encoder, recording.steps * len(listed) // (ended + player.batch_size))
    games, states, masks, actions, rewards = recording.by_game()
    observations = encoder.encode(states, masks)
    masks[np.arange(len(actions)), actions] = True
    is_last = np.append(games[1:] != games[:-1], True)
    return Demonstrations(
        observations=observations.astype(str) if observation == "text" else observations,
        masks=masks,
        actions=actions,
        rewards=rewards.astype(np.float32),
        terminated=is_last & ~cut_short[games],
        truncated=is_last & cut_short[games],
        deals=_as_array(listed.items)[games],
    )


def _check_room(encoder: Encoder, steps: int) -> None:
    """Raise an InputError if the observations of this many steps would not fit in memory.

    It only asks for the memory, without touching it.
    """
    size = steps * (encoder.empty(1).nbytes if encoder.shape else _TEXT_BYTES)
    try:
        np.empty(size, np.uint8)
    except MemoryError:
        raise InputError(
            f"these games need {size / 1e9:,.0f} GB of memory or more; "
            "list fewer deals, or keep observation='cards'"
        ) from None


class _Recording(Referee):
    """A referee that keeps each step's state, which is much smaller than most observations."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._steps: list[tuple[NDArray[Any], ...]] = []
        self.steps = 0

    def by_game(self) -> list[NDArray[Any]]:
        """Return the deal index, state, mask, action and reward of all steps, game by game."""
        columns = [np.concatenate(column) for column in zip(*self._steps, strict=True)]
        order = columns[0].argsort(kind="stable")
        return [column[order] for column in columns]

    def step(self, batch: RecordedBatch, policy: Policy) -> Int64s:
        games, states, masks = batch.games, batch.states.copy(), batch.masks.copy()
        actions = super().step(batch, policy)
        rewards = batch.last_rewards()[games]
        self._steps.append((self.first_game + games, states, masks, actions, rewards))
        self.steps += len(games)
        return actions


def _as_array(deals: Sequence[Deal]) -> NDArray[Any]:
    numbers = [deal for deal in deals if isinstance(deal, int)]
    if len(numbers) < len(deals):
        return np.array(deals, str)
    return np.array(numbers, np.int64 if max(numbers) < 2**63 else np.uint64)
