"""Intervals and tests for one agent or two. All intervals are 95%.

A *method* is one way of training, which gives one agent for each seed. The bootstrap compares
methods, and accounts for two sources of error: the seeds that they were trained with, and the
deals that they played. It takes results as an array of deals by seeds. Each replicate resamples the
deals, the same ones for every seed and for both methods, and adds an error for the seeds. That
error is parametric, from Student's t with Welch's degrees of freedom, because resampling only three
seeds gives a 95% interval that can miss one time in four.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binomtest, norm, t

from klondike_env.checks import InputError

SIGNIFICANT = 0.05
_Z = float(norm.ppf(1 - SIGNIFICANT / 2))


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
    only_other: int  # deals on which the second did better

    def consistent_with_test(self, most: float) -> "PairedDifference":
        """Clip the interval to ±`most`, and stretch it to zero unless the test is significant."""
        reach = [self.low, self.high, *[0.0] * (self.p_value >= SIGNIFICANT)]
        low, high = np.clip([np.min(reach), np.max(reach)], -most, most).tolist()
        return self._replace(low=low, high=high)


def wilson_interval(wins: float, games: float) -> tuple[float, float]:
    """Return the Wilson score interval of a win rate. With no games it is (0, 1)."""
    if games == 0:
        return 0.0, 1.0
    margin = _Z * math.sqrt(wins * (games - wins) / games + _Z**2 / 4)
    low, high = ((wins + _Z**2 / 2 + side) / (games + _Z**2) for side in (-margin, margin))
    return float(low) if wins else 0.0, float(high) if wins < games else 1.0


def estimate_rate(won: ArrayLike) -> Estimate:
    """Return the share of games won, with Wilson's interval."""
    wins, games = int(np.sum(won)), np.size(won)
    return Estimate(wins / games if games else math.nan, *wilson_interval(wins, games))


def estimate_adjusted_rate(results: ArrayLike) -> Estimate:
    """Return the mean of luck-adjusted wins, which need not be 0 or 1, with an interval.

    The interval is Wilson's, for the number of ordinary games that would be equally uncertain.
    """
    values = np.asarray(results, float)
    if np.isin(values, (0, 1)).all():
        return estimate_rate(values)
    rate, margin = np.clip(values.mean(), 0, 1), estimate_mean(values).high - values.mean()
    games = rate * (1 - rate) * (_Z / margin) ** 2 if 0 < rate < 1 else len(values)
    return Estimate(float(rate), *wilson_interval(rate * games, games))


def estimate_clustered_rate(won: NDArray[np.float64]) -> Estimate:
    """Return the win rate in an array of deals by seeds, with Wilson's interval.

    The interval is for Kish's effective sample size, so seeds that all win the same deals count
    as one game for each deal.
    """
    by_deal, rate = won.mean(axis=1), float(won.mean())
    games = len(won)
    if 0 < rate < 1:
        independent = rate * (1 - rate) / won.shape[1]
        games = round(won.size * independent / max(by_deal.var(), independent))
    return Estimate(rate, *wilson_interval(round(rate * games), games))


def estimate_mean(scores: ArrayLike) -> Estimate:
    """Return the mean, with Student's t interval if there are at least two games."""
    values = np.asarray(scores, float)
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan)
    mean, margin = float(values.mean()), t.ppf(0.975, len(values) - 1) * standard_error(values)
    return Estimate(mean, float(mean - margin), float(mean + margin))


def standard_error(values: ArrayLike) -> float:
    """Return the standard error of the mean."""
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
        raise InputError("a paired difference needs two results for each of the same deals")
    only_first, only_second = int((first & ~second).sum()), int((second & ~first).sum())
    lead, decided, padded = only_first - only_second, only_first + only_second, len(first) + 2
    margin = _Z * math.sqrt(decided + 1 - lead**2 / padded)
    return PairedDifference(
        lead / len(first),
        (lead - margin) / padded,
        (lead + margin) / padded,
        _sign_test(only_first, only_second),
        only_first,
        only_second,
    ).consistent_with_test(1)


def _sign_test(ahead: int, behind: int) -> float:
    return float(binomtest(ahead, ahead + behind).pvalue) if ahead + behind else 1.0


