"""`Run`, which gives a user's own training loop validation, a learning curve and logs."""

import json
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, SupportsFloat
from weakref import WeakValueDictionary

from klondike_env.checks import InputError, check_integer
from klondike_env.envs.options import STEP_LIMIT, Options
from klondike_env.rules import Rules
from ..evaluation.conditions import Conditions
from ..evaluation.metrics import choose_metric
from ..runs.curve_file import Point, read_curve
from ..runs.folder import HeldFolder, StrPath, open_run
from ..runs.workers import count_jobs
from .tracker import Progress, Tracker, Validation

_MOST_STEPS = 10**15
# The open runs that no `with` block will close, by folder. A resume takes such a run over, so that
# a notebook cell which was interrupted can be run again.
_left_open: "WeakValueDictionary[Path, Run]" = WeakValueDictionary()


class Run:
    """Validates the agents of your own training loop, and keeps its curve, logs and best agent.

    Use it in a `with` block, or call `close`, to mark the run as finished. Its files are up to date
    after each validation. It does not need PyTorch.

    Args:
        folder: A new or empty folder. Call it `NAME/SEED` to make the run one seed of a method.
            With None, nothing is written.
        draw, passes, worry_back, split_runs: The rules that validation plays by.
        planning, observation, repeats, illegal, max_episode_steps, patience: As in `evaluate`.
        deals: How many deals of the `validation` set each validation plays, once each.
        metric: What the best agent is chosen by: `"win_rate"`, `"score"` or `"vegas_score"`. The
            default is the win rate, or dollars where passes are limited.
        save: A function that saves the agent, called when a validation is the best so far. It gets
            a path that ends in `best`, and may add a suffix. What it writes is moved into `folder`.
        seed: The run's seed, for the record.
        settings: A dict of hyperparameters that JSON can hold. They are recorded in `run.json`, and
            shown in TensorBoard's hyperparameter view.
        resume: Whether to continue the run in `folder`, which must have the same arguments.
        jobs: How many threads validate. The default is one for each core.

    Example:
        >>> with Run(None, draw=1, deals=10) as run:
        ...     run.log(1000, loss=0.5)
        ...     point = run.validate("expert", 1000)
        >>> point["steps"], point["loss"]
        (1000, 0.5)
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
        validation = Validation(
            rules,
            check_integer("deals", deals, 1, 100_000),
            choose_metric(metric, rules),
            count_jobs(jobs),
            bool(Options(rules, planning, observation=observation).planning),
            observation,
            Conditions(repeats, illegal, max_episode_steps, patience),
        )
        if folder is None and (save or resume):
            raise InputError("save and resume need a folder")
        if not (save is None or callable(save)):
            raise InputError(f"save must be a function of a path, not {save!r:.60}")
        described = _described(validation, _recorded(settings, seed, validation.deals))
        self.folder = None if folder is None else Path(folder).absolute()
        self._is_closed = False
        with ExitStack() as stack:
            held, progress, best = None, Progress(), None
            if folder is not None:
                if resume and (earlier := _left_open.get(Path(folder).absolute())):
                    earlier.close(finished=False)
                held = stack.enter_context(open_run(folder, "train", described, resume=resume))
                progress, best = _progress_in(held), held.info.get("best")
                held.path = held.path.absolute()  # the loop may change its working folder
            tracker = Tracker(validation, held, progress, best, _saver(self.folder, save))
            self._tracker = stack.enter_context(closing(tracker))
            self._exits = stack.pop_all()
        if self.folder:
            _left_open[self.folder] = self

    @property
    def curve(self) -> list[Point]:
        """A dict for each validation, with the columns of `progress.csv`."""
        return self._tracker.curve

    @property
    def best(self) -> Point | None:
        """The best point of the curve, or None before the first validation."""
        return self._tracker.best

    @property
    def steps(self) -> int:
        """The highest step that has been logged or validated. A resumed loop starts from it."""
        return self._tracker.steps

    def log(self, steps: int, **scalars: SupportsFloat) -> None:
        """Record numbers for TensorBoard. The curve gets their means between validations.

        Args:
            steps: How many steps the loop has trained for.
            scalars: Single numbers by name, as in `loss=0.5`.
        """
        steps = self._checked(steps)
        self._tracker.log(steps, {name: _number(name, value) for name, value in scalars.items()})

    def validate(self, agent: Any, steps: int) -> Point:
        """Play the validation deals, add the result to the curve, and save the agent if it is best.

        Args:
            agent: Any one agent that `evaluate` takes.
            steps: How many steps the agent has trained for.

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
        return self._tracker.validate(agent, steps)

    def rewind(self, steps: int) -> None:
        """Forget the curve after `steps`, to go on from an earlier checkpoint. `best` is kept."""
        self._tracker.rewind(self._checked(steps))

    def close(self, *, finished: bool = True) -> None:
        """Release the folder. Reports mark the figures of a run that has not `finished`."""
        if finished:
            self.__exit__(None, None, None)
        else:
            self.__exit__(InterruptedError, InterruptedError(), None)

    def __enter__(self) -> Self:
        if self.folder:
            _left_open.pop(self.folder, None)
        return self

    def __exit__(self, *failure: Any) -> None:
        """Close the run. After an exception it stays unfinished."""
        self._is_closed = True
        self._exits.__exit__(*failure)

    def _checked(self, steps: int) -> int:
        if self._is_closed:
            raise InputError("the run is closed; open it again with resume=True")
        return check_integer("steps", steps, 0, _MOST_STEPS)


def _described(validation: Validation, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of `run.json` that a resume must repeat."""
    return {
        "method": "own",
        "rules": asdict(validation.rules),
        "planning": validation.planning,
        "observation": validation.observation,
        **validation.conditions.keywords(),
        "metric": validation.metric.name,
        "settings": settings,
    }


def _progress_in(folder: HeldFolder) -> Progress:
    """Return where a run left off: at its last validation, or at the start."""
    if not (curve := read_curve(folder.path)):
        return Progress()
    return Progress(int(curve[-1]["steps"]), curve[-1]["seconds"], curve[-1]["cpu_seconds"], curve)


def _recorded(settings: Mapping[str, Any] | None, seed: int | None, deals: int) -> dict[str, Any]:
    """Return the `settings` field of `run.json`."""
    try:
        recorded: dict[str, Any] = json.loads(json.dumps(dict(settings or {}), default=_plain))
    except (TypeError, ValueError) as error:
        raise InputError(f"settings must be a dict that JSON can hold: {error}") from None
    if seed is not None:
        recorded["seed"] = check_integer("seed", seed, 0, 2**64 - 1)
    return recorded | {"validation_deals": deals}


def _plain(value: Any) -> Any:
    """Convert a NumPy value or a path for JSON. Most collections of settings contain some."""
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


def _number(name: str, value: Any) -> float:
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{name} must be a single number, not {value!r:.60}") from None


def _save_into(folder: Path, save: Callable[[Path], object]) -> None:
    """Let `save` write to a temporary folder first, so that a failure keeps the previous best."""
    with TemporaryDirectory(prefix=".draft", dir=folder) as draft:
        save(Path(draft, "best"))
        for saved in list(Path(draft).iterdir()):
            if (previous := folder / saved.name).is_dir():
                shutil.move(previous, Path(draft, f".previous-{saved.name}"))
            saved.replace(previous)


def _saver(
    folder: Path | None, save: Callable[[Path], object] | None
) -> Callable[[Point, bool], None]:
    def save_if_best(point: Point, is_best: bool) -> None:
        if is_best and folder and save:
            _save_into(folder, save)

    return save_if_best
