"""Learning curves, from training runs or from DataFrames, and the methods that they form."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from klondike_env.checks import InputError
from klondike_env.encoders.registry import sees_every_card
from klondike_env.rules import Rules
from ..evaluation.conditions import Conditions
from ..evaluation.methods import SEES_EVERY_CARD, group_labels, method_of
from ..evaluation.metrics import DOLLARS, SCORE, WIN_RATE, Metric
from ..evaluation.statistics import Estimate
from ..runs.curve_file import CLOCKS, read_curve
from ..runs.folder import RUN_FILE, read_run

CLOCK_TITLES = dict(zip(CLOCKS, ("training steps", "seconds", "CPU seconds"), strict=True))


@dataclass(frozen=True)
class Curve:
    """`points` has a row for each validation: the clocks, `value`, `low` and `high`.

    The curve of a DataFrame has no rules and no `info`, and may lack clocks and intervals.
    """

    name: str
    metric: Metric
    points: pd.DataFrame
    rules: Rules | None = None
    info: dict[str, Any] = field(default_factory=dict)  # its `run.json`
    conditions: Conditions = field(default_factory=Conditions)

    @property
    def best(self) -> Estimate:
        """Of equally good points the later, as with the weights."""
        return Estimate(*self.points[::-1].nlargest(1, "value")[["value", "low", "high"]].iloc[0])

    def has_clock(self, clock: str) -> bool:
        return bool(self.points[clock].notna().all())


def curve_of_run(folder: Path, name: str) -> Curve:
    info = read_run(folder, "train")
    try:
        rules, conditions = Rules(**info["rules"]), Conditions.of_run(info)
        if not (isinstance(info["method"], str) and info["settings"]["validation_deals"] > 0):
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{folder / RUN_FILE} lacks the settings of a training run") from None
    frame = pd.DataFrame(read_curve(folder))
    if sees_every_card(info.get("agent_observation")):
        method = method_of(name) or name
        name = f"{method} {SEES_EVERY_CARD}{name.removeprefix(method)}"
    metric = _metric_of(frame) or WIN_RATE
    return Curve(name, metric, _points(frame, metric), rules, info, conditions)


def curves_of_frame(frame: pd.DataFrame) -> Iterator[Curve]:
    """One for each `method` and `seed`, if there are such columns."""
    frame = frame.reset_index(drop=not set(frame.index.names) <= {*CLOCKS, "method", "seed"})
    if DOLLARS.curve_name not in frame:
        frame = frame.rename(columns={DOLLARS.name: DOLLARS.curve_name})
    if not (metric := _metric_of(frame)) or not frame.columns.isin(CLOCKS).any():
        raise InputError(
            "a DataFrame of curves needs the columns steps, and win_rate, dollars or score; "
            f"this one has {', '.join(map(str, frame.columns)):.200}"
        )
    names = frame["method"].astype(str) if "method" in frame else pd.Series("run", frame.index)
    if "seed" in frame:
        names += ["" if np.isnan(seed) else f"/{seed:.0f}" for seed in _numbers(frame, "seed")]
    for name, rows in frame.groupby(names, sort=False, dropna=False):
        points = _points(rows, metric)
        _check_points(points, metric, str(name))
        yield Curve(str(name), metric, points)


def by_game(curves: Sequence[Curve]) -> list[list[Curve]]:
    """Those with the same rules and metric. A DataFrame's join the runs' if they have one game."""
    games = {curve.rules for curve in curves} - {None}
    only = games.pop() if len(games) == 1 else None
    groups = defaultdict(list)
    for curve in sorted(curves, key=lambda curve: curve.rules.draw if curve.rules else 0):
        groups[curve.rules or only, curve.metric].append(replace(curve, rules=curve.rules or only))
    return list(groups.values())


def by_method(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    named = {curve.name: curve for curve in curves}
    if len(named) < len(curves):
        raise InputError("two curves have the same name; give each DataFrame its own `method`")
    return {name: [named[each] for each in names] for name, names in group_labels(named).items()}


def fairest_clock(curves: Sequence[Curve]) -> str:
    """Steps, unless trainers that count them differently share a panel."""
    is_mixed = any(len({each.info.get("method") for each in game}) > 1 for game in by_game(curves))
    clocks = ("cpu_seconds", *CLOCKS) if is_mixed else CLOCKS
    return next((clock for clock in clocks if all(c.has_clock(clock) for c in curves)), "steps")


def mean_curve(seeds: Sequence[Curve], clock: str) -> pd.Series:
    """The seeds' mean by `clock`, interpolated, over the stretch that all of them cover."""
    lines = [curve.points.groupby(clock)["value"].mean() for curve in seeds]
    together = pd.concat(lines, axis=1, ignore_index=True).sort_index()
    return together.interpolate("index", limit_area="inside").dropna().mean(axis=1)


def _metric_of(frame: pd.DataFrame) -> Metric | None:
    """A score with an interval is what the run was validated for."""
    chosen = [metric for metric in (DOLLARS, SCORE) if metric.curve_columns[1] in frame]
    return next(
        (each for each in (*chosen, DOLLARS, WIN_RATE, SCORE) if each.curve_name in frame), None
    )


def _points(frame: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Without the rows that lack the metric, as most do in a log of everything."""
    columns = zip((*CLOCKS, "value", "low", "high"), (*CLOCKS, *metric.curve_columns), strict=True)
    points = pd.DataFrame({name: _numbers(frame, column) for name, column in columns})
    return points.dropna(subset="value").sort_values(list(CLOCKS), kind="stable")


def _numbers(frame: pd.DataFrame, column: str) -> pd.Series:
    try:
        return frame[column].astype(float) if column in frame else pd.Series(np.nan, frame.index)
    except (TypeError, ValueError) as error:
        raise InputError(f"the column {column} must hold numbers: {error!s:.100}") from None


def _check_points(points: pd.DataFrame, metric: Metric, name: str) -> None:
    if metric is WIN_RATE and not points["value"].between(0, 1).all():
        raise InputError(f"the win_rate of {name} must be a share from 0 to 1, not a percentage")
    if points["steps"].dropna().value_counts().gt(1).sum() > 1:  # a closing validation may repeat
        raise InputError(
            f"{name} repeats its steps; tell runs apart by `method` and `seed` columns"
        )
