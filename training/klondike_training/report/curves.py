"""Reads learning curves from training runs and from DataFrames, and groups them for plotting.

A *clock* is what a curve is plotted over: training steps, seconds or CPU seconds.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from klondike_env.checks import InputError
from klondike_env.deals import deal_set
from klondike_env.encoders.registry import sees_every_card
from klondike_env.rules import Rules
from ..evaluation.conditions import Conditions
from ..evaluation.methods import SEES_EVERY_CARD, group_labels, method_of
from ..evaluation.metrics import DOLLARS, METRICS, SCORE, WIN_RATE, Metric
from ..evaluation.statistics import Estimate
from ..evaluation.trainings import training_entry
from ..runs.curve_file import CLOCKS, read_curve
from ..runs.folder import RUN_FILE, read_run
from ..runs.groups import recipe_difference, recipe_of

CLOCK_TITLES = dict(zip(CLOCKS, ("training steps", "seconds", "CPU seconds"), strict=True))

# Other names for a curve's columns: in `Results`, and in the log of Stable-Baselines3.
_OTHER_NAMES = {DOLLARS.name: DOLLARS.curve_name, "time/total_timesteps": "steps"} | {
    f"validation/{metric.curve_name}": metric.curve_name for metric in METRICS.values()
}


@dataclass(frozen=True)
class Curve:
    """The validation results of one training run.

    Attributes:
        name: The run's name, which is `METHOD/SEED` for one seed of a method.
        metric: What the validations measured.
        points: A row for each validation, with a column for each clock, `value`, and the 95%
            interval `low` to `high`. What a DataFrame does not give is NaN.
        rules: The rules of the validation games, or None for a DataFrame.
        info: The contents of the run's `run.json`, or nothing for a DataFrame.
        conditions: The other settings of the validation games.
        trained_on: How many of the validation deals the run also trained on.
    """

    name: str
    metric: Metric
    points: pd.DataFrame
    rules: Rules | None = None
    info: dict[str, Any] = field(default_factory=dict)
    conditions: Conditions = field(default_factory=Conditions)
    trained_on: int = 0

    @property
    def best(self) -> Estimate:
        """The best validation. A tie goes to the later one, as it does for the best weights."""
        return Estimate(*self.points[::-1].nlargest(1, "value")[["value", "low", "high"]].iloc[0])

    def over(self, clock: str) -> "Curve":
        """Return the curve in the order of `clock`, without the points that lack that clock."""
        points = self.points.dropna(subset=clock).sort_values(clock, kind="stable")
        if points.empty:
            raise InputError(f"the curve of {self.name} has no {clock}; choose another x")
        if missing := len(self.points) - len(points):
            message = "The curve of %s leaves out %d of its %d rows, which have no %s."
            logging.getLogger(__name__).warning(
                message, self.name, missing, len(self.points), clock
            )
        return replace(self, points=points)


def curve_of_run(folder: Path, name: str) -> Curve:
    """Read the curve of the training run in `folder`."""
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
    deals = deal_set("validation")[: int(info["settings"]["validation_deals"])]
    trained_on = training_entry(str(folder.absolute()), deals).get("trained_on", 0)
    return Curve(name, metric, _points(frame, metric), rules, info, conditions, trained_on)


def curves_of_frame(frame: pd.DataFrame) -> Iterator[Curve]:
    """Yield a DataFrame's curves: one for each `method` and `seed`, if it has those columns."""
    frame = _with_usual_names(frame)
    if not _metric_of(frame) or not frame.columns.isin(CLOCKS).any():
        raise InputError(
            "a DataFrame of curves needs the columns steps, and win_rate, dollars or score, with "
            f"numbers in them; this one has {', '.join(frame.columns):.200}"
        )
    names = pd.Series("run", frame.index)
    if "method" in frame:
        names = frame["method"].astype(object).fillna("run").astype(str)
    if "seed" in frame:
        names += ["" if np.isnan(seed) else f"/{seed:.0f}" for seed in _numbers(frame, "seed")]
    for name, rows in frame.groupby(names, sort=False):
        if metric := _metric_of(rows):
            points = _points(rows, metric)
            _check_points(points, metric, str(name))
            yield Curve(str(name), metric, points)


def by_game(curves: Sequence[Curve]) -> list[list[Curve]]:
    """Group the curves that have the same rules and metric, and so can share a panel.

    A DataFrame states no rules. Its curves take those of the runs, if all runs have the same.
    """
    games = {curve.rules for curve in curves} - {None}
    only = games.pop() if len(games) == 1 else None
    groups = defaultdict(list)
    for curve in sorted(curves, key=lambda curve: curve.rules.draw if curve.rules else 0):
        groups[curve.rules or only, curve.metric].append(replace(curve, rules=curve.rules or only))
    return list(groups.values())


