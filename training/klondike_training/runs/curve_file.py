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

_NEEDED = dict.fromkeys(CLOCKS, 1e18) | dict.fromkeys(
    ("win_rate", "low", "high"), 1
)  # with their most
_SPARE_FILE = "progress.new.csv"  # the curve, for as long as the usual file cannot be replaced
_FORMULA = r"(?=\s*[=+\-@])"


def as_cell(text: str) -> str:
    """A user's text, after an apostrophe if a spreadsheet would compute it."""
    return re.sub(f"^{_FORMULA}", "'", text)


def curve_file(folder: Path) -> Path:
    """Where the latest curve is, or will be."""
    return folder / (_SPARE_FILE if (folder / _SPARE_FILE).is_file() else CURVE_FILE)


def write_curve(folder: Path, points: Sequence[Point]) -> None:
    """Windows does not replace a file that a spreadsheet has open, which must not end a run."""
    cells = pd.DataFrame([{as_cell(name): str(x) for name, x in each.items()} for each in points])
    text = cells.to_csv(index=False, lineterminator="\n")
    usual, spare = folder / CURVE_FILE, folder / _SPARE_FILE
    try:
        write_atomically(usual, text.encode())
    except OSError as error:
        is_news = not spare.exists()
        write_atomically(spare, text.encode())
        if is_news:
            message = "cannot replace %s (%s); until that works, the curve is in %s"
            logging.getLogger(__name__).warning(message, usual, error.strerror, spare)
    else:
        spare.unlink(missing_ok=True)


def read_curve(folder: Path) -> list[Point]:
    """As we or a spreadsheet saved it. Empty cells and columns of notes are left out."""
    if not (file := curve_file(folder)).is_file():
        return []
    try:
        cells = pd.read_csv(
            file,
            sep=None,
            engine="python",
            dtype=str,
            keep_default_na=False,
            na_values="",
            encoding="utf-8-sig",
            encoding_errors="replace",
        )
    except (ValueError, csv.Error) as error:
        raise InputError(f"{file} is not a table: {error}") from None
    names = (re.sub(f"^'{_FORMULA}", "", name.strip()) for name in cells)
    cells = cells.dropna(how="all")
    cells.columns = [name.lower() if name.lower() in _NEEDED else name for name in names]
    if not _NEEDED.keys() <= set(cells):
        raise InputError(f"{file}, line 1: expected the columns {', '.join(_NEEDED)}")
    figures = [
        name for name in cells if cells[name].str.fullmatch(r"-?inf|nan|\W*\d[\W\deE]*").any()
    ]
    return [_point(row, f"{file}, line {n + 2}") for n, row in cells[figures].iterrows()]


def _point(row: pd.Series, place: str) -> Point:
    point = {}
    for name, text in row.dropna().items():
        try:
            point[name] = float(text)
        except ValueError:
            raise InputError(
                f"{place}: {name:.40} must be a plain number, not {text!r:.40}"
            ) from None
    for name, most in _NEEDED.items():
        if not 0 <= point.get(name, -1) <= most:
            raise InputError(f"{place}: {name} must be a number from 0 to {most:g}")
    return point | {"steps": int(point["steps"])}
