"""Validation for your own Stable-Baselines3 training."""

import io
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from klondike_env.checks import check_choice, check_integer
from klondike_env.envs.registration import ID_KEYWORDS
from klondike_env.rules import Rules
from klondike_training.runs.folder import StrPath, write_atomically
from klondike_training.train.validation import validate


class ValidationCallback(BaseCallback):
    """Plays the same validation deals every so often, and keeps the best model by win rate.

    Args:
        env_id: The id that the model trains on.
        every: The steps between validations. There is one more when training ends.
        deals: How many deals of `validation` to play, once each.
        save_to: A new file for the best model's zip.
        rules: `passes`, `worry_back` and `split_runs`, if training changes them.

    Attributes:
        curve: A row for each validation: `steps`, `win_rate`, and its interval `low`, `high`.
    """

    def __init__(
        self,
        env_id: str,
        *,
        every: int = 100_000,
        deals: int = 1000,
        save_to: StrPath | None = None,
        **rules: Any,
    ) -> None:
        super().__init__()
        env_id = env_id.removeprefix("klondike_env:")
        check_choice("env_id", env_id, ID_KEYWORDS)
        self._planning = ID_KEYWORDS[env_id]["planning"]
        self._rules = Rules(ID_KEYWORDS[env_id]["draw"]).replace(**rules)
        self._every = check_integer("every", every, 1, 10**15)
        self._deals = check_integer("deals", deals, 1, 100_000)
        self._path = None if save_to is None else Path(save_to)
        if self._path and self._path.exists():
            raise ValueError(f"{self._path} exists already; choose another save_to")
        self.curve: list[dict[str, float]] = []

    def _on_step(self) -> bool:
        if self.num_timesteps // self._every > self._last_steps // self._every:
            self._validate()
        return True

    def _on_training_end(self) -> None:
        self._validate()

    @property
    def _last_steps(self) -> float:
        return self.curve[-1]["steps"] if self.curve else 0

    def _validate(self) -> None:
        rates = validate(self.model, self._rules, self._deals, planning=self._planning)
        self.logger.record("validation/win_rate", rates["win_rate"])
        if self._path and all(rates["win_rate"] >= row["win_rate"] for row in self.curve):
            archive = io.BytesIO()
            self.model.save(archive)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, archive.getvalue())
        self.curve.append({"steps": self.num_timesteps, **rates})
