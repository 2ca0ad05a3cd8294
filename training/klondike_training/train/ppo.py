"""`klondike train ppo`: PPO on a card network, after distillation if there is a teacher.

The algorithm is sb3-contrib's MaskablePPO, which this file sets up, or our own loop in
`ppo_threaded.py`.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import ConstantSchedule, safe_mean
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from klondike_agents.network.features import features_of
from klondike_agents.network.pytorch.running import WORDS, one_torch_thread, pack
from klondike_env import Floats, Int64s, env_id
from klondike_env.checks import InputError, with_keywords
from klondike_env.sb3 import KlondikeVecEnv
from ..runs.curve_file import Point
from ..runs.folder import StrPath
from ..runs.workers import open_workers
from .architecture import Architecture
from .card_policy import CardPolicy
from .checkpoint import teacher_of
from .defaults import settings_for
from .muon import MuonAdamW
from .ppo_threaded import MAX_GRADIENT_NORM, REWARD_SCALES, ThreadedPPO
from .settings import PPOSettings
from .teaching import Teacher, teacher_for
from .training import Controls, Training, open_training

_ADAM: dict[str, Any] = {"eps": 1e-5, "fused": True}
_STATISTICS = ("approx_kl", "entropy_loss", "explained_variance", "learning_rate", "value_loss")


@with_keywords(PPOSettings)
@one_torch_thread()
def train_ppo(
    out: StrPath,
    *,
    resume: bool = False,
    minutes: float | None = None,
    jobs: int | None = None,
    device: str = "auto",
    progress: bool = True,
    on_validation: Callable[[Point], object] | None = None,
    **settings: Any,
) -> Path:
    """Train a policy with PPO, of the kind that the `ppo` agent plays with.

    The keywords from `draw` on are the run's settings, which docs/training.md explains.

    Args:
        out: A new or empty folder for the run.
        resume: Whether to continue the run in `out` from its checkpoint.
        minutes: A time limit, after which the run stops at a checkpoint.
        jobs: How many threads to use, by default one for each core. The weights do not depend on
            it.
        device: `"cpu"`, a GPU such as `"cuda"`, or `"auto"`, which uses a GPU only when that is
            faster.
        progress: Whether to show a progress bar.
        on_validation: A function that is called with each new point of the learning curve, as a
            dict. If it returns False, the run stops at a checkpoint.

    Returns:
        The run's folder, which `evaluate` takes as an agent.

    Example:
        ```python
        run = train_ppo("runs/ppo", draw=1, steps=100_000)
        print(evaluate(run, draw=1))
        ```
    """
    controls = Controls(resume, minutes, jobs, progress, on_validation)
    chosen, where = settings_for("ppo", settings, out if resume else None, device)
    if chosen.algorithm == "sb3" and (chosen.overlap or chosen.compile or chosen.pass_mix):
        raise InputError(
            "overlap, compile and pass_mix are for our own loop; set algorithm=threaded"
        )
    architecture, weights = Architecture(chosen), teacher_of(chosen)
    teacher = teacher_for(architecture, weights) if weights else None
    torch.manual_seed(chosen.seed)
    network = architecture.build()
    if chosen.algorithm == "sb3":
        sb3 = build_model(chosen, CardPolicy, where, network=network, optimizer_kwargs=_ADAM)
        network, optimizer = cast(CardPolicy, sb3.policy).network, sb3.policy.optimizer
    else:
        sb3, optimizer = None, MuonAdamW(network.to(where), weight_decay=0)
    with (
        open_workers(jobs) as workers,
        open_training(out, architecture, network, optimizer, controls) as training,
    ):
        _train(training, chosen, sb3, teacher, workers.executor)
    return Path(out)


def _train(
    training: Training,
    settings: PPOSettings,
    sb3: MaskablePPO | None,
    teacher: Teacher | None,
    actors: Executor,
) -> None:
    random = np.random.default_rng([settings.seed, training.steps])  # new deals after a resume
    own_loop = cache(partial(ThreadedPPO, training, settings, teacher, actors, random))
    if sb3:
        sb3.set_random_seed(int(random.integers(2**32)))
        cast(CardPolicy, sb3.policy).threads = training.threads
    while training.goes_on:
        rate = settings.learning_rate * training.remaining
        is_taught = settings.is_taught(training.steps)
        if sb3 and not is_taught:
            statistics = improve(sb3, rate)
        else:
            statistics = own_loop().improve(rate, is_taught)
        training.advance(settings.games * settings.rollout_steps, statistics)


def build_model(
    settings: PPOSettings, policy: str | type[BasePolicy], device: Any = "cpu", **options: Any
) -> MaskablePPO:
    """Return a MaskablePPO with these settings and its environments. `options` go to the policy."""
    environments: VecEnv = _ScaledRewards(
        env_id(settings.draw, planning=not settings.table),
        settings.games,
        **vars(settings.rules()),
        reward=settings.reward,
        deals=settings.pool(),
        patience=settings.patience if settings.table else None,
    )
    if policy is CardPolicy:
        environments = _PackedFeatures(environments)
    model = MaskablePPO(
        cast(Any, policy),
        environments,
        learning_rate=settings.learning_rate,
        n_steps=settings.rollout_steps,
        batch_size=_batch_size(settings),
        n_epochs=settings.epochs,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip_range,
        ent_coef=settings.entropy_weight,
        vf_coef=settings.value_weight,
        max_grad_norm=MAX_GRADIENT_NORM,
        policy_kwargs=options,
        seed=settings.seed,
        device=device,
    )
    model.set_logger(Logger(folder=None, output_formats=[]))
    return model


def improve(model: MaskablePPO, learning_rate: float) -> dict[str, float]:
    """Let SB3 play one rollout and learn from it, and return the statistics to log."""
    model.lr_schedule = ConstantSchedule(learning_rate)
    model.learn(model.n_envs * model.n_steps, reset_num_timesteps=False)
    statistics = {name: float(model.logger.name_to_value[f"train/{name}"]) for name in _STATISTICS}
    if model.ep_info_buffer and model.ep_success_buffer:
        statistics["episode_reward"] = safe_mean([game["r"] for game in model.ep_info_buffer])
        statistics["episode_length"] = safe_mean([game["l"] for game in model.ep_info_buffer])
        statistics["training_win_rate"] = safe_mean(list(model.ep_success_buffer))
    return statistics


def _batch_size(settings: PPOSettings) -> int:
    """Return `batch_size`, raised if the last minibatch would have a single row.

    The normalised advantage of a single row is NaN.
    """
    rows = settings.games * settings.rollout_steps
    return next((size for size in range(settings.batch_size, rows) if rows % size != 1), rows)


class _ScaledRewards(KlondikeVecEnv):
    """Gives points and dollars at the scale of `REWARD_SCALES`."""

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = super().step_wait()
        scale = REWARD_SCALES.get(self._batch.options.reward, 1.0)
        return observations, rewards * scale, dones, infos


class _PackedFeatures(VecEnvWrapper):
    """Gives the card features in place of the observations.

    They are then computed once for each step instead of once in each epoch, and SB3's rollout
    buffer takes a seventh of the memory.
    """

    def __init__(self, environments: VecEnv) -> None:
        limits = np.iinfo(np.int64)
        super().__init__(environments, spaces.Box(limits.min, limits.max, (WORDS,), np.int64))

    def reset(self) -> Any:
        return self._packed(cast(Floats, self.venv.reset()))

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        for info in (infos[index] for index in dones.nonzero()[0]):
            if info["TimeLimit.truncated"]:  # only then is the last observation used
                info["terminal_observation"] = self._packed(info["terminal_observation"][None])[0]
        return self._packed(cast(Floats, observations)), rewards, dones, infos

    def _packed(self, observations: Floats) -> Int64s:
        return pack(features_of(observations)).numpy()
