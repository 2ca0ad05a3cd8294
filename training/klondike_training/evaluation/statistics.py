"""Intervals and tests for one agent or two, over the deals. All intervals are 95%."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binomtest, norm, t


class Estimate(NamedTuple):
    """A value and its interval, whose ends are NaN if there is too little to go on."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)


class PairedDifference(NamedTuple):
    """How much better one agent does than another on the same deals."""

    difference: float
    low: float
    high: float
    p_value: float
    only_agent: int  # deals on which the first did better
    only_other: int


def wilson_interval(wins: int, games: int) -> tuple[float, float]:
    """The Wilson score interval of a win rate. With no games it is (0, 1)."""
    if games == 0:
        return 0.0, 1.0
    low, high = binomtest(int(wins), int(games)).proportion_ci(method="wilson")
    return float(low), float(high)


def estimate_rate(won: ArrayLike) -> Estimate:
    """The share of games won, with Wilson's interval."""
    wins, games = int(np.sum(won)), np.size(won)
    return Estimate(wins / games if games else math.nan, *wilson_interval(wins, games))


def estimate_clustered_rate(won: NDArray[np.float64]) -> Estimate:
    """For deals by seeds: Wilson's interval for as many independent games as these are worth.

    Seeds that win the same deals are worth one game a deal (Kish's effective sample size).
    """
    by_deal, rate = won.mean(axis=1), float(won.mean())
    games = len(won)
    if 0 < rate < 1:
        independent = rate * (1 - rate) / won.shape[1]
        games = round(won.size * independent / max(by_deal.var(), independent))
    return Estimate(rate, *wilson_interval(round(rate * games), games))


def estimate_mean(scores: ArrayLike) -> Estimate:
    """The mean, with Student's interval, which takes two games."""
    values = np.asarray(scores, float)
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan)
    mean, margin = float(values.mean()), t.ppf(0.975, len(values) - 1) * standard_error(values)
    return Estimate(mean, float(mean - margin), float(mean + margin))


def standard_error(values: ArrayLike) -> float:
    return float(np.std(np.asarray(values), ddof=1)) / math.sqrt(np.size(values))


def paired_mean_difference(scores: ArrayLike, other_scores: ArrayLike) -> PairedDifference:
    """Compare two agents' scores on the same deals, in the same order, by the paired t-test."""
    leads = np.subtract(scores, other_scores, dtype=float)
    ahead, behind = int((leads > 0).sum()), int((leads < 0).sum())
    if np.ptp(leads):
        p_value = 2 * t.sf(abs(leads.mean()) / standard_error(leads), len(leads) - 1)
    else:  # t is undefined
        p_value = _sign_test(ahead, behind)
    return PairedDifference(*estimate_mean(leads), float(p_value), ahead, behind)


def paired_difference(won: ArrayLike, other_won: ArrayLike) -> PairedDifference:
    """Compare two agents' results on the same deals, in the same order.

    The p-value is that of McNemar's exact test, two-sided. The interval is Agresti and Min's,
    which adds half a deal to each of the four outcomes, so that it holds up on few deals.
    """
    first, second = np.asarray(won, bool), np.asarray(other_won, bool)
    if first.shape != second.shape or first.ndim != 1 or not len(first):
        raise ValueError("a paired difference needs two results for each of the same deals")
    only_first, only_second = int((first & ~second).sum()), int((second & ~first).sum())
    lead, decided, padded = only_first - only_second, only_first + only_second, len(first) + 2
    margin = float(norm.ppf(0.975)) * math.sqrt(decided + 1 - lead**2 / padded)
    return PairedDifference(
        lead / len(first),
        max(-1.0, (lead - margin) / padded),
        min(1.0, (lead + margin) / padded),
        _sign_test(only_first, only_second),
        only_first,
        only_second,
    )


def _sign_test(ahead: int, behind: int) -> float:
    return float(binomtest(ahead, ahead + behind).pvalue) if ahead + behind else 1.0
