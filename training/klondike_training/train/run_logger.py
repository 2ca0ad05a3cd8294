"""The `Run` of our trainers, which validates on a schedule and keeps weights and checkpoints."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch

from klondike_agents.interface import BatchedAgent
from klondike_agents.loading import BEST_FILE
from klondike_agents.network.weights import Weights
from klondike_training.evaluation.metrics import BY_OBJECTIVE
from klondike_training.runs.curve_file import CLOCKS, Point
from klondike_training.runs.folder import HeldFolder, StrPath, open_run, write_atomically
from klondike_training.runs.progress import progress_bar
from klondike_training.train.checkpoint import Progress, save_checkpoint
from klondike_training.train.resuming import LAST_FILE, point_of, resume_from, teacher_digest
from klondike_training.train.run import Run, summary_of
from klondike_training.train.settings import Settings, upgraded

_SECONDS_BETWEEN_CHECKPOINTS = 20


@dataclass(frozen=True)
class Learner:
    """What a trainer shows of itself."""

    settings: Settings
    model: torch.nn.Module
    optimizer: torch.optim.Optimizer
    weights: Callable[[], Weights]  # as they would play now
    player: Callable[[Weights], BatchedAgent]


class _OutOfTimeError(Exception):
    pass


class RunLogger(Run):
    """A training run in progress. `steps` starts where its checkpoint left off."""

    _held: HeldFolder

    def __init__(
        self, out: StrPath, learner: Learner, resume: bool, jobs: int | None, minutes: float | None
    ) -> None:
        self._learner, settings = learner, learner.settings
        super().__init__(
            out,
            **asdict(settings.rules()),
            deals=settings.validation_deals,
            metric=BY_OBJECTIVE[settings.objective].name,
            resume=resume,
            jobs=jobs,
        )
        self._saved = time.monotonic()
        self._deadline = self._saved + 60 * minutes if minutes else float("inf")
        self.show: Callable[[int, str], None] = lambda steps, note: None

    @property
    def remaining(self) -> float:
        """The share of the run that is still to come."""
        return max(1 - self.steps / self._learner.settings.steps, 0)

    def advance(self, steps: int, statistics: Mapping[str, float]) -> None:
        """Count steps that have been learned from. Ends the training block if time is up."""
        stage, learner, clock = self._stage(), self._learner, time.monotonic()
        self.log(self.steps + steps, **statistics)
        out_of_time = clock > self._deadline and self.remaining > 0
        is_due = self._stage() > stage or out_of_time
        if is_due or clock - self._saved > _SECONDS_BETWEEN_CHECKPOINTS:
            self._check_finite()
            if is_due:
                self.validate(learner.player(learner.weights()), self.steps)
            self._checkpoint()
        self.show(steps, self._metric.in_words(self.curve[-1]) if self.curve else "")
        if out_of_time:
            raise _OutOfTimeError

    def _stage(self) -> int:
        settings = self._learner.settings
        return settings.count_validations() * min(self.steps, settings.steps) // settings.steps

    def _check_finite(self) -> None:
        if not all(each.isfinite().all() for each in self._learner.model.parameters()):
            raise ValueError(
                f"training diverged by step {self.steps:,}: some weights are not finite numbers. "
                f"{self._held.path} keeps what was saved before; try a lower learning_rate"
            )

    def _checkpoint(self) -> None:
        learner, held = self._learner, self._held
        progress = Progress(self.steps, **self._spent(), curve=self.curve)
        save_checkpoint(held.path, learner.model, learner.optimizer, progress, held.info.get("id"))
        held.update(finished=False, checkpointed=True, steps=learner.settings.steps)
        self._saved = time.monotonic()

    def _open(
        self, folder: StrPath, described: dict[str, Any], resume: bool
    ) -> AbstractContextManager[HeldFolder]:
        settings = self._learner.settings
        ours = {
            "method": settings.method,
            "rules": described["rules"],
            "settings": settings.stored(),
        }
        return open_run(folder, "train", ours, resume=resume, upgrade=upgraded)

    def _begin(self, held: HeldFolder, **fields: Any) -> None:
        settings, env_id = self._learner.settings, self._learner.weights().env_id
        if digest := teacher_digest(settings):
            fields["teacher_digest"] = digest
        super()._begin(held, env_id=env_id, steps=settings.steps, checkpointed=False, **fields)

    def _restore(self, held: HeldFolder) -> None:
        learner = self._learner
        progress, best = resume_from(held, learner.settings, learner.model, learner.optimizer)
        self.steps, self.curve = progress.steps, progress.curve
        self._start_clocks(progress.seconds, progress.cpu_seconds)
        # Release 0.1.0 chose by wins alone, so its best may have no score to beat.
        self.best = point_of(best) if best and self._metric.curve_name in point_of(best) else None

    def _keep(self, point: Point, is_best: bool) -> None:
        settings, held = self._learner.settings, self._held
        origin = {"command": settings.command(), "seed": settings.seed, "run": held.info.get("id")}
        for name, number in summary_of(point).items():
            origin[name if name in CLOCKS else f"validation_{name}"] = number
        content = replace(self._learner.weights(), origin=origin).to_bytes()
        for name in (LAST_FILE, BEST_FILE) if is_best else (LAST_FILE,):
            write_atomically(held.path / name, content)


@contextmanager
def open_logger(
    out: StrPath,
    learner: Learner,
    *,
    resume: bool,
    jobs: int | None,
    minutes: float | None,
    progress: bool,
) -> Iterator[RunLogger]:
    """Hold the run's folder. After `minutes` the block ends early, and the run stays unfinished."""
    if minutes is not None and not minutes > 0:
        raise ValueError(f"minutes must be above 0, not {minutes}")
    settings = learner.settings
    label = f"train {settings.method}, draw-{settings.draw}"
    with (
        suppress(_OutOfTimeError),
        RunLogger(out, learner, resume, jobs, minutes) as logger,
        progress_bar(label, settings.steps, done=logger.steps, show=progress) as logger.show,
    ):
        yield logger
