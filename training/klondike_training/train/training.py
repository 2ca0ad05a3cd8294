"""What both trainers do around their algorithm: the run's folder, validation and checkpoints."""

import math
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from klondike_agents.learned.players import player_of
from klondike_agents.specs import BEST_FILE
from klondike_env import deal_set
from klondike_env.checks import InputError, quoted
from klondike_env.envs.threads import Threads
from ..evaluation.metrics import BY_OBJECTIVE
from ..runs.curve_file import CLOCKS, Point
from ..runs.deal_lists import digest_deals
from ..runs.folder import RUN_FILE, HeldFolder, StrPath, open_run, write_atomically
from ..runs.groups import joining_group
from ..runs.pools import keep_pool
from ..runs.progress import progress_bar
from ..runs.workers import count_jobs
from ..tracking.tracker import Progress, Tracker, Validation, summary_of
from .architecture import Architecture
from .checkpoint import LAST_FILE, file_digests, point_of, resume_from, save_checkpoint
from .devices import device_of

_SECONDS_BETWEEN_CHECKPOINTS = 20


@dataclass(frozen=True)
class Controls:
    """The arguments of a trainer that say how it runs. They do not change what it learns."""

    resume: bool
    minutes: float | None
    jobs: int | None
    progress: bool
    on_validation: Callable[[Point], object] | None

    def __post_init__(self) -> None:
        count_jobs(self.jobs)
        if self.minutes is not None and not self.minutes > 0:
            raise InputError(f"minutes must be above 0, not {self.minutes}")
        if not (self.on_validation is None or callable(self.on_validation)):
            raise InputError(f"on_validation must be a function, not {quoted(self.on_validation)}")


@contextmanager
def open_training(
    out: StrPath,
    architecture: Architecture,
    model: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    controls: Controls,
) -> Iterator["Training"]:
    """Begin a run in the folder `out`, or restore `model` and `optimizer` from its checkpoint.

    The run is marked as finished only if the block ends with no steps remaining.
    """
    with suppress(_StoppedEarlyError), _held_folder(out, architecture, controls.resume) as folder:
        training = Training(folder, architecture, model, optimizer, controls)
        with closing(training):
            yield training
        if training.remaining:
            raise _StoppedEarlyError


class _StoppedEarlyError(Exception):
    """Leaves `open_run` in the way that keeps a run unfinished."""


