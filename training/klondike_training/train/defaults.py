"""Chooses a run's device, and the settings that the user left open.

The choices follow fixed rules rather than timings, so they are the same each time on one machine.
"""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from klondike_env.checks import InputError
from ..runs.folder import RUN_FILE, read_run
from ..runs.migrations import without_former
from ..runs.workers import count_cores
from .architecture import Architecture
from .checkpoint import teacher_of
from .devices import working_device
from .settings import SETTINGS, Settings

# Below these sizes, starting a GPU and calling it cost more time than it saves against 16 cores.
_HEAVY_NETWORK, _STEPS_IF_HEAVY = 100_000, 100_000  # a network's size is its number of weights
_LARGE_BATCH, _STEPS_IF_LARGE = 4096, 5_000_000
_STEPS_TO_COMPILE = 10_000_000  # `torch.compile` takes about 70 seconds

_MOST_GAMES = 16_384
_STEPS_PER_GAME = 1000  # on a GPU, so that even a short run has about sixty rollouts
# A shard with fewer games, or fewer rows of a batch, would spend most of its time in Python.
_FEWEST_GAMES_PER_SHARD, _FEWEST_ROWS_PER_SHARD = 32, 64
# A setting that depends on the device must also be in `settings.MACHINE_DEPENDENT`.
_GPU_DEFAULTS: dict[str, dict[str, Any]] = {
    "value": {"learning_rate": 0.004},
    "ppo": {"algorithm": "threaded", "rollout_steps": 16, "epochs": 1},
}


def settings_for(
    method: str, given: Mapping[str, Any], resumed: Any | None = None, device: str = "auto"
) -> tuple[Any, torch.device]:
    """Return a run's complete settings and its device.

    Args:
        method: `"ppo"` or `"value"`.
        given: The settings that the user chose.
        resumed: The folder of the run to resume, if any. Settings that are not given are taken from
            that run. Otherwise they are chosen to suit the device and the number of cores.
        device: The name of a device, or `"auto"`.
    """
    if resumed is not None and Path(resumed, RUN_FILE).exists():
        info = read_run(resumed, "train")
        if info.get("method") == method:
            given = info["settings"] | {"steps": info["steps"]} | without_former(given, info)
    asked = SETTINGS[method].checked(given)
    on_gpu = asked.checked(_gpu_defaults(asked, given) | dict(given))
    where = _automatic_device(asked, on_gpu) if device == "auto" else working_device(device)
    chosen, cores = asked, count_cores()
    if where.type != "cpu":
        chosen, cores = on_gpu, max(cores - 2, 2)  # the learner and GPU driver need two
    most = chosen.games // _FEWEST_GAMES_PER_SHARD, chosen.batch_size // _FEWEST_ROWS_PER_SHARD
    shards = min(cores, *most)
    return chosen.checked(vars(chosen) | {"shards": given.get("shards", max(shards, 1))}), where


def _gpu_defaults(asked: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    games = given.get("games") or min(max(asked.steps // _STEPS_PER_GAME, asked.games), _MOST_GAMES)
    sizes = {"games": games, "batch_size": max(games // 4, asked.batch_size)}
    if given.get("algorithm") == "sb3":
        return sizes
    loop = {"overlap": True, "compile": asked.steps >= _STEPS_TO_COMPILE}
    return sizes | loop | _GPU_DEFAULTS[asked.method]


def _automatic_device(asked: Settings, on_gpu: Settings) -> torch.device:
    if torch.cuda.is_available() and is_faster_on_gpu(asked, on_gpu):
        try:
            return working_device("cuda")
        except InputError as error:
            print(f"Training on the CPU: {error}", file=sys.stderr)
    return torch.device("cpu")


def is_faster_on_gpu(asked: Settings, on_gpu: Settings) -> bool:
    """Return whether the run is long enough, and its network or its batches large enough."""
    counts = [sum(map(torch.numel, Architecture(asked).build().parameters()))]
    if asked.method == "value" and (teacher := teacher_of(asked)):  # the teacher plays the games
        counts.append(sum(array.size for array in teacher.arrays.values()))
    if max(counts) >= _HEAVY_NETWORK:
        return asked.steps >= _STEPS_IF_HEAVY
    sizes = max(asked.games, asked.batch_size), on_gpu.games, 4 * on_gpu.batch_size
    return on_gpu.overlap and min(sizes) >= _LARGE_BATCH and asked.steps >= _STEPS_IF_LARGE
