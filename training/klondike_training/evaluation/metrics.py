"""What agents are measured by, and how each figure is written."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from klondike_env.checks import check_choice
from klondike_env.rules import Rules
from klondike_training.evaluation.statistics import (
    Estimate,
    PairedDifference,
    estimate_mean,
    estimate_rate,
    paired_difference,
    paired_mean_difference,
)

NO_INTERVAL = "none"


@dataclass(frozen=True)
class Metric:
    """The mean of a column of the games."""

    name: str  # as users choose it, and as summaries and curves call it
    column: str
    title: str
    unit: str  # of a lead
    estimate: Callable[[ArrayLike], Estimate]
    difference: Callable[[ArrayLike, ArrayLike], PairedDifference]
    text: Callable[[float], str]
    lead_text: Callable[[float], str]

    def interval_text(self, estimate: Estimate) -> str:
        if not estimate.has_interval:
            return NO_INTERVAL
        return f"{self.text(estimate.low).removesuffix('%')} to {self.text(estimate.high)}"

    def lead_interval_text(self, lead: Estimate) -> str:
        if not lead.has_interval:
            return NO_INTERVAL
        return f"{self.lead_text(lead.low)} to {self.lead_text(lead.high)}"


def format_dollars(dollars: float) -> str:
    signed = f"{dollars:+z.2f}"
    return f"{signed[0]}${signed[1:]}"


WIN_RATE = Metric(
    name="win_rate",
    column="won",
    title="win rate",
    unit="points",
    estimate=estimate_rate,
    difference=paired_difference,
    text="{:.1%}".format,
    lead_text=lambda share: f"{100 * share:+z.1f}",
)
SCORE = Metric(
    name="score",
    column="score",
    title="standard score",
    unit="points",
    estimate=estimate_mean,
    difference=paired_mean_difference,
    text="{:z.1f}".format,
    lead_text="{:+z.1f}".format,
)
DOLLARS = Metric(
    name="vegas_score",
    column="vegas_score",
    title="dollars a game",
    unit="dollars",
    estimate=estimate_mean,
    difference=paired_mean_difference,
    text=format_dollars,
    lead_text=format_dollars,
)
METRICS = {metric.name: metric for metric in (WIN_RATE, SCORE, DOLLARS)}


def choose_metric(name: str | None, rules: Rules) -> Metric:
    """Without a name, what the game is played for: dollars where passes are limited."""
    if name is None:
        return WIN_RATE if rules.passes is None else DOLLARS
    check_choice("metric", name, METRICS)
    return METRICS[name]
