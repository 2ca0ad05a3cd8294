"""`klondike train ppo`: MaskablePPO with the card policy."""

from pathlib import Path
from typing import Any, cast

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import ConstantSchedule, safe_mean
from stable_baselines3.common.vec_env import VecEnvWrapper

from klondike_agents.network.weights import Weights
from klondike_env import Rules, env_id
from klondike_env.rules import allows_planning
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training.runs.folder import StrPath
from klondike_training.train.card_policy import CardPolicy
from klondike_training.train.devices import one_torch_thread, pick_device
from klondike_training.train.distillation import Teacher
from klondike_training.train.run_logger import Learner, RunLogger, open_logger
from klondike_training.train.settings import PPOSettings

# The value shares its network with the policy, and would swamp it with returns in the hundreds.
_REWARD_SCALES = {"standard": 1 / 300, "vegas": 1 / 100}
_STATISTICS = ("approx_kl", "entropy_loss", "explained_variance", "learning_rate", "value_loss")


@PPOSettings.as_keywords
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

    The keywords from `draw` on are those of `PPOSettings`. `jobs` threads play the validation
    deals. After `minutes` it stops at a checkpoint, from which `resume` goes on.
    """
    chosen = PPOSettings.checked(settings)
    rules = Rules(chosen.draw, chosen.passes, chosen.worry_back, chosen.split_runs)
    model = build_model(chosen, CardPolicy, device, layers=chosen.layers)
    network = cast(CardPolicy, model.policy).network
    if chosen.start_from:
        network.start_from(chosen.start_from)
    teacher = Teacher(chosen.teacher, model, rules, chosen.table) if chosen.teacher else None

    def weights() -> Weights:
        played = env_id(rules.draw, planning=not chosen.table)
        return Weights("policy", played, rules, network.weights())

    learner = Learner(chosen, network, model.policy.optimizer, weights)
    with (
        one_torch_thread(),
        open_logger(
            out, learner, resume=resume, jobs=jobs, minutes=minutes, progress=progress
        ) as logger,
    ):
        _learn(model, teacher, chosen, logger)
    return Path(out)


def build_model(
    settings: PPOSettings, policy: str | type[BasePolicy], device: str = "auto", **options: Any
) -> MaskablePPO:
    """The recipe's algorithm and environments, around a policy with those options."""
    rollout = settings.games * settings.rollout_steps
    model = MaskablePPO(
        cast(Any, policy),
        _ScaledRewards(_environments(settings), _REWARD_SCALES.get(settings.reward, 1.0)),
        learning_rate=settings.learning_rate,
        n_steps=settings.rollout_steps,
        batch_size=min(settings.batch_size, rollout),
        n_epochs=settings.epochs,
        gamma=1.0,
        gae_lambda=settings.gae_lambda,
        ent_coef=settings.entropy_weight,
        policy_kwargs=options,
        seed=settings.seed,
        device=pick_device(device),
    )
    model.set_logger(Logger(folder=None, output_formats=[]))
    return model


def _environments(settings: PPOSettings) -> KlondikeVecEnv:
    rules = Rules(passes=settings.passes, split_runs=settings.split_runs)
    needs_table = not allows_planning(rules) or settings.reward in _REWARD_SCALES
    if needs_table and not settings.table:
        raise ValueError(
            "planning moves need unlimited passes, split_runs and the progress or win reward; "
            "add --table (table=True) to train at the table"
        )
    return KlondikeVecEnv(
        env_id(settings.draw, planning=not settings.table),
        settings.games,
        passes=settings.passes,
        worry_back=settings.worry_back,
        split_runs=settings.split_runs,
        reward=settings.reward,
        patience=settings.patience if settings.table else None,
    )


def _learn(
    model: MaskablePPO, teacher: Teacher | None, settings: PPOSettings, logger: RunLogger
) -> None:
    if logger.steps:  # a resumed run gets deals of its own
        seed = np.random.default_rng([settings.seed, logger.steps]).integers(2**32)
        model.set_random_seed(int(seed))
    rollout = settings.games * settings.rollout_steps
    while teacher and logger.remaining > 1 - settings.distillation_share:
        logger.advance(rollout, teacher.distil(settings.learning_rate * logger.remaining))
    while logger.remaining:
        model.lr_schedule = ConstantSchedule(settings.learning_rate * logger.remaining)
        model.learn(rollout, reset_num_timesteps=False)
        logger.advance(rollout, _statistics(model))


def _statistics(model: MaskablePPO) -> dict[str, float]:
    statistics = {name: float(model.logger.name_to_value[f"train/{name}"]) for name in _STATISTICS}
    if model.ep_info_buffer and model.ep_success_buffer:
        statistics["episode_reward"] = safe_mean([game["r"] for game in model.ep_info_buffer])
        statistics["episode_length"] = safe_mean([game["l"] for game in model.ep_info_buffer])
        statistics["training_win_rate"] = safe_mean(list(model.ep_success_buffer))
    return statistics


class _ScaledRewards(VecEnvWrapper):
    def __init__(self, environments: KlondikeVecEnv, scale: float) -> None:
        super().__init__(environments)
        self._scale = scale

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards * self._scale, dones, infos
