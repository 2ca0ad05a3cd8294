"""What both trainers do around their learning: validate, log, keep the best, and checkpoint."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from statistics import fmean

import torch

from klondike_agents.interface import BatchedAgent
from klondike_agents.loading import BEST_FILE
from klondike_agents.network.weights import Weights
from klondike_training.runs.folder import Run, StrPath, open_run, write_atomically
from klondike_training.runs.progress import progress_bar
from klondike_training.runs.workers import count_jobs
from klondike_training.train.checkpoint import load_checkpoint, save_checkpoint
from klondike_training.train.logs import EventLog, write_curve
from klondike_training.train.settings import Settings, upgraded
from klondike_training.train.validation import METRICS, in_words, validate

LAST_FILE = "last.safetensors"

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


class RunLogger:
    """A training run in progress. `steps` starts where its checkpoint left off."""

    def __init__(self, run: Run, learner: Learner, jobs: int | None, minutes: float | None) -> None:
        self._run, self._learner, self._jobs = run, learner, jobs
        self._progress = load_checkpoint(run.path, learner.model, learner.optimizer)
        self.events = EventLog(run.path, self.steps)
        self._statistics: dict[str, list[float]] = defaultdict(list)
        self._clock = self._saved = time.monotonic()
        self._cpu_clock = time.process_time()
        self._deadline = self._clock + 60 * minutes if minutes else float("inf")
        best = run.path / BEST_FILE  # which may be newer than the checkpoint
        self._metric = METRICS[learner.settings.objective]
        origin = Weights.read(best).origin if best.exists() else {}
        self._best = origin.get(f"validation_{self._metric}", -math.inf)
        self.show: Callable[[int, str], None] = lambda steps, note: None

    @property
    def steps(self) -> int:
        return self._progress.steps

    @property
    def remaining(self) -> float:
        """The share of the run that is still to come."""
        return max(1 - self.steps / self._learner.settings.steps, 0)

    def advance(self, steps: int, statistics: Mapping[str, float]) -> None:
        """Count steps that have been learned from. Ends the training block if time is up."""
        stage = self._stage()
        self._count(steps, statistics)
        out_of_time = self._clock > self._deadline and self.remaining > 0
        is_due = self._stage() > stage or out_of_time
        if is_due:
            self._validate()
        if is_due or self._clock - self._saved > _SECONDS_BETWEEN_CHECKPOINTS:
            learner, self._saved = self._learner, self._clock
            save_checkpoint(self._run.path, learner.model, learner.optimizer, self._progress)
        curve = self._progress.curve
        self.show(steps, in_words(curve[-1], self._metric) if curve else "")
        if out_of_time:
            raise _OutOfTimeError

    def _stage(self) -> int:
        settings = self._learner.settings
        return min(settings.validations * self.steps // settings.steps, settings.validations)

    def _count(self, steps: int, statistics: Mapping[str, float]) -> None:
        clock, cpu_clock = time.monotonic(), time.process_time()
        self._progress.steps += steps
        self._progress.seconds += clock - self._clock
        self._progress.cpu_seconds += cpu_clock - self._cpu_clock
        self._clock, self._cpu_clock = clock, cpu_clock
        self.events.add(self.steps, {f"train/{name}": x for name, x in statistics.items()})
        for name, number in statistics.items():
            self._statistics[name].append(number)

    def _validate(self) -> None:
        settings, progress, folder = self._learner.settings, self._progress, self._run.path
        weights = self._learner.weights()
        rates = validate(
            self._learner.player(weights),
            weights.rules,
            settings.validation_deals,
            self._metric,
            jobs=self._jobs,
        )
        spent = {
            "steps": progress.steps,
            "seconds": round(progress.seconds, 1),
            "cpu_seconds": round(progress.cpu_seconds, 1),
        }
        origin = {"command": settings.command(), "seed": settings.seed, **spent}
        origin |= {f"validation_{name}": rates[name] for name in ("win_rate", self._metric)}
        content = replace(weights, origin=origin).to_bytes()
        write_atomically(folder / LAST_FILE, content)
        if rates[self._metric] >= self._best:
            write_atomically(folder / BEST_FILE, content)
            self._best = rates[self._metric]
        means = {name: round(fmean(numbers), 6) for name, numbers in self._statistics.items()}
        self._statistics.clear()
        progress.curve.append({**spent, **rates, **means})
        write_curve(folder, progress.curve)
        self.events.add(
            self.steps, {f"validation/{name}": rates[name] for name in ("win_rate", self._metric)}
        )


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
    jobs = count_jobs(jobs)
    settings, weights = learner.settings, learner.weights()
    described = {
        "method": settings.method,
        "rules": asdict(weights.rules),
        "settings": settings.stored(),
    }
    with (
        suppress(_OutOfTimeError),
        open_run(out, "train", described, resume=resume, upgrade=upgraded) as run,
    ):
        run.update(env_id=weights.env_id, steps=settings.steps)
        logger = RunLogger(run, learner, jobs, minutes)
        label = f"train {settings.method}, draw-{settings.draw}"
        with (
            closing(logger.events),
            progress_bar(label, settings.steps, done=logger.steps, show=progress) as logger.show,
        ):
            yield logger
