"""`klondike train ppo`: a policy over the card features, after a teacher if there is one."""

from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from klondike_agents.interface import BatchedAgent
from klondike_agents.learned.players import player_of
from klondike_agents.network.weights import Weights
from klondike_env import env_id
from klondike_env.rules import allows_planning
from klondike_training.runs.folder import StrPath
from klondike_training.train import ppo_sb3
from klondike_training.train.card_policy import CardPolicy
from klondike_training.train.devices import one_torch_thread, pick_device
from klondike_training.train.models import Blueprint
from klondike_training.train.ppo_rollouts import REWARD_SCALES
from klondike_training.train.ppo_threaded import ThreadedPPO
from klondike_training.train.resuming import weights_in
from klondike_training.train.run_logger import Learner, open_logger
from klondike_training.train.settings import PPOSettings, settings_for, with_keywords
from klondike_training.train.threads import open_threads


@with_keywords(PPOSettings)
def train_ppo(
    out: StrPath,
    *,
    resume: bool = False,
    minutes: float | None = None,
    jobs: int | None = None,
    device: str = "auto",
    progress: bool = True,
    **settings: Any,
) -> Path:
    """Train a policy in the folder `out`, and return that folder.

    The keywords from `draw` on are the run's settings, which docs/training.md explains. The
    result does not depend on `jobs`. After `minutes` it stops at a checkpoint, from which `resume`
    goes on.
    """
    chosen: PPOSettings = settings_for("ppo", settings, out if resume else None)
    _check_moves(chosen)
    teacher = _teacher(chosen)
    blueprint = Blueprint(chosen, "policy", env_id(chosen.draw, planning=not chosen.table))
    torch.manual_seed(chosen.seed)
    options = {"network": blueprint.build(), "optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    model = ppo_sb3.build_model(chosen, CardPolicy, pick_device(device), **options)
    policy = cast(CardPolicy, model.policy)
    weights = partial(blueprint.weights, policy.network)
    learner = Learner(chosen, policy.network, policy.optimizer, weights, blueprint.player)
    with (
        one_torch_thread(),
        open_threads(jobs, chosen.shards) as policy._threads,
        open_logger(
            out, learner, resume=resume, jobs=jobs, minutes=minutes, progress=progress
        ) as logger,
    ):
        random = np.random.default_rng([chosen.seed, logger.steps])  # new deals after a resume
        model.set_random_seed(int(random.integers(2**32)))
        own = ThreadedPPO(
            chosen, blueprint, policy.network, policy.optimizer, policy._threads, random
        )
        improve = own.improve if chosen.algorithm == "threaded" else partial(ppo_sb3.improve, model)
        rollout = chosen.games * chosen.rollout_steps
        while teacher and logger.remaining > 1 - chosen.distillation_share:
            logger.advance(rollout, own.distil(teacher, chosen.learning_rate * logger.remaining))
        while logger.remaining:
            logger.advance(rollout, improve(chosen.learning_rate * logger.remaining))
    return Path(out)


def _check_moves(settings: PPOSettings) -> None:
    needs_table = not allows_planning(settings.rules()) or settings.reward in REWARD_SCALES
    if needs_table and not settings.table:
        raise ValueError(
            "planning moves need unlimited passes, split_runs and the progress or win reward; "
            "add --table (table=True) to train at the table"
        )


def _teacher(settings: PPOSettings) -> BatchedAgent | None:
    if settings.teacher is None:
        return None
    weights = Weights.read(weights_in(settings.teacher))
    weights.check_rules(settings.rules(), settings.teacher)
    if settings.table or weights.moves == "table":
        raise ValueError("a teacher teaches planning moves, not table moves")
    return player_of(weights)
