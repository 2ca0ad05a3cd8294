"""`klondike train value`: the network of `value` and `lookahead`."""

from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import torch

from klondike_env import env_id
from klondike_env.rules import allows_planning
from klondike_training.runs.folder import StrPath
from klondike_training.runs.workers import open_workers
from klondike_training.train.afterstates import AfterstateTrainer
from klondike_training.train.devices import one_torch_thread, pick_device
from klondike_training.train.models import Blueprint
from klondike_training.train.run_logger import Learner, open_logger
from klondike_training.train.search_trainer import SearchTrainer
from klondike_training.train.settings import (
    AfterstateSettings,
    SearchSettings,
    settings_for,
    with_keywords,
)
from klondike_training.train.threads import open_threads

_TRAINERS: dict[str, Any] = {"afterstates": AfterstateTrainer, "search": SearchTrainer}


@with_keywords(AfterstateSettings, SearchSettings)
def train_value(
    out: StrPath,
    *,
    resume: bool = False,
    minutes: float | None = None,
    jobs: int | None = None,
    cluster: str | Executor | None = None,
    device: str = "auto",
    progress: bool = True,
    **settings: Any,
) -> Path:
    """Train the network of `value` and `lookahead` in the folder `out`, and return that folder.

    The keywords from `draw` on are the run's settings, which docs/training.md explains. The
    result depends on neither `jobs` nor `cluster`. After `minutes` it stops at a checkpoint, from
    which `resume` goes on.
    """
    chosen = settings_for("value", settings, out if resume else None)
    played = env_id(chosen.draw, planning=allows_planning(chosen.rules()))
    blueprint = Blueprint(chosen, "value", played)
    torch.manual_seed(chosen.seed)
    trainer = _TRAINERS[chosen.algorithm](chosen, blueprint, pick_device(device))
    learner = Learner(chosen, trainer.model, trainer.optimizer, trainer.weights, blueprint.player)
    with (
        one_torch_thread(),
        open_workers(jobs, cluster) as players,
        open_threads(jobs, chosen.shards) as threads,
        open_logger(
            out, learner, resume=resume, jobs=jobs, minutes=minutes, progress=progress
        ) as logger,
    ):
        trainer.run(logger, players.executor, threads)
    return Path(out)
