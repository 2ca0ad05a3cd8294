"""Validation for your own Stable-Baselines3 training."""

import warnings
from dataclasses import asdict
from numbers import Real
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from klondike_agents.sb3 import model_zip
from klondike_env.checks import check_choice, check_integer
from klondike_env.envs.options import STEP_LIMIT
from klondike_env.envs.registration import ID_KEYWORDS
from klondike_env.keywords import checks_keywords
from klondike_env.rules import Rules
from klondike_training.evaluation.metrics import METRICS
from klondike_training.runs.folder import StrPath, write_atomically
from klondike_training.train.run import Run

_TRAINING = "train/"  # how SB3's names for its statistics start


class ValidationCallback(BaseCallback):
    """Plays the same validation deals every so often, and keeps the best model.

    A second `learn()` continues the curve, even if it starts the model's count of steps again.

    Args:
        env_id: The id that the model trains on.
        every: The steps between validations. There is one more when training ends.
        deals: How many deals of `validation` to play, once each.
        save_to: A new file for the best model's zip.
        folder: A new folder for a `Run`, which gets the curve, the logs and `best.zip`.
        resume: Whether to continue the run in `folder`, from its last validation.
        metric: What the best model is chosen by: `"win_rate"`, `"score"` or `"vegas_score"`.
        draw, passes, worry_back, split_runs: The rules, if training changes the id's.
        repeats, max_episode_steps: As in `evaluate`. The observation is the model's own.

    Attributes:
        curve: A row for each validation, as `Run.validate` returns it.
    """

    @checks_keywords("option")
    def __init__(
        self,
        env_id: str,
        *,
        every: int = 100_000,
        deals: int = 1000,
        save_to: StrPath | None = None,
        folder: StrPath | None = None,
        resume: bool = False,
        metric: str = "win_rate",
        draw: int | None = None,
        passes: int | None = None,
        worry_back: bool = True,
        split_runs: bool = True,
        repeats: str = "mask",
        max_episode_steps: int = STEP_LIMIT,
    ) -> None:
        super().__init__()
        env_id = env_id.removeprefix("klondike_env:")
        check_choice("env_id", env_id, ID_KEYWORDS)
        self._every = check_integer("every", every, 1, 10**15)
        self._path = None if save_to is None else Path(save_to)
        if self._path and self._path.exists():
            raise ValueError(f"{self._path} exists already; choose another save_to")
        draw = ID_KEYWORDS[env_id]["draw"] if draw is None else draw
        self._rules = Rules(draw, passes, worry_back, split_runs)
        self._keywords: dict[str, Any] = {
            **asdict(self._rules),
            "planning": bool(ID_KEYWORDS[env_id]["planning"]),
            "repeats": repeats,
            "max_episode_steps": max_episode_steps,
            "deals": deals,
            "metric": metric,
            "save": None if folder is None else self._save_best,
        }
        self._run, self._is_closed = Run(folder, resume=resume, **self._keywords), False
        self._earlier_steps = 0  # which the model's own count leaves out
        self.curve = self._run.curve

    @property
    def _steps(self) -> int:
        return self._earlier_steps + self.model.num_timesteps

    @property
    def _validated_steps(self) -> float:
        return self.curve[-1]["steps"] if self.curve else 0

    def _on_training_start(self) -> None:
        if self._is_closed:
            self._run, self._is_closed = Run(self._run.folder, resume=True, **self._keywords), False
            self.curve = self._run.curve
        self._earlier_steps = max(self._run.steps - self.model.num_timesteps, 0)
        envs = self.training_env
        if envs.has_attr("rules") and self._rules not in (trained := envs.get_attr("rules")):
            warnings.warn(
                f"the model trains with {trained[0]}, but is validated with {self._rules}: give "
                "ValidationCallback the id and the rules of the training",
                stacklevel=2,
            )

    def _on_rollout_start(self) -> None:
        self._log_update()

    def _on_step(self) -> bool:
        if self._steps // self._every > self._validated_steps // self._every:
            self._validate()
        return True

    def _on_training_end(self) -> None:
        self._log_update()
        self._validate()
        self.logger.dump(self.model.num_timesteps)  # SB3 has written its last row by now
        if self._run.folder:
            self._run.close()
            self._is_closed = True

    def _save_best(self, path: Path) -> None:
        path.with_suffix(".zip").write_bytes(model_zip(self.model))

    def _log_update(self) -> None:
        statistics = {
            name.removeprefix(_TRAINING): value
            for name, value in self.logger.name_to_value.items()
            if name.startswith(_TRAINING) and isinstance(value, Real)
        }
        self._run.log(self._steps, **statistics)

    def _validate(self) -> None:
        point = self._run.validate(self.model, self._steps)
        for name in point.keys() & {metric.curve_name for metric in METRICS.values()}:
            self.logger.record(f"validation/{name}", point[name])
        if self._path and self._run.best is point:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, model_zip(self.model))
