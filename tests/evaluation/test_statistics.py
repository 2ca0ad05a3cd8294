import numpy as np
import pytest

from klondike_training.evaluation.statistics import paired_difference, wilson_interval

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(("wins", "games"), [(0, 10), (10, 10), (81, 263), (5409, 10_000)])
def test_the_ends_of_a_wilson_interval_are_two_standard_errors_away(wins, games):
    low, high = wilson_interval(wins, games)
    assert 0 <= low <= wins / games <= high <= 1
    assert low < high
    for end in (low, high):
        error = np.sqrt(end * (1 - end) / games)
        assert abs(wins / games - end) == pytest.approx(1.959964 * error, abs=1e-6)


def test_the_paired_test_counts_only_deals_that_one_agent_won():
    first, second = [1] * 5 + [0] + [1] * 7 + [0] * 7, [0] * 5 + [1] + [1] * 7 + [0] * 7
    pair = paired_difference(first, second)
    assert (pair.only_agent, pair.only_other, pair.difference) == (5, 1, 0.2)
    assert pair.p_value == pytest.approx(2 * (1 + 6) / 2**6)


def test_equal_agents_have_an_interval_around_zero():
    pair = paired_difference([1, 0, 1], [1, 0, 1])
    assert pair.p_value == 1
    assert -pair.low == pair.high > 0


def test_the_paired_interval_covers_the_truth_95_times_in_100():
    outcomes = np.random.default_rng(0).choice(4, size=(600, 200), p=[0.55, 0.15, 0.05, 0.25])
    pairs = [paired_difference(deals & 1, deals & 2) for deals in outcomes]
    assert 0.925 < np.mean([pair.low < 0.1 < pair.high for pair in pairs]) < 0.975


def test_results_of_different_lengths_are_not_paired():
    with pytest.raises(ValueError, match="same deals"):
        paired_difference([1, 0], [1])
