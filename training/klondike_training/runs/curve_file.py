"""`progress.csv`: a training run's learning curve, with a row for each validation."""

import csv
import io
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from klondike_training.runs.folder import write_atomically

CURVE_FILE = "progress.csv"
CLOCKS = ("steps", "seconds", "cpu_seconds")

Point: TypeAlias = dict[str, float]

_SPARE_FILE = "progress.new.csv"  # the curve, for as long as the usual file cannot be replaced


def curve_file(folder: Path) -> Path:
    """Where the latest curve is, or will be."""
    return folder / (_SPARE_FILE if (folder / _SPARE_FILE).is_file() else CURVE_FILE)


def write_curve(folder: Path, points: Sequence[Point]) -> None:
    """Windows does not replace a file that a spreadsheet has open, which must not end a run."""
    text = io.StringIO()
    columns = {name: None for point in points for name in point} or ["steps"]
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(points)
    content, usual, spare = text.getvalue().encode(), folder / CURVE_FILE, folder / _SPARE_FILE
    try:
        write_atomically(usual, content)
    except OSError as error:
        is_news = not spare.exists()
        write_atomically(spare, content)
        if is_news:
            message = "cannot replace %s (%s); until that works, the curve is in %s"
            logging.getLogger(__name__).warning(message, usual, error.strerror, spare)
    else:
        spare.unlink(missing_ok=True)


def read_curve(folder: Path) -> list[Point]:
    """Empty cells are left out. Before the first validation there are no points."""
    if not (file := curve_file(folder)).is_file():
        return []
    with file.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        rows = csv.DictReader(lines)
        try:
            return [_point(row) for row in rows if any(row.values())]
        except (KeyError, TypeError, ValueError, OverflowError, csv.Error):
            raise ValueError(
                f"{file}, line {rows.line_num}: expected commas between numbers, one for each "
                f"column, with {', '.join(CLOCKS)} and win_rate among them"
            ) from None


def _point(row: dict[str, str]) -> Point:
    point = {name: float(text) for name, text in row.items() if text != ""}
    if not (0 <= point["win_rate"] <= 1 and all(0 <= point[name] < 1e18 for name in CLOCKS)):
        raise ValueError
    return point | {"steps": int(point["steps"])}
