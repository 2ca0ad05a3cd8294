"""`progress.csv`: a training run's learning curve, with a row for each validation."""

import csv
import io
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from klondike_training.runs.folder import write_atomically

CURVE_FILE = "progress.csv"
CLOCKS = ("steps", "seconds", "cpu_seconds")

Point: TypeAlias = dict[str, float]

_NEEDED = dict.fromkeys(CLOCKS, 1e18) | {"win_rate": 1}  # with the most that each can be
_FIGURE = re.compile(r"nan|-?inf|\W*\d[\W\deE]*")  # a number, however a spreadsheet wrote it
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
    """As we or a spreadsheet saved it. Empty cells and columns of notes are left out."""
    if not (file := curve_file(folder)).is_file():
        return []
    lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines() or [""]
    reader = csv.DictReader(lines, delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True)
    try:
        rows = [(reader.line_num, row) for row in reader if any(row.values())]
    except csv.Error as error:
        raise ValueError(f"{file}, line {reader.line_num}: {error}") from None
    if rows and not _NEEDED.keys() <= {name.strip() for name in reader.fieldnames or ()}:
        raise ValueError(f"{file}, line 1: expected the columns {', '.join(_NEEDED)}")
    cells = (cell for _, row in rows for cell in row.items())
    numeric = {name for name, text in cells if _FIGURE.fullmatch(str(text))}
    return [_point(row, numeric, f"{file}, line {line}") for line, row in rows]


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _point(row: dict[str, str], numeric: set[str], place: str) -> Point:
    if None in row or None in row.values():
        raise ValueError(f"{place}: expected one cell for each column of the first line")
    cells = {name: text for name, text in row.items() if text and name in numeric}
    for name, text in cells.items():
        if not _is_number(text):
            raise ValueError(f"{place}: {name:.40} must be a plain number, not {text!r:.40}")
    point = {name.strip(): float(text) for name, text in cells.items()}
    for name, most in _NEEDED.items():
        if not 0 <= point.get(name, -1) <= most:
            raise ValueError(f"{place}: {name} must be a number from 0 to {most:g}")
    return point | {"steps": int(point["steps"])}