def with_wilsons_floor(paired: PairedDifference, deals: int) -> PairedDifference:
    """Widen a difference of win rates to at least the margin of Wilson's interval for no wins.

    Without this floor, a bootstrap or a t-test is too confident when few deals were won. The
    p-value is raised to that of the score test on which Wilson's interval rests.
    """
    lead, margin = paired.difference, wilson_interval(0, deals)[1]
    p_value = 2 * norm.sf(math.sqrt(deals * abs(lead) / max(1 - abs(lead), 1e-12)))
    low, high = min(paired.low, lead - margin), max(paired.high, lead + margin)
    return paired._replace(low=low, high=high, p_value=max(paired.p_value, float(p_value)))


FEWEST_SEEDS = 3

Values: TypeAlias = NDArray[np.float64]

_REPLICATES = 9_999
_REPLICATES_AT_ONCE = 1_111
_BEYOND = 499  # the replicates whose errors lie outside a 95% interval
_MOST_BINS = 512  # of the results by deal, which bounds the cost of a replicate


def bootstrap_mean(results: Values) -> Estimate:
    """Return the mean of one method's results, which are deals by seeds, with its interval."""
    by_deal = results.mean(axis=1)
    return _estimate(by_deal, _errors(by_deal, [results]))


def bootstrap_difference(first: Values, second: Values) -> PairedDifference:
    """Compare two methods on the same deals. A fixed agent is one column, with no seed error."""
    leads = first.mean(axis=1) - second.mean(axis=1)
    errors = _errors(leads, [results for results in (first, second) if results.shape[1] > 1])
    ahead, behind = int((leads > 0).sum()), int((leads < 0).sum())
    by_chance = min(1, 2 * 0.5 ** (ahead + behind))  # that all those deals would go one way
    p_value = max(by_chance, float(1 + (errors >= abs(leads.mean())).sum()) / (1 + len(errors)))
    return PairedDifference(*_estimate(leads, errors), p_value, ahead, behind)


def _estimate(by_deal: Values, errors: Values) -> Estimate:
    mean, margin = float(by_deal.mean()), float(np.sort(errors)[-_BEYOND])
    return Estimate(mean, mean - margin, mean + margin)


def _errors(by_deal: Values, methods: Sequence[Values]) -> Values:
    """Return each replicate's distance from the observed mean, the same on every call."""
    return np.abs(_deal_errors(by_deal, np.random.default_rng(0)) + _seed_errors(methods))


def _deal_errors(by_deal: Values, random: np.random.Generator) -> Values:
    """Return how far the mean moves in each replicate, when the deals are resampled.

    A replicate draws only how many deals come from each bin of similar results, so its cost does
    not grow with the number of deals. The small spread inside the bins is added as normal noise,
    which keeps the variance exact. With few distinct results, each has a bin of its own.
    """
    centred, size = by_deal - by_deal.mean(), len(by_deal)
    values, bins = np.unique(centred, return_inverse=True)
    if len(values) > _MOST_BINS:
        edges = np.linspace(values[0], values[-1], _MOST_BINS, endpoint=False)
        _, bins = np.unique(np.digitize(centred, edges), return_inverse=True)
        values = np.bincount(bins, centred) / np.bincount(bins)
    shares = np.bincount(bins) / size
    sums = [  # a matrix product here would have BLAS start a thread on every core
        (random.multinomial(size, shares, _REPLICATES_AT_ONCE) * values).sum(axis=1)
        for _ in range(_REPLICATES // _REPLICATES_AT_ONCE)
    ]
    inside_bins = random.normal(0, np.std(centred - values[bins]) / math.sqrt(size), _REPLICATES)
    return np.asarray(np.concatenate(sums) / size + inside_bins)


def _seed_errors(methods: Sequence[Values]) -> Values:
    """Return an error from the seeds for each replicate.

    They are evenly spaced quantiles of Student's t, since random draws would make its tails noisy.
    """
    variances = np.array([standard_error(results.mean(axis=0)) ** 2 for results in methods])
    if not variances.any():
        return np.zeros(_REPLICATES)
    freedoms = np.array([results.shape[1] - 1 for results in methods])
    freedom = 1 / ((variances / variances.sum()) ** 2 / freedoms).sum()
    quantiles = np.arange(1, _REPLICATES + 1) / (_REPLICATES + 1)
    return np.asarray(t.ppf(quantiles, freedom, scale=np.sqrt(variances.sum())))
