"""From what users name, to the evaluations and training runs that it holds."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from klondike_training.evaluation.results import Results, load_results
from klondike_training.report.comparison import Comparison, compare
from klondike_training.report.curves import Curve, read_curve
from klondike_training.runs.folder import RUN_FILE, StrPath, read_run

# Results, a run's folder, a folder with runs inside, or a list of these.
RunsLike: TypeAlias = Results | StrPath | Iterable[Any]

_DEEPEST = 3  # how many folders down a run is looked for


def comparisons_in(runs: Iterable[RunsLike], metric: str | None = None) -> list[Comparison]:
    found = _find(runs, "evaluate")
    loaded = (run if isinstance(run, Results) else load_results(run) for run in found)
    return compare(loaded, metric)


def curves_in(runs: Iterable[RunsLike]) -> list[Curve]:
    """Each is named after its folder, or by its whole path if that is not enough."""
    folders = [run for run in _find(runs, "train") if isinstance(run, Path)]
    names = [folder.resolve().name for folder in folders]
    uses = Counter(names)
    curves = [
        read_curve(folder, name if uses[name] == 1 else str(folder))
        for folder, name in zip(folders, names, strict=True)
    ]
    return [curve for curve in curves if len(curve.points)]


def _find(runs: Iterable[RunsLike], command: str) -> list[Results | Path]:
    """A run that is named twice counts once."""
    found: dict[object, Results | Path] = {}
    for run in _flatten(runs):
        if isinstance(run, Path):
            if read_run(run)["command"] == command:
                found.setdefault(run.resolve(), run)
        elif command == "evaluate":
            found.setdefault(run.folder.resolve() if run.folder else run, run)
    return list(found.values())


def _flatten(runs: Iterable[RunsLike]) -> Iterator[Results | Path]:
    for run in runs:
        if isinstance(run, Results):
            yield run
        elif isinstance(run, str | os.PathLike):
            yield from _run_folders(Path(run))
        elif isinstance(run, list | tuple):
            yield from _flatten(run)
        else:
            raise ValueError(f"expected a run's folder or Results, not {type(run).__name__}")


def _run_folders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder; name a run's folder, or one with runs inside")
    if not (folders := list(_walk(folder, _DEEPEST))):
        raise ValueError(f"there are no runs in {folder}: no {RUN_FILE} is in it or below it")
    return folders


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    if (folder / RUN_FILE).is_file() and read_run(folder)["command"] != "demo":
        yield folder
    elif depth:
        for inner in sorted(folder.iterdir()):
            if inner.is_dir() and not inner.name.startswith("."):
                yield from _walk(inner, depth - 1)
