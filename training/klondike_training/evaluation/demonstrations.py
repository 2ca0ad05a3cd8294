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

_FEWEST_STEPS = 20  # of the mean game
_TEXT_BYTES = 5 * 1024  # a prompt, as a string and in the array


@dataclass(frozen=True, eq=False, repr=False)
class Demonstrations(Mapping[str, NDArray[Any]]):
    """Arrays with a row for each step, one game after another.

    It is also a mapping of them by name, as in `np.savez(path, **data)`.
    """

    observations: NDArray[Any]  # before the action
    masks: Bools  # (steps, 158): the environment's, and the action if that lay outside it
    actions: Int64s
    rewards: Floats
    terminated: Bools
    truncated: Bools  # a game's last step has this or `terminated`
    deals: NDArray[Any]  # numbers, or texts if any deal is a deck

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
    """Play each deal once, and keep every step as an environment would give it.

    Args:
        agent, deals, seed: As for `evaluate`. There is one agent.
        draw, passes, worry_back, split_runs, repeats, reward: As for the environments.
        planning: Whether the steps are those of a planning id, rather than of the table.
        observation: The one to keep. An agent that says which it takes still plays from that.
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
    """Ask for the memory that so many steps need, without touching it."""
    size = steps * (encoder.empty(1).nbytes if encoder.shape else _TEXT_BYTES)
    try:
        np.empty(size, np.uint8)
    except MemoryError:
        raise InputError(
            f"these games need {size / 1e9:,.0f} GB of memory or more; "
            "list fewer deals, or keep observation='cards'"
        ) from None


class _Recording(Referee):
    """Keeps states, which are a fraction of the size of most observations."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._steps: list[tuple[NDArray[Any], ...]] = []
        self.steps = 0

    def by_game(self) -> list[NDArray[Any]]:
        """The deals' indices, states, masks, actions and rewards of all steps."""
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
