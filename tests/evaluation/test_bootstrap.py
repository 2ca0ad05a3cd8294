import tracemalloc

import numpy as np
import pytest

from klondike_training.evaluation import statistics

DEALS, STUDIES = 300, 400


def simulate(random, deal_luck, seed_spread):
    """Three seeds of a method that wins half of all games, as deals by seeds."""
    skill, noise = random.normal(0, seed_spread, 3), random.normal(0, 0.7, (DEALS, 3))
    return (deal_luck[:, None] + skill + noise > 0).astype(float)


@pytest.mark.parametrize("seed_spread", [0, 0.1, 0.4])
def test_intervals_over_three_seeds_cover_the_truth(monkeypatch, seed_spread):
    """At no spread the deals matter most, and at 0.4 the seeds."""
    monkeypatch.setattr(statistics, "_REPLICATES", 399)
    monkeypatch.setattr(statistics, "_BEYOND", 19)
    monkeypatch.setattr(statistics, "_REPLICATES_AT_ONCE", 399)
    random, covered = np.random.default_rng(0), []
    for _ in range(STUDIES):
        deal_luck = random.normal(size=DEALS)
        first, second = (simulate(random, deal_luck, seed_spread) for _ in range(2))
        mean, lead = (
            statistics.bootstrap_mean(first),
            statistics.bootstrap_difference(first, second),
        )
        covered.append([mean.low < 0.5 < mean.high, lead.low < 0 < lead.high, lead.p_value > 0.05])
    coverage = np.mean(covered, axis=0)
    assert coverage.min() > 0.93
    assert coverage.max() < (0.98 if seed_spread == 0.4 else 1)


def test_the_deals_stay_paired():
    luck = np.random.default_rng(0).normal(0, 70, (1000, 1))
    first, second = luck + np.array([1.9, 2, 2.1]), luck + np.array([-0.1, 0, 0.1])
    lead, alone = statistics.bootstrap_difference(first, second), statistics.bootstrap_mean(first)
    assert alone.high - alone.low == pytest.approx(2 * 1.96 * 70 / 1000**0.5, rel=0.06)
    assert (lead.low, lead.high) == pytest.approx((1.773, 2.227), abs=0.002)  # Welch's
    assert lead.p_value < 0.001


def test_binning_many_distinct_results_keeps_the_interval(monkeypatch):
    """The results are skewed, with an outlier that leaves most of them in a few bins."""
    results = np.random.default_rng(0).exponential(size=(600, 1)).repeat(3, axis=1)
    results[0] = 30
    monkeypatch.setattr(statistics, "_MOST_BINS", 8)
    binned = statistics.bootstrap_mean(results)
    monkeypatch.setattr(statistics, "_MOST_BINS", 600)
    exact = statistics.bootstrap_mean(results)
    assert binned.high - binned.low == pytest.approx(exact.high - exact.low, rel=0.03)


def test_an_interval_over_many_deals_takes_little_memory():
    results = np.random.default_rng(0).normal(size=(100_000, 1)).repeat(3, axis=1)
    tracemalloc.start()
    try:
        estimate = statistics.bootstrap_mean(results)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()
    assert estimate.high - estimate.value == pytest.approx(1.96 / 100_000**0.5, rel=0.03)
