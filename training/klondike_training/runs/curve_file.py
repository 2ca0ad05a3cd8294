"""`progress.csv`: a training run's learning curve, with a row for each validation."""

import csv
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from klondike_env.checks import InputError
from .folder import write_atomically

CURVE_FILE = "progress.csv"
CLOCKS = ("steps", "seconds", "cpu_seconds")

Point: TypeAlias = dict[str, float]

# The columns that every curve has, each with its highest value.
_HIGHEST = dict.fromkeys(CLOCKS, 1e18) | dict.fromkeys(("win_rate", "low", "high"), 1)
_SPARE_FILE = "progress.new.csv"  # holds the curve while the usual file cannot be replaced
_FORMULA = r"(?=\s*[=+\-@])"  # the start of a cell that a spreadsheet would compute
# A number that a spreadsheet has formatted, such as 0,25 or 25% or -$39.50. Other text is a note.
_FORMATTED_NUMBER = re.compile(r"[^\w\ufffd]*\d[\W\deE]*")


def as_cell(text: str) -> str:
    """Return a user's text as a CSV cell, after an apostrophe if it looks like a formula."""
    return re.sub(f"^{_FORMULA}", "'", text)


def curve_file(folder: Path) -> Path:
    """Return the file that holds a run's latest curve, whether or not it exists yet."""
    return folder / (_SPARE_FILE if (folder / _SPARE_FILE).is_file() else CURVE_FILE)


def write_curve(folder: Path, points: Sequence[Point]) -> None:
    """Replace a run's curve, or write it to a spare file if the usual one cannot be replaced.

    Windows does not replace a file that a spreadsheet has open, and that must not end a run.
    """
    cells = pd.DataFrame([{as_cell(name): str(x) for name, x in each.items()} for each in points])
    text = cells.to_csv(index=False, lineterminator="\n")
    usual, spare = folder / CURVE_FILE, folder / _SPARE_FILE
    try:
        write_atomically(usual, text.encode())
    except OSError as error:
        is_first_failure = not spare.exists()
        write_atomically(spare, text.encode())
        if is_first_failure:
            message = "cannot replace %s (%s); until that works, the curve is in %s"
            logging.getLogger(__name__).warning(message, usual, error.strerror, spare)
    else:
        spare.unlink(missing_ok=True)


def read_curve(folder: Path) -> list[Point]:
    """Return a run's curve in the order of its validations. A missing or empty file has no points.

    The file may have been saved by a spreadsheet, which can separate the cells with semicolons or
    tabs. Empty cells and notes in words are left out.
    """
    file = curve_file(folder)
    text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    lines = text.splitlines(keepends=True)
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(f"{file} is not a table: {error}") from None
    if not rows:
        return []
    _, header = rows.pop(0)
    names = [re.sub(f"^'{_FORMULA}", "", name.strip()) for name in header]
    names = [name.lower() if name.lower() in _HIGHEST else name for name in names]
    if not _HIGHEST.keys() <= set(names):
        raise InputError(f"{file}, line 1: expected the columns {', '.join(_HIGHEST)}")
    points = [_point(names, row, f"{file}, line {line}") for line, row in rows]
    return sorted(points, key=lambda point: (point["steps"], point["seconds"]))


def _point(names: Sequence[str], cells: Sequence[str], place: str) -> Point:
    if "".join(cells[len(names) :]).strip():
        raise InputError(f"{place}: the row has more cells than the header has names")
    point = {}
    for name, text in zip(names, cells, strict=False):
        try:
            point[name] = float(text)
        except ValueError:
            if _FORMATTED_NUMBER.fullmatch(text):
                message = f"{place}: {name:.40} must be a plain number, not {text!r:.40}"
                raise InputError(message) from None
    for name, highest in _HIGHEST.items():
        if not 0 <= point.get(name, -1) <= highest:
            raise InputError(f"{place}: {name} must be a number from 0 to {highest:g}")
    return point | {"steps": int(point["steps"])}
