"""`Run`: what any training loop does around its learning. It needs no torch."""

import json
import logging
import math
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self, SupportsFloat
from weakref import WeakValueDictionary

from klondike_env.checks import InputError, check_integer
from klondike_env.envs.options import STEP_LIMIT, Options
from klondike_env.rules import Rules
from ..evaluation.agent_specs import resolve_agent
from ..evaluation.conditions import Conditions
from ..evaluation.metrics import METRICS, WIN_RATE, choose_metric
from ..evaluation.run import evaluate
from ..runs.curve_file import CLOCKS, Point, read_curve, write_curve
from ..runs.folder import HeldFolder, StrPath, open_run
from ..runs.workers import count_jobs

if TYPE_CHECKING:
    from .events import EventLog

_MOST_STEPS = 10**15
_OWN_COLUMNS = {*CLOCKS, *(name for metric in METRICS.values() for name in metric.curve_columns)}
# By folder, those that no `with` block will close, and that a resume may therefore take over.
_left_open: "WeakValueDictionary[Path, Run]" = WeakValueDictionary()


class Run:
    """The folder of a training run: its validations, its learning curve and its best agent.

    Use it in a `with` block, or call `close`, to mark the run finished. The files are up to date
    after each validation.

    Args:
        folder: A new or empty folder. Call it `NAME/SEED` to make it a seed of a method. With
            None, nothing is written.
        draw, passes, worry_back, split_runs: The rules that validation plays by.
        planning, observation, repeats, illegal, max_episode_steps, patience: As in `evaluate`.
        deals: How many deals of `validation` it plays, once each.
        metric: What the best agent is chosen by: `"win_rate"`, `"score"` or `"vegas_score"`. The
            default is the win rate, or dollars where passes are limited.
        save: Saves the agent when a validation is the best so far. It is given a path that ends
            in `best`, and may add a suffix. What it wrote is then moved into `folder`.
        seed, settings: For the record. `settings` is a dict of what JSON can hold.
        resume: Whether to continue the run in `folder`, which must have the same arguments.
        jobs: How many threads validate; by default one for each core.

    Attributes:
        curve: A dict for each validation, as in `progress.csv`.
        best: The best of them, or None before the first.
        steps: The most steps that were logged or validated.
    """

    def __init__(
        self,
        folder: StrPath | None,
        *,
        draw: int = 3,
        passes: int | None = None,
        worry_back: bool = True,
        split_runs: bool = True,
        planning: bool = False,
        observation: str = "features",
        repeats: str = "mask",
        illegal: str = "raise",
        max_episode_steps: int = STEP_LIMIT,
        patience: int | None = None,
        deals: int = 1000,
        metric: str | None = None,
        save: Callable[[Path], object] | None = None,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
        resume: bool = False,
        jobs: int | None = None,
    ) -> None:
        rules = Rules(draw, passes, worry_back, split_runs)
        planning = bool(Options(rules, planning, observation=observation).planning)
        conditions = Conditions(repeats, illegal, max_episode_steps, patience).keywords()
        table = {"observation": observation, **conditions}
        if folder is None and (save or resume):
            raise InputError("save and resume need a folder")
        if not (save is None or callable(save)):
            raise InputError(f"save must be a function of a path, not {save!r:.60}")
        self.folder = None if folder is None else Path(folder).absolute()
        self.curve: list[Point] = []
        self.best: Point | None = None
        self.steps = 0
        self._metric, self._save = choose_metric(metric, rules), save
        deals = check_integer("deals", deals, 1, 100_000)
        self._rules, self._planning = rules, planning
        self._table = {**asdict(rules), **table, "deals": f"validation:{deals}"}
        self._jobs = count_jobs(jobs)
        self._scalars: dict[str, list[float]] = defaultdict(list)  # since the last validation
        self._held: HeldFolder | None = None
        self._events: EventLog | None = None
        self._is_closed = False
        self._start_clocks(0, 0)
        described = {
            "method": "own",
            "rules": asdict(rules),
            "planning": planning,
            **table,
            "metric": self._metric.name,
            "settings": _recorded(settings, seed, deals),
        }
        self._exits = ExitStack() if folder is None else self._hold(folder, described, resume)

    def log(self, steps: int, **scalars: SupportsFloat) -> None:
        """Record numbers for TensorBoard. The curve gets their means between validations."""
        steps = self._checked(steps)
        numbers = {name: _number(name, value) for name, value in scalars.items()}
        self.steps = max(self.steps, steps)
        for name, number in numbers.items():
            self._scalars[f"train_{name}" if name in _OWN_COLUMNS else name].append(number)
        self._add_events(steps, "train", numbers)

    def validate(self, agent: Any, steps: int) -> Point:
        """Play the validation deals with any agent that `evaluate` takes.

        Returns:
            The new point of the curve: `steps`, `seconds`, `cpu_seconds`, `win_rate`, its interval
            `low` to `high`, any other metric with its interval, and the means of what was logged.
        """
        steps = self._checked(steps)
        if self.curve and steps < self.curve[-1]["steps"]:
            raise InputError(
                f"the run was validated at {self.curve[-1]['steps']:,} steps, so {steps:,} would "
                f"mix two curves; to go back to a checkpoint, call rewind({steps}) first"
            )
        spent = {name: round(seconds, 1) for name, seconds in self._spent().items()}
        scores = self._play(agent)
        means = {name: round(sum(each) / len(each), 6) for name, each in self._scalars.items()}
        point = {"steps": steps, **spent, **scores, **means}
        self.curve.append(point)
        self._scalars.clear()
        self.steps = max(self.steps, steps)
        self._store(point)
        return point

    def rewind(self, steps: int) -> None:
        """Forget the curve after `steps`, to go on from an earlier checkpoint. `best` stays."""
        self.steps = self._checked(steps)
        self.curve[:] = [point for point in self.curve if point["steps"] <= steps]
        self._scalars.clear()
        if self._events:
            self._events.restart(steps)

    def close(self, *, finished: bool = True) -> None:
        """Let go of the folder. Figures of a run that is not `finished` are marked so."""
        self.__exit__(*((None,) * 3 if finished else (InterruptedError, InterruptedError(), None)))

    def __enter__(self) -> Self:
        if self.folder:
            _left_open.pop(self.folder, None)
        return self

    def __exit__(self, *failure: Any) -> None:
        """After an exception the run stays unfinished."""
        self._is_closed = True
        self._exits.__exit__(*failure)

    def _hold(self, folder: StrPath, described: dict[str, Any], resume: bool) -> ExitStack:
        """Begin or resume the run. Closing what is returned lets go of the folder."""
        if resume and (earlier := _left_open.get(Path(folder).absolute())):
            earlier.close(finished=False)
        with ExitStack() as stack:
            self._held = self._open(stack, folder, described, resume)
            if self._held.resumed:
                self._restore(self._held)
            if events := _open_events(self._held.path, self.steps):
                self._events = stack.enter_context(closing(events))
            _left_open[Path(folder).absolute()] = self
            return stack.pop_all()

    def _open(
        self, stack: ExitStack, folder: StrPath, described: dict[str, Any], resume: bool
    ) -> HeldFolder:
        return stack.enter_context(open_run(folder, "train", described, resume=resume))

    def _restore(self, held: HeldFolder) -> None:
        self.curve, self.best = read_curve(held.path), held.info.get("best")
        if self.curve:
            self.steps = int(self.curve[-1]["steps"])
            self._start_clocks(self.curve[-1]["seconds"], self.curve[-1]["cpu_seconds"])

    def _start_clocks(self, seconds: float, cpu_seconds: float) -> None:
        self._started = time.monotonic() - seconds, time.process_time() - cpu_seconds

    def _spent(self) -> dict[str, float]:
        clock, cpu_clock = self._started
        return {"seconds": time.monotonic() - clock, "cpu_seconds": time.process_time() - cpu_clock}

    def _checked(self, steps: int) -> int:
        if self._is_closed:
            raise InputError("the run is closed; open it again with resume=True")
        return check_integer("steps", steps, 0, _MOST_STEPS)

    def _play(self, agent: Any) -> Point:
        spec = resolve_agent(agent, self._rules, self._planning)
        if self._held:  # it may take another than the run's default
            self._held.info["agent_observation"] = spec.observation(self._table["observation"])
        games = evaluate({"the agent": spec.agent}, jobs=self._jobs, **self._table).outcomes
        point: Point = {}
        for metric in (WIN_RATE, self._metric):
            estimate = (round(number, 6) for number in metric.estimate(games[metric.column]))
            point.update(zip(metric.curve_columns, estimate, strict=True))
        return point

    def _store(self, point: Point) -> None:
        """A finished run is marked unfinished only here, so a resume that fails leaves it as is."""
        name = self._metric.curve_name
        is_best = self.best is None or point[name] >= self.best[name]  # of equals, the later
        self._keep(point, is_best)
        if is_best:
            self.best = point
        if self._held and self.folder:
            self._held.update(finished=False, best=summary_of(self.best or point))
            write_curve(self.folder, self.curve)
        scores = {each: point[each] for each in (WIN_RATE.curve_name, name)}
        self._add_events(int(point["steps"]), "validation", scores)
        if self._events:
            self._events.flush()

    def _keep(self, point: Point, is_best: bool) -> None:
        """Save the agent that has just been validated."""
        if is_best and self._save and self.folder:
            _save_into(self.folder, self._save)

    def _add_events(self, steps: int, group: str, scalars: Mapping[str, float]) -> None:
        if self._events:
            self._events.add(steps, {f"{group}/{name}": value for name, value in scalars.items()})


