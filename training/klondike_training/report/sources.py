"""Finds the evaluations and training runs in the folders and objects that a user names."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from klondike_env.checks import InputError
from ..evaluation.results import Results, load_results
from ..runs.folder import RUN_FILE, StrPath, read_run
from .comparison import Comparison, compare
from .curves import Curve, curve_of_run, curves_of_frame

# Results, a run's folder, a folder with runs inside, or a list of these.
RunsLike: TypeAlias = Results | StrPath | Iterable[Any]

_HOLDERS = ("demo", "benchmark")  # the commands whose folders only hold other runs
_UNREADABLE = "?"  # stands for the command of a run whose run.json cannot be read
_DEEPEST = 3  # how many folders down a run is looked for


class Sources:
    """The runs that a report or a plot was given. A run that is named twice counts once.

    Reading a damaged run raises `InputError`. With `lenient`, the run is skipped instead. `jobs`
    is passed to `load_results`.

    Attributes:
        skipped: For each folder that is left out, the reason. Runs that turn out to be empty are
            added by `comparisons` and `curves`.
        damaged: The skipped folders that could not be read.
        frames: The DataFrames of learning curves.
    """

    def __init__(
        self, runs: Iterable[RunsLike], lenient: bool = False, jobs: int | None = None
    ) -> None:
        self.damaged: list[Path] = []
        self._lenient, self._jobs = lenient, jobs
        self.skipped: dict[Path, str] = {}
        self.frames: list[pd.DataFrame] = []
        # A report passes its own comparisons and curves to the plots, so nothing is read twice.
        self._comparisons: list[Comparison] = []
        self._curves: list[Curve] = []
        self._evaluations: dict[object, Results | Path] = {}
        self._trainings: dict[Path, Path] = {}
        self._add(list(runs))

    def comparisons(self, metric: str | None = None) -> list[Comparison]:
        """Load the evaluations, and group the ones that can be compared."""
        loaded = []
        for run in self._evaluations.values():
            with self._reading(run if isinstance(run, Path) else Path()):
                loaded.append(
                    run if isinstance(run, Results) else load_results(run, jobs=self._jobs)
                )
        for results in loaded:
            if results.folder and not any(len(results.played(a).games) for a in results.agents):
                self.skipped[results.folder] = "no agent has finished its first deal yet"
        return self._comparisons + compare(loaded, metric)

    def curves(self) -> list[Curve]:
        """Load the learning curves. Each has its folder's name, or its path if names collide."""
        curves = self._curves + [curve for frame in self.frames for curve in curves_of_frame(frame)]
        uses = Counter(group.name for group in set(map(_group_of, self._trainings)))
        for whole_path, folder in self._trainings.items():
            is_plain = uses[_group_of(whole_path).name] == 1
            with self._reading(folder):
                name = run_name(whole_path) if is_plain else str(folder)
                curves.append(curve_of_run(folder, name))
                if curves[-1].points.empty:
                    self.skipped[folder] = "it has not been validated yet"
        return [curve for curve in curves if len(curve.points)]

    @contextmanager
    def _reading(self, folder: Path) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            if not self._lenient:
                raise
            self.damaged.append(folder)
            self.skipped[folder] = f"it is damaged: {error}".replace(f"{folder}{os.sep}", "")

    def _add(self, run: RunsLike) -> None:
        if isinstance(run, Results):
            self._evaluations.setdefault(run.folder.resolve() if run.folder else run, run)
        elif isinstance(run, Comparison):
            self._comparisons.append(run)
        elif isinstance(run, Curve):
            self._curves.append(run)
        elif isinstance(run, pd.DataFrame):
            self.frames.append(run)
        elif isinstance(run, str | os.PathLike):
            self._add_folder(Path(run))
        elif isinstance(run, list | tuple):
            for each in run:
                self._add(each)
        else:
            raise InputError(f"expected a run's folder or Results, not {type(run).__name__}")

    def _add_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(
                f"{folder} is not a folder; name a run's folder, or one with runs inside"
            )
        found = dict(_walk(folder, _DEEPEST))
        if not any(found.values()):
            raise InputError(f"there are no runs in {folder}: no {RUN_FILE} is in it or below it")
        for inner, command in found.items():
            if command == "evaluate":
                self._evaluations.setdefault(inner.resolve(), inner)
            elif command == "train":
                self._trainings.setdefault(inner.resolve(), inner)
            elif command == _UNREADABLE:
                with self._reading(inner):
                    read_run(inner)
            elif command:
                self.skipped[inner] = f"it is from `klondike {command}`, which has no report"
            else:
                self.skipped[inner] = f"no {RUN_FILE} was found in it, down to {_DEEPEST} levels"


def _group_of(folder: Path) -> Path:
    return folder.parent if folder.name.isdecimal() else folder


def run_name(folder: Path) -> str:
    """Return the name of a run's folder, or `NAME/SEED` if the folder is a seed's."""
    return f"{folder.parent.name}/{folder.name}" if folder.name.isdecimal() else folder.name


def _walk(folder: Path, depth: int) -> Iterator[tuple[Path, str | None]]:
    """Yield each run with its command, and each outermost folder without a run with None."""
    if (folder / RUN_FILE).is_file():
        command = _UNREADABLE
        with suppress(InputError, OSError):
            command = read_run(folder)["command"]
        if command not in _HOLDERS:
            yield folder, command
            return
    inside = sorted(folder.iterdir()) if depth else []
    folders = (inner for inner in inside if inner.is_dir() and not inner.name.startswith("."))
    found = [each for inner in folders for each in _walk(inner, depth - 1)]
    yield from found if any(command for _, command in found) else [(folder, None)]
