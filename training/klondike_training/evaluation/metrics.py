"""What agents are measured by, and how each figure is written."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from klondike_env import CARDS, Rules
from klondike_env.checks import check_choice
from klondike_env.engine.scoring import VEGAS_STAKE, dollars_for
from klondike_env.text.notation import format_dollars
from . import statistics
from .statistics import Estimate, PairedDifference

if TYPE_CHECKING:
    import pandas as pd

NO_INTERVAL = "none"


@dataclass(frozen=True)
class Metric:
    """The mean of a column of the games."""

    name: str  # as users choose it, and as summaries call it
    column: str
    curve_name: str
    title: str
    verb: str
    unit: str  # of a lead
    estimator: Callable[[ArrayLike], Estimate]
    difference: Callable[[ArrayLike, ArrayLike], PairedDifference]
    text: Callable[[float], str]
    lead_text: Callable[[float], str]
    lowest: float = 0
    highest: float = math.inf
    is_adjusted: bool = False  # whether each game's luck is taken out

    @property
    def is_rate(self) -> bool:
        return self.column == "won"

    @property
    def curve_columns(self) -> tuple[str, str, str]:
        """Those of its value and its interval in a learning curve."""
        prefix = "" if self is WIN_RATE else f"{self.curve_name}_"
        return self.curve_name, f"{prefix}low", f"{prefix}high"

    def estimate(self, results: ArrayLike) -> Estimate:
        return self.possible(self.estimator(results))

    def possible(self, estimate: Estimate) -> Estimate:
        """With no more of its interval than a game can make."""
        return Estimate(*np.clip(estimate, self.lowest, self.highest).tolist())

    def in_words(self, point: Mapping[str, float]) -> str:
        """Its figure at a point of a learning curve, or the win rate if that is all there is."""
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
BY_OBJECTIVE = {"win": WIN_RATE, "standard": SCORE, "vegas": DOLLARS}  # of a training run


def choose_metric(name: str | None, rules: Rules, adjusted: bool = False) -> Metric:
    """Without a name, what the game is played for: dollars where passes are limited."""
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
    """What the cards paid, before the stake, as a share of what the solver's best lines do."""
    made, best = (games[["vegas_score", "vegas_best"]].dropna() + VEGAS_STAKE).sum()
    return float(made / best) if best else math.nan
