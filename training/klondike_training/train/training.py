"""The `Run` of our trainers, which validates on a schedule and keeps weights and checkpoints."""

import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from klondike_agents.specs import BEST_FILE
from klondike_env import deal_set
from klondike_env.checks import InputError
from klondike_env.envs.threads import Threads
from ..evaluation.metrics import BY_OBJECTIVE
from ..runs.curve_file import CLOCKS, Point
from ..runs.deal_lists import digest_deals
from ..runs.folder import RUN_FILE, HeldFolder, open_run, write_atomically
from ..runs.groups import joining_group
from ..runs.pools import keep_pool
from ..runs.progress import progress_bar
from ..tracking.run import Run, summary_of
from .architecture import Architecture
from .checkpoint import LAST_FILE, Progress, file_digests, point_of, resume_from, save_checkpoint
from .devices import one_torch_thread

_SECONDS_BETWEEN_CHECKPOINTS = 20


class _OutOfTimeError(Exception):
    pass


class Training(Run):
    """A training in progress. `steps` starts where its checkpoint left off.

    Attributes:
        threads: They cut a batch into the run's `shards`, so no result depends on their number.
    """

    _held: HeldFolder

    def __init__(
        self,
        out: str | PathLike[str],
        architecture: Architecture,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        *,
        resume: bool,
        jobs: int | None,
        minutes: float | None,
    ) -> None:
        if minutes is not None and not minutes > 0:
            raise InputError(f"minutes must be above 0, not {minutes}")
        self.architecture, self.model, self.optimizer = architecture, model, optimizer
        self.settings = settings = architecture.settings
        super().__init__(
            out,
            **asdict(settings.rules()),
            deals=settings.validation_deals,
            metric=BY_OBJECTIVE[settings.objective].name,
            resume=resume,
            jobs=jobs,
        )
        self.threads = Threads(self._jobs, settings.shards)
        self._saved = time.monotonic()
        self._deadline = self._saved + 60 * minutes if minutes else float("inf")
        self._show: Callable[[int, str], None] = lambda steps, note: None

    @contextmanager
    def running(self, progress: bool) -> Iterator[None]:
        """After `minutes` the block ends early, and the run stays unfinished."""
        settings = self.settings
        label = f"train {settings.method}, draw-{settings.draw}"
        with (
            suppress(_OutOfTimeError),
            self,
            one_torch_thread(),
            progress_bar(label, settings.steps, done=self.steps, show=progress) as self._show,
        ):
            yield

    @property
    def remaining(self) -> float:
        """The share of the run that is still to come."""
        return max(1 - self.steps / self.settings.steps, 0)

    def advance(self, steps: int, statistics: Mapping[str, float]) -> None:
        """Count steps that have been learned from. Ends the `running` block if time is up."""
        stage, clock = self._stage(), time.monotonic()
        self.log(self.steps + steps, **statistics)
        out_of_time = clock > self._deadline and self.remaining > 0
        is_due = self._stage() > stage or out_of_time
        if is_due or clock - self._saved > _SECONDS_BETWEEN_CHECKPOINTS:
            self._check_finite()
            if is_due:
                with torch.random.fork_rng([]):  # each of its threads may build a user's network
                    self.validate(self.architecture.player(self.model), self.steps)
            self._checkpoint()
        self._show(steps, self._metric.in_words(self.curve[-1]) if self.curve else "")
        if out_of_time:
            raise _OutOfTimeError

    def _stage(self) -> int:
        settings = self.settings
        return settings.count_validations() * min(self.steps, settings.steps) // settings.steps

    def _check_finite(self) -> None:
        if not all(each.isfinite().all() for each in self.model.parameters()):
            raise InputError(
                f"training diverged by step {self.steps:,}: some weights are not finite numbers. "
                f"{self._held.path} keeps what was saved before; try a lower learning_rate"
            )

    def _checkpoint(self) -> None:
        held, progress = self._held, Progress(self.steps, **self._spent(), curve=self.curve)
        save_checkpoint(held.path, self.model, self.optimizer, progress, held.info.get("id"))
        held.update(finished=False, checkpointed=True, steps=self.settings.steps)
        self._saved = time.monotonic()

    def _open(
        self, stack: ExitStack, folder: Any, described: dict[str, Any], resume: bool
    ) -> HeldFolder:
        settings, stored = self.settings, self.settings.stored()
        described = {"method": settings.method, "rules": described["rules"], "settings": stored}
        if pool := settings.pool():
            described["deal_digest"] = digest_deals(pool)  # which notices a file that was edited
            _warn_of_overlap(pool)
        fields = {
            "env_id": self.architecture.env_id,
            "steps": settings.steps,
            "checkpointed": False,
        }
        if not Path(folder, RUN_FILE).exists():  # later, the teacher's part may be over
            fields |= {"id": uuid.uuid4().hex, **file_digests(settings)}
        with joining_group(Path(folder), described | fields):
            held = stack.enter_context(
                open_run(folder, "train", described, resume=resume, **fields)
            )
        if pool:
            keep_pool(held.path, pool)
        return held

    def _restore(self, held: HeldFolder) -> None:
        progress, best = resume_from(held, self.settings, self.model, self.optimizer)
        self.steps, self.curve = progress.steps, progress.curve
        self._start_clocks(progress.seconds, progress.cpu_seconds)
        self.best = point_of(best) if best and self._metric.curve_name in point_of(best) else None

    def _keep(self, point: Point, is_best: bool) -> None:
        settings, held = self.settings, self._held
        origin = {"command": settings.command(), "seed": settings.seed, "run": held.info.get("id")}
        for name, number in summary_of(point).items():
            origin[name if name in CLOCKS else f"validation_{name}"] = number
        content = replace(self.architecture.weights(self.model), origin=origin).to_bytes()
        for name in (LAST_FILE, BEST_FILE) if is_best else (LAST_FILE,):
            write_atomically(held.path / name, content)


def _warn_of_overlap(pool: Sequence[int]) -> None:
    for name in ("validation", "test"):
        if count := sum(map(deal_set(name).__contains__, pool)):
            warnings.warn(
                f"{count:,} of the deals to train on are in {name}, so results on {name} will "
                "flatter this run; the set called train overlaps neither",
                stacklevel=2,
            )
