"""Intervals and tests that count both the seeds of a method and the deals that they played.

Results come as an array of deals by seeds. Each replicate draws the deals again, the same ones
for every seed and both methods, and adds an error for the seeds. That error is parametric, from
Student's t with Welch's degrees of freedom: three seeds drawn again from themselves give a 95%
interval that can miss one time in four.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t

from klondike_training.evaluation.statistics import Estimate, PairedDifference, standard_error

FEWEST_SEEDS = 3

Values: TypeAlias = NDArray[np.float64]

_REPLICATES = 9_999
_REPLICATES_AT_ONCE = 1_111


def bootstrap_mean(results: Values) -> Estimate:
    """The mean over the deals and seeds of one method."""
    by_deal = results.mean(axis=1)
    return _estimate(by_deal, _errors(by_deal, [results]))


def bootstrap_difference(first: Values, second: Values) -> PairedDifference:
    """The lead of one method over another. A fixed agent is a single column, with no error."""
    leads = first.mean(axis=1) - second.mean(axis=1)
    errors = _errors(leads, [results for results in (first, second) if results.shape[1] > 1])
    ahead, behind = int((leads > 0).sum()), int((leads < 0).sum())
    by_chance = min(1, 2 * 0.5 ** (ahead + behind))  # that all those deals would go one way
    p_value = max(by_chance, float(1 + (errors >= abs(leads.mean())).sum()) / (1 + len(errors)))
    return PairedDifference(*_estimate(leads, errors), p_value, ahead, behind)


def _estimate(by_deal: Values, errors: Values) -> Estimate:
    mean, margin = float(by_deal.mean()), float(np.quantile(errors, 0.95))
    return Estimate(mean, mean - margin, mean + margin)


def _errors(by_deal: Values, methods: Sequence[Values]) -> Values:
    """How far each replicate's mean is from the observed one. They are the same every time."""
    return np.abs(_deal_errors(by_deal, np.random.default_rng(0)) + _seed_errors(methods))


def _deal_errors(by_deal: Values, random: np.random.Generator) -> Values:
    """Deals with equal results are drawn as one count, so a million cost little more than ten."""
    values, counts = np.unique(by_deal - by_deal.mean(), return_counts=True)
    sums = [
        random.multinomial(len(by_deal), counts / len(by_deal), _REPLICATES_AT_ONCE) @ values
        for _ in range(_REPLICATES // _REPLICATES_AT_ONCE)
    ]
    return np.asarray(np.concatenate(sums) / len(by_deal))


def _seed_errors(methods: Sequence[Values]) -> Values:
    """Evenly spaced quantiles, since random draws would make the long tails noisy."""
    variances = np.array([standard_error(results.mean(axis=0)) ** 2 for results in methods])
    if not variances.any():
        return np.zeros(_REPLICATES)
    freedoms = np.array([results.shape[1] - 1 for results in methods])
    freedom = 1 / ((variances / variances.sum()) ** 2 / freedoms).sum()
    quantiles = np.arange(1, _REPLICATES + 1) / (_REPLICATES + 1)
    return np.asarray(t.ppf(quantiles, freedom, scale=np.sqrt(variances.sum())))