class Training:
    """A run in progress. A trainer plays, learns and calls `advance` for as long as it `goes_on`.

    Attributes:
        clock: The clock of the learning curve, which a trainer pauses while it compiles.
        threads: Threads that cut each batch into the run's `shards`, so that no result depends on
            the number of threads.
    """

    def __init__(
        self,
        folder: HeldFolder,
        architecture: Architecture,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        controls: Controls,
    ) -> None:
        self.architecture, self.model, self.optimizer = architecture, model, optimizer
        self.settings = settings = architecture.settings
        self.jobs = jobs = count_jobs(controls.jobs)
        self.threads = Threads(jobs, settings.shards)
        self._folder, self._on_validation = folder, controls.on_validation
        self._saved_at, self._is_stopped = time.monotonic(), False
        self._deadline = self._saved_at + 60 * (controls.minutes or math.inf)
        metric = BY_OBJECTIVE[settings.objective]
        validation = Validation(settings.rules(), settings.validation_deals, metric, jobs)
        progress, best = self._restore(validation) if folder.resumed else (Progress(), None)
        self._tracker = Tracker(validation, folder, progress, best, self._save_weights)
        self.clock = self._tracker.clock
        self._exits = ExitStack()
        self._exits.callback(self._tracker.close)
        label = f"train {settings.method}, draw-{settings.draw}"
        bar = progress_bar(label, settings.steps, done=self.steps, show=controls.progress)
        self._advance_bar = self._exits.enter_context(bar)

    @property
    def steps(self) -> int:
        """The steps that have been learned from, including those before a resume."""
        return self._tracker.steps

    @property
    def remaining(self) -> float:
        """The share of the run's steps that is still to come."""
        return max(1 - self.steps / self.settings.steps, 0)

    @property
    def goes_on(self) -> bool:
        """Whether steps remain, and neither `minutes` nor `on_validation` has stopped the run."""
        return self.remaining > 0 and not self._is_stopped

    def advance(self, steps: int, statistics: Mapping[str, float]) -> None:
        """Count and log the steps of an update, then validate and write a checkpoint if due."""
        tracker, validations_due, now = self._tracker, self._validations_due(), time.monotonic()
        tracker.log(self.steps + steps, {name: float(x) for name, x in statistics.items()})
        self._is_stopped = now > self._deadline
        if self._validations_due() > validations_due or self._is_stopped:
            self._validate()
        elif now - self._saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
            self._check_finite()
            self._save_checkpoint()
        note = tracker.validation.metric.in_words(tracker.curve[-1]) if tracker.curve else ""
        self._advance_bar(steps, note)

    def close(self) -> None:
        self._exits.close()

    def _restore(self, validation: Validation) -> tuple[Progress, Point | None]:
        progress, weights = resume_from(self._folder, self.settings, self.model, self.optimizer)
        if weights is None:
            return progress, None
        best = point_of(weights)
        if validation.metric.curve_name not in best:  # an earlier release chose them by win rate
            player = player_of(weights, self.architecture.own_definition)
            best |= validation.score(validation.resolve(player))
        return progress, best

    def _validations_due(self) -> int:
        settings = self.settings
        return settings.count_validations() * min(self.steps, settings.steps) // settings.steps

    def _validate(self) -> None:
        self._check_finite()
        # Validation builds networks, and the hook is the user's code. Neither may use up the random
        # numbers of the training.
        with torch.random.fork_rng([]):
            point = self._tracker.validate(self.architecture.player(self.model), self.steps)
            self._save_checkpoint()  # before the hook, so that a hook which raises loses nothing
            answer = self._on_validation(dict(point)) if self._on_validation else None
        if isinstance(answer, bool | np.bool_) and not answer:
            self._is_stopped = True

    def _check_finite(self) -> None:
        if not all(each.isfinite().all() for each in self.model.parameters()):
            raise InputError(
                f"training diverged by step {self.steps:,}: some weights are not finite numbers. "
                f"{self._folder.path} keeps what was saved before; try a lower learning_rate"
            )

    def _save_checkpoint(self) -> None:
        folder, progress = self._folder, self._tracker.progress()
        save_checkpoint(folder.path, self.model, self.optimizer, progress, folder.info.get("id"))
        folder.update(finished=False, checkpointed=True, steps=self.settings.steps)
        self._saved_at = time.monotonic()

    def _save_weights(self, point: Point, is_best: bool) -> None:
        command = self.settings.command(device_of(self.model).type)
        origin = {
            "command": command,
            "seed": self.settings.seed,
            "run": self._folder.info.get("id"),
        }
        for name, number in summary_of(point).items():
            origin[name if name in CLOCKS else f"validation_{name}"] = number
        content = replace(self.architecture.weights(self.model), origin=origin).to_bytes()
        for name in (LAST_FILE, BEST_FILE) if is_best else (LAST_FILE,):
            write_atomically(self._folder.path / name, content)


@contextmanager
def _held_folder(out: StrPath, architecture: Architecture, resume: bool) -> Iterator[HeldFolder]:
    settings = architecture.settings
    # A resume must repeat what is `described`. The other fields are written when the run begins.
    described = {
        "method": settings.method,
        "rules": asdict(settings.rules()),
        "settings": settings.stored(),
    }
    if pool := settings.pool():
        described["deal_digest"] = digest_deals(pool)
        _warn_of_overlap(pool)
    fields = {"env_id": architecture.env_id, "steps": settings.steps, "checkpointed": False}
    if not Path(out, RUN_FILE).exists():
        fields |= {"id": uuid.uuid4().hex, **file_digests(settings)}
    with ExitStack() as stack:
        with joining_group(Path(out), described | fields):
            folder = stack.enter_context(open_run(out, "train", described, resume=resume, **fields))
        if pool:
            keep_pool(folder.path, pool)
        yield folder


def _warn_of_overlap(pool: Sequence[int]) -> None:
    for name in ("validation", "test"):
        if count := sum(map(deal_set(name).__contains__, pool)):
            warnings.warn(
                f"{count:,} of the deals to train on are in {name}, so results on {name} will "
                "overstate this run's strength; the set called train overlaps neither",
                stacklevel=2,
            )
