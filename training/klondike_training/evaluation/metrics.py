"""The metrics that agents are measured by, with their statistics and how they are written."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from klondike_env import CARDS, Rules
from klondike_env.checks import check_choice
from klondike_env.engine.scoring import VEGAS_STAKE, dollars_for
from klondike_env.notation import format_dollars
from . import statistics
from .statistics import Estimate, PairedDifference

if TYPE_CHECKING:
    import pandas as pd

NO_INTERVAL = "none"


@dataclass(frozen=True)
class Metric:
    """A measure of an agent, which is the mean of one column of its games."""

    name: str  # what users pass as `metric`, and its column in summaries
    column: str  # in the games
    curve_name: str  # its column in a learning curve
    title: str  # in headers and on axes
    verb: str  # as in "wins 53.1%"
    unit: str  # of a lead, which is the difference between two agents
    estimator: Callable[[ArrayLike], Estimate]  # the mean with its interval
    difference: Callable[[ArrayLike, ArrayLike], PairedDifference]  # the paired test
    text: Callable[[float], str]  # formats a mean
    lead_text: Callable[[float], str]  # formats a lead
    lowest: float = 0  # the least that a game can make
    highest: float = math.inf  # the most that a game can make
    is_adjusted: bool = False  # whether each game's luck is taken out

    @property
    def is_rate(self) -> bool:
        return self.column == "won"

    @property
    def curve_columns(self) -> tuple[str, str, str]:
        """The columns of a learning curve that hold the mean and the two ends of its interval."""
        prefix = "" if self is WIN_RATE else f"{self.curve_name}_"
        return self.curve_name, f"{prefix}low", f"{prefix}high"

    def estimate(self, results: ArrayLike) -> Estimate:
        """Return the mean of some games' results, with its 95% interval."""
        return self.possible(self.estimator(results))

    def possible(self, estimate: Estimate) -> Estimate:
        """Clip an estimate to the range of results that a game can have."""
        return Estimate(*np.clip(estimate, self.lowest, self.highest).tolist())

    def in_words(self, point: Mapping[str, float]) -> str:
        """Describe a point of a learning curve. If it lacks this metric, describe its win rate."""
        if self.curve_name not in point:
            return WIN_RATE.in_words(point)
        estimate = Estimate(*(point.get(name, math.nan) for name in self.curve_columns))
        interval = f" ({self.interval_text(estimate)})" if estimate.has_interval else ""
        return f"{self.verb} {self.text(estimate.value)}{interval}"

    def interval_text(self, estimate: Estimate) -> str:
        if not estimate.has_interval:
            return NO_INTERVAL
        return f"{self.text(estimate.low).removesuffix('%')} to {self.text(estimate.high)}"

    def lead_interval_text(self, lead: Estimate) -> str:
        if not lead.has_interval:
            return NO_INTERVAL
        return f"{self.lead_text(lead.low)} to {self.lead_text(lead.high)}"


WIN_RATE = Metric(
    name="win_rate",
    column="won",
    curve_name="win_rate",
    title="win rate",
    verb="wins",
    unit="points",
    estimator=statistics.estimate_rate,
    difference=statistics.paired_difference,
    text="{:.1%}".format,
    lead_text=lambda share: f"{100 * share:+z.1f}",
    highest=1,
)
SCORE = Metric(
    name="score",
    column="score",
    curve_name="score",
    title="standard score",
    verb="scores",
    unit="points",
    estimator=statistics.estimate_mean,
    difference=statistics.paired_mean_difference,
    text="{:z.1f}".format,
    lead_text="{:+z.1f}".format,
)
DOLLARS = Metric(
    name="vegas_score",
    column="vegas_score",
    curve_name="dollars",
    title="dollars a game",
    verb="makes",
    unit="dollars",
    estimator=statistics.estimate_mean,
    difference=statistics.paired_mean_difference,
    text=format_dollars,
    lead_text=format_dollars,
    lowest=dollars_for(0),
    highest=dollars_for(CARDS),
)
METRICS = {metric.name: metric for metric in (WIN_RATE, SCORE, DOLLARS)}
BY_OBJECTIVE = {"win": WIN_RATE, "standard": SCORE, "vegas": DOLLARS}  # what a run trains for


def choose_metric(name: str | None, rules: Rules, adjusted: bool = False) -> Metric:
    """Return the named metric. The default is the win rate, or dollars with limited passes."""
    if name is None:
        name = (WIN_RATE if rules.passes is None else DOLLARS).name
    check_choice("metric", name, METRICS)
    metric = METRICS[name]
    if not adjusted:
        return metric
    return replace(
        metric,
        title=f"luck-adjusted {metric.title}",
        estimator=statistics.estimate_adjusted_rate if metric.is_rate else metric.estimator,
        difference=statistics.paired_mean_difference,
        is_adjusted=True,
    )


def share_of_best(games: "pd.DataFrame") -> float:
    """Return the games' Vegas payout, before the stake, as a share of the solver's best payout."""
    made, best = (games[["vegas_score", "vegas_best"]].dropna() + VEGAS_STAKE).sum()
    return float(made / best) if best else math.nan