def summary_of(point: Point) -> Point:
    """Without what was logged, and without NaN, which JSON lacks."""
    return {name: x for name, x in point.items() if name in _OWN_COLUMNS and not math.isnan(x)}


def _recorded(settings: Mapping[str, Any] | None, seed: int | None, deals: int) -> dict[str, Any]:
    try:
        recorded: dict[str, Any] = json.loads(json.dumps(dict(settings or {}), default=_plain))
    except (TypeError, ValueError) as error:
        raise InputError(f"settings must be a dict that JSON can hold: {error}") from None
    if seed is not None:
        recorded["seed"] = check_integer("seed", seed, 0, 2**64 - 1)
    return recorded | {"validation_deals": deals}


def _plain(value: Any) -> Any:
    """NumPy's values and paths, which most lists of settings have."""
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


def _number(name: str, value: Any) -> float:
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{name} must be a single number, not {value!r:.60}") from None


def _save_into(folder: Path, save: Callable[[Path], object]) -> None:
    """By way of a draft, so that a `save` that fails leaves the previous best whole."""
    with TemporaryDirectory(prefix=".draft", dir=folder) as draft:
        save(Path(draft, "best"))
        for saved in list(Path(draft).iterdir()):
            if (previous := folder / saved.name).is_dir():
                shutil.move(previous, Path(draft, f".previous-{saved.name}"))
            saved.replace(previous)


def _open_events(folder: Path, first_step: int) -> "EventLog | None":
    try:
        from .events import EventLog
    except ModuleNotFoundError as error:
        message = "%s is not installed, so %s gets no TensorBoard log"
        logging.getLogger(__name__).warning(message, error.name, folder)
        return None
    return EventLog(folder, first_step)
