"""Intervals and tests for win rates. All intervals are 95%."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest, norm


class PairedDifference(NamedTuple):
    """How much more often one agent wins than another on the same deals."""

    difference: float
    low: float
    high: float
    p_value: float
    only_agent: int  # deals that only the first won
    only_other: int


def wilson_interval(wins: int, games: int) -> tuple[float, float]:
    """The Wilson score interval of a win rate. With no games it is (0, 1)."""
    if games == 0:
        return 0.0, 1.0
    low, high = binomtest(int(wins), int(games)).proportion_ci(method="wilson")
    return float(low), float(high)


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
        float(binomtest(only_first, decided).pvalue) if decided else 1.0,
        only_first,
        only_second,
    )
