"""The device of a run, and the settings that it leaves open. No timing decides either."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ..runs.folder import RUN_FILE, read_run
from ..runs.migrations import without_former
from ..runs.workers import count_cores
from .architecture import Architecture
from .checkpoint import teacher_of
from .devices import working_device
from .settings import SETTINGS, Settings

# Below these, starting a card and calling it cost more than it saves on 16 cores.
_HEAVY_NETWORK, _STEPS_IF_HEAVY = 100_000, 100_000  # weights
_LARGE_BATCH, _STEPS_IF_LARGE = 4096, 5_000_000
_STEPS_TO_COMPILE = 10_000_000  # which takes about 70 s

_MOST_GAMES, _STEPS_A_GAME = 16_384, 1000  # so that a short run still has some sixty rollouts
_GAMES_A_SHARD, _ROWS_A_SHARD = 32, 64  # at least; fewer are mostly Python
_ON_A_CARD: dict[str, dict[str, Any]] = {
    "value": {"learning_rate": 0.004},
    "ppo": {"algorithm": "threaded", "rollout_steps": 16, "epochs": 1},
}


def settings_for(
    method: str, given: Mapping[str, Any], resumed: Any | None = None, device: str = "auto"
) -> tuple[Any, torch.device]:
    """The settings from a user's keywords, and the device that `device` stands for.

    What they leave open is as in the run `resumed`, or else suits the device and the cores.
    """
    if resumed is not None and Path(resumed, RUN_FILE).exists():
        info = read_run(resumed, "train")
        if info.get("method") == method:
            given = info["settings"] | {"steps": info["steps"]} | without_former(given, info)
    asked = SETTINGS[method].checked(given)
    on_card = asked.checked(_card_defaults(asked, given) | dict(given))
    where = _automatic(asked, on_card) if device == "auto" else working_device(device)
    chosen, cores = asked, count_cores()
    if where.type != "cpu":
        chosen, cores = on_card, max(cores - 2, 2)  # the learner and the driver need theirs
    shards = min(cores, chosen.games // _GAMES_A_SHARD, chosen.batch_size // _ROWS_A_SHARD)
    return chosen.checked(vars(chosen) | {"shards": given.get("shards", max(shards, 1))}), where


def _card_defaults(asked: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    games = given.get("games") or min(max(asked.steps // _STEPS_A_GAME, asked.games), _MOST_GAMES)
    sizes = {"games": games, "batch_size": max(games // 4, asked.batch_size)}
    if given.get("algorithm") == "sb3":
        return sizes
    loop = {"overlap": True, "compile": asked.steps >= _STEPS_TO_COMPILE}
    return sizes | loop | _ON_A_CARD[asked.method]


def _automatic(asked: Settings, on_card: Settings) -> torch.device:
    if torch.cuda.is_available() and wants_card(asked, on_card):
        try:
            return working_device("cuda")
        except ValueError as error:
            print(f"Training on the CPU: {error}", file=sys.stderr)
    return torch.device("cpu")


def wants_card(asked: Settings, on_card: Settings) -> bool:
    """For a heavy network, or for large batches that were asked for."""
    counts = [sum(map(torch.numel, Architecture(asked).build().parameters()))]
    if asked.method == "value" and (teacher := teacher_of(asked)):  # which then does the playing
        counts.append(sum(array.size for array in teacher.arrays.values()))
    if max(counts) >= _HEAVY_NETWORK:
        return asked.steps >= _STEPS_IF_HEAVY
    sizes = max(asked.games, asked.batch_size), on_card.games, 4 * on_card.batch_size
    return on_card.overlap and min(sizes) >= _LARGE_BATCH and asked.steps >= _STEPS_IF_LARGE
