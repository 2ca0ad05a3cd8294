"""The mean over the unseen cards, on puzzles that are small enough to work out by hand."""

import numpy as np
import pytest
from scipy.special import expit

from klondike_agents.search.choosing import Chooser
from klondike_agents.search.effort import Effort
from searching import BUDGET, ONE_CHANCE_IN_TWO, searched

pytestmark = pytest.mark.quick


def mean_after_the_first_turn(text, second=None, **options):
    searches = searched(text, **options)
    assert searches[0].tree.leaf_count == 1
    effort = Effort(BUDGET, candidates=2, search_after_turn=BUDGET)
    leaf = searches[0].tree.leaves[0]
    Chooser(ONE_CHANCE_IN_TWO, effort, second).expectimax(searches, np.array([[0, leaf]]))
    return expit(searches[0].tree.values[leaf])


@pytest.mark.parametrize("face_down", ["<JH> <QH>", "<QH> <JH>"])
def test_a_jack_would_win_and_a_queen_would_lose(face_down):
    text = f"Foundations: TH KD KC KS\n1: {face_down} KH"
    assert mean_after_the_first_turn(text) == pytest.approx((1 + 0) / 2)


def test_a_ten_would_lead_to_another_turn_and_the_other_two_would_lose():
    text = "Foundations: 9H KD KC KS\n1: <QH> <JH> <TH> KH"
    assert mean_after_the_first_turn(text) == pytest.approx((0.5 + 0 + 0) / 3)


def test_a_second_network_has_half_the_weight_after_the_turn_but_none_in_a_win():
    def sure(features):
        return np.full(len(features), 30, np.float32), None

    text = "Foundations: 9H KD KC KS\n1: <QH> <JH> <TH> KH"
    assert mean_after_the_first_turn(text, sure) == pytest.approx((0.75 + 0 + 0) / 3)
    text = "Foundations: TH KD KC KS\n1: <JH> <QH> KH"
    assert mean_after_the_first_turn(text, lambda x: (-sure(x)[0], None)) == pytest.approx(1 / 2)


def test_for_dollars_the_ten_is_one_of_four_cards_and_half_of_the_other_three():
    text = "Foundations: 9H KD KC KS\n1: <QH> <JH> <TH> KH"
    expected = mean_after_the_first_turn(text, for_dollars=True, passes=1)
    assert expected == pytest.approx(((1 + 3 / 2) / 4 + 0 + 0) / 3)


def test_each_of_three_cards_drawn_is_on_top_once():
    """The jack on top wins and the queen loses. The king wins only if the jack is next."""
    text = "Foundations: TH KD KC KS\nStock: <KH> <QH> <JH>"
    expected = mean_after_the_first_turn(text, for_dollars=True, draw=3, passes=1)
    assert expected in (pytest.approx((1 + 0 + 1) / 3), pytest.approx((1 + 0 + 0) / 3))
