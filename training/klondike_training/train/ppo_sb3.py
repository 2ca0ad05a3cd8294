"""PPO as sb3-contrib's MaskablePPO runs it."""

from typing import Any, cast

import numpy as np
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import ConstantSchedule, safe_mean
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from klondike_agents.network.features import features_of
from klondike_agents.network.pytorch.inputs import WORDS, pack
from klondike_env import env_id
from klondike_env.compiler.records import Floats, Int64s
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training.train.card_policy import CardPolicy
from klondike_training.train.ppo_rollouts import REWARD_SCALES
from klondike_training.train.ppo_threaded import MAX_GRADIENT_NORM
from klondike_training.train.settings import PPOSettings

_STATISTICS = ("approx_kl", "entropy_loss", "explained_variance", "learning_rate", "value_loss")


def build_model(
    settings: PPOSettings, policy: str | type[BasePolicy], device: Any = "cpu", **options: Any
) -> MaskablePPO:
    """The recipe's algorithm and environments, around a policy with those options."""
    environments: VecEnv = _ScaledRewards(
        KlondikeVecEnv(
            env_id(settings.draw, planning=not settings.table),
            settings.games,
            **vars(settings.rules()),
            reward=settings.reward,
            patience=settings.patience if settings.table else None,
        ),
        REWARD_SCALES.get(settings.reward, 1.0),
    )
    if policy is CardPolicy:
        environments = _PackedFeatures(environments, settings.network_version)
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
    """One rollout and its updates."""
    model.lr_schedule = ConstantSchedule(learning_rate)
    model.learn(model.n_envs * model.n_steps, reset_num_timesteps=False)
    statistics = {name: float(model.logger.name_to_value[f"train/{name}"]) for name in _STATISTICS}
    if model.ep_info_buffer and model.ep_success_buffer:
        statistics["episode_reward"] = safe_mean([game["r"] for game in model.ep_info_buffer])
        statistics["episode_length"] = safe_mean([game["l"] for game in model.ep_info_buffer])
        statistics["training_win_rate"] = safe_mean(list(model.ep_success_buffer))
    return statistics


def _batch_size(settings: PPOSettings) -> int:
    """The least that leaves no last minibatch of one, whose normalised advantage would be NaN."""
    rows = settings.games * settings.rollout_steps
    return next((size for size in range(settings.batch_size, rows) if rows % size != 1), rows)


class _ScaledRewards(VecEnvWrapper):
    def __init__(self, environments: VecEnv, scale: float) -> None:
        super().__init__(environments)
        self._scale = scale

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards * self._scale, dones, infos


class _PackedFeatures(VecEnvWrapper):
    """Features in place of observations: worked out once a step, and a seventh of the bytes."""

    def __init__(self, environments: VecEnv, version: int) -> None:
        limits = np.iinfo(np.int64)
        super().__init__(environments, spaces.Box(limits.min, limits.max, (WORDS,), np.int64))
        self._version = version

    def reset(self) -> Any:
        return self._packed(cast(Floats, self.venv.reset()))

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        for info in (infos[index] for index in dones.nonzero()[0]):
            if info["TimeLimit.truncated"]:  # only then is the last observation used
                info["terminal_observation"] = self._packed(info["terminal_observation"][None])[0]
        return self._packed(cast(Floats, observations)), rewards, dones, infos

    def _packed(self, observations: Floats) -> Int64s:
        return pack(features_of(observations, self._version)).numpy()