def by_method(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    """Group the seeds of each method. Runs named as seeds stay apart if their settings differ."""
    methods: dict[str, list[Curve]] = {}
    for name, seeds in _by_name(curves).items():
        methods |= {each.name: [each] for each in seeds} if _difference(seeds) else {name: seeds}
    return methods


def reasons_apart(curves: Sequence[Curve]) -> list[str]:
    """Return a sentence for each group of runs that `by_method` keeps apart."""
    return [
        f"The runs in {name} are not seeds of one method, so they have no mean: {difference}."
        for name, seeds in _by_name(curves).items()
        if (difference := _difference(seeds))
    ]


def fairest_clock(curves: Sequence[Curve]) -> str:
    """Return the clock to plot over by default, among those that the most points have.

    That is steps, unless a panel holds different trainers, whose steps are not comparable.
    """
    is_mixed = any(len({each.info.get("method") for each in game}) > 1 for game in by_game(curves))
    clocks = ("cpu_seconds", *CLOCKS) if is_mixed else CLOCKS
    return max(clocks, key=lambda clock: sum(curve.points[clock].count() for curve in curves))


def mean_curve(seeds: Sequence[Curve], clock: str) -> pd.Series:
    """Return the mean of the seeds' interpolated curves, over the range that all of them cover."""
    lines = [curve.points.groupby(clock)["value"].mean() for curve in seeds]
    together = pd.concat(lines, axis=1, ignore_index=True).sort_index()
    return together.interpolate("index", limit_area="inside").dropna().mean(axis=1)


def _by_name(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    named = {curve.name: curve for curve in curves}
    if len(named) < len(curves):
        raise InputError("two curves have the same name; give each DataFrame its own `method`")
    return {name: [named[each] for each in names] for name, names in group_labels(named).items()}


def _difference(seeds: Sequence[Curve]) -> str | None:
    return recipe_difference({each.name: recipe_of(each.info) for each in seeds if each.info})


def _with_usual_names(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a DataFrame with the column names of `progress.csv`, and with no named index."""
    frame = frame.reset_index(drop=not set(frame.index.names) <= {*CLOCKS, "method", "seed"})
    frame = frame.rename(columns=lambda name: str(name).strip())
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"the DataFrame has two columns called {twice}; join runs by their rows")
    return frame.rename(columns={old: new for old, new in _OTHER_NAMES.items() if new not in frame})


def _metric_of(frame: pd.DataFrame) -> Metric | None:
    """Return the metric to plot, or None if the frame has values for none.

    A run that was validated for dollars or for the score logs the interval of that metric, so a
    metric with an interval is preferred.
    """
    filled = frame.columns[frame.notna().any()]
    with_interval = [metric for metric in (DOLLARS, SCORE) if metric.curve_columns[1] in filled]
    candidates = (*with_interval, DOLLARS, WIN_RATE, SCORE)
    return next((metric for metric in candidates if metric.curve_name in filled), None)


def _points(frame: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Return `Curve.points`. Rows without the metric, such as those of losses, are left out."""
    columns = zip((*CLOCKS, "value", "low", "high"), (*CLOCKS, *metric.curve_columns), strict=True)
    points = pd.DataFrame({name: _numbers(frame, column) for name, column in columns})
    return points.dropna(subset="value").sort_values(list(CLOCKS), kind="stable")


def _numbers(frame: pd.DataFrame, column: str) -> pd.Series:
    """Return a column as floats. Blank cells are NaN, and so is all of a missing column."""
    if column not in frame:
        return pd.Series(np.nan, frame.index)
    is_blank = frame[column].astype(str).str.strip() == ""
    try:
        return frame[column].mask(is_blank).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the column {column} must hold numbers: {error!s:.100}") from None


def _check_points(points: pd.DataFrame, metric: Metric, name: str) -> None:
    if metric is WIN_RATE and not points["value"].between(0, 1).all():
        raise InputError(f"the win_rate of {name} must be a share from 0 to 1, not a percentage")
    # One repeat is usual, since the validation that ends a run may follow another at the same step.
    if points["steps"].dropna().value_counts().gt(1).sum() > 1:
        raise InputError(
            f"{name} repeats its steps; tell runs apart by `method` and `seed` columns"
        )
