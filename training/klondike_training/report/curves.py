"""The learning curves of training runs, read without torch."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from klondike_env.rules import Rules
from klondike_training.runs.folder import CURVE_FILE, RUN_FILE, read_run

CLOCKS = {"steps": "training steps", "seconds": "seconds", "cpu_seconds": "CPU seconds"}

_COLUMNS = (*CLOCKS, "win_rate", "low", "high")


@dataclass(frozen=True)
class Curve:
    """`points` has a row for each validation so far: the clocks, `win_rate`, `low` and `high`."""

    name: str
    method: str
    rules: Rules
    seed: int
    validation_deals: int
    finished: bool
    points: pd.DataFrame


def read_curve(folder: Path, name: str) -> Curve:
    info = read_run(folder, "train")
    try:
        method, rules, settings = str(info["method"]), Rules(**info["rules"]), info["settings"]
        seed, deals = int(settings["seed"]), int(settings["validation_deals"])
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{folder / RUN_FILE} lacks the settings of a training run") from None
    points = pd.DataFrame(_read_points(folder / CURVE_FILE), columns=_COLUMNS, dtype=float)
    return Curve(name, method, rules, seed, deals, bool(info.get("finished")), points)


def _read_points(file: Path) -> list[list[float]]:
    if not file.exists():  # before the first validation
        return []
    with file.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        rows = csv.DictReader(lines)
        try:
            return [[_number(row[name]) for name in _COLUMNS] for row in rows]
        except (KeyError, TypeError, ValueError, csv.Error):
            raise ValueError(
                f"{file}, line {rows.line_num}: expected numbers for {', '.join(_COLUMNS)}"
            ) from None


def _number(text: str) -> float:
    if not 0 <= (number := float(text)) < math.inf:
        raise ValueError(text)
    return number
