"""Validation for your own Stable-Baselines3 training."""

from numbers import Real
from pathlib import Path
from typing import Any, Unpack

from stable_baselines3.common.callbacks import BaseCallback

from klondike_agents.sb3 import ModelAgent, model_zip
from klondike_env.checks import InputError, check_choice, check_integer, with_keywords
from klondike_env.envs import ID_KEYWORDS
from klondike_env.envs.options import STEP_LIMIT
from klondike_env.rules import RuleKeywords, Rules
from ..evaluation.metrics import METRICS
from ..runs.curve_file import Point
from ..runs.folder import StrPath, write_atomically
from .run import Run

_TRAINING = "train/"  # the prefix of SB3's training statistics


class ValidationCallback(BaseCallback):
    """Validates a Stable-Baselines3 model on fixed deals during `learn()`, and keeps the best one.

    Each validation is also written to the model's own logger, as `validation/win_rate` in a row of
    its own. A second `learn()` continues the curve, even if it resets the model's count of steps.

    Args:
        env_id: The id of the environment that the model trains on.
        every: The number of steps between validations. There is one more when training ends.
        deals: How many deals of the `validation` set each validation plays, once each.
        save_to: A new file for the best model's zip.
        folder: A new folder for a `Run`, which gets the curve, the logs and `best.zip`.
        resume: Whether to continue the run in `folder`, from its last validation.
        metric, max_episode_steps, jobs: As for `Run`.
        draw, passes, worry_back, split_runs, repeats: The game that validation plays, if it should
            differ from the one that the model trains on.

    Example:
        ```python
        model.learn(1_000_000, callback=ValidationCallback(env_id, folder="runs/sb3"))
        ```
    """

    @with_keywords(Rules)
    def __init__(
        self,
        env_id: str,
        *,
        every: int = 100_000,
        deals: int = 1000,
        save_to: StrPath | None = None,
        folder: StrPath | None = None,
        resume: bool = False,
        metric: str | None = None,
        repeats: str | None = None,
        max_episode_steps: int = STEP_LIMIT,
        jobs: int | None = None,
        **keywords: Unpack[RuleKeywords],
    ) -> None:
        super().__init__()
        env_id = env_id.removeprefix("klondike_env:")
        check_choice("env_id", env_id, ID_KEYWORDS)
        self._every = check_integer("every", every, 1, 10**15)
        self._path = None if save_to is None else Path(save_to)
        if self._path and self._path.exists():
            raise InputError(f"{self._path} exists already; choose another save_to")
        self._given: dict[str, Any] = {**keywords, "deals": deals, "metric": metric}
        self._given |= {"repeats": repeats} if repeats else {}
        self._given |= {"max_episode_steps": max_episode_steps, "jobs": jobs}
        self._of_id: dict[str, Any] = {**ID_KEYWORDS[env_id]}
        self._folder, self._resume = folder, resume
        self._run = Run(None, **{**self._of_id, **self._given})  # checks the arguments now
        self._earlier_steps = 0  # those of earlier calls of `learn()` that reset the model's count

    @property
    def curve(self) -> list[Point]:
        """A dict for each validation, as `Run.validate` returns it."""
        return self._run.curve

    @property
    def _steps(self) -> int:
        return self._earlier_steps + self.model.num_timesteps

    @property
    def _validated_steps(self) -> float:
        return self.curve[-1]["steps"] if self.curve else 0

    def _on_training_start(self) -> None:
        learned = vars(self.training_env.action_space)
        game = {name: learned[name] for name in ("planning", "repeats") if name in learned}
        keywords = self._of_id | game | learned.get("rules", {}) | self._given
        if self._folder is not None:
            self._run = Run(self._folder, resume=self._resume, save=self._save_best, **keywords)
            self._folder, self._resume = self._run.folder, True
        elif not self.curve:
            self._run = Run(None, resume=self._resume, **keywords)
        self._earlier_steps = max(self._run.steps - self.model.num_timesteps, 0)

    def _on_rollout_start(self) -> None:
        self._log_update()

    def _on_step(self) -> bool:
        if self._steps // self._every > self._validated_steps // self._every:
            self._validate()
        return True

    def _on_training_end(self) -> None:
        self._log_update()
        self._validate()
        if self._run.folder:
            self._run.close(finished=self.model.num_timesteps >= self.model._total_timesteps)

    def _save_best(self, path: Path) -> None:
        path.with_suffix(".zip").write_bytes(model_zip(self.model))

    def _log_update(self) -> None:
        """Copy the statistics of SB3's latest update into the run's logs."""
        statistics = {
            name.removeprefix(_TRAINING): value
            for name, value in self.logger.name_to_value.items()
            if name.startswith(_TRAINING) and isinstance(value, Real)
        }
        self._run.log(self._steps, **statistics)

    def _validate(self) -> None:
        agent = ModelAgent(self.model)
        agent.trained_with = {}  # if validation plays another game, the user asked for that
        point = self._run.validate(agent, self._steps)
        for name in point.keys() & {metric.curve_name for metric in METRICS.values()}:
            self.logger.record(f"validation/{name}", point[name])
        # Without a dump, the scores would be written with the next rollout's row and its steps.
        self.logger.record("time/total_timesteps", self.model.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.model.num_timesteps)
        if self._path and self._run.best is point:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, model_zip(self.model))
