"""The mean over the unseen cards, on puzzles that are small enough to work out by hand."""

import numpy as np
import pytest

from klondike_agents.search.best_first import Budget, Search, begin
from klondike_agents.search.expectimax import Expectimax
from klondike_agents.search.exploring import explore
from klondike_agents.search.position import read_state
from klondike_agents.search.worth import stake_at
from klondike_env import Game


def one_chance_in_two(features):
    return np.zeros(len(features), np.float32), None


def mean_after_the_first_turn(text, for_dollars=False, **rules):
    searches, budget = Search.array(1), Budget(20, 1.0)
    state = Game.from_text(text, **{"draw": 1, "worry_back": False} | rules).state
    root = read_state(state, searches[0].layout)
    begin(searches[0], root, stake_at(root, for_dollars))
    explore(searches, one_chance_in_two, budget)
    assert searches[0].tree.leaf_count == 1
    return Expectimax(one_chance_in_two).worth(searches, int(searches[0].tree.leaves[0]), budget)


@pytest.mark.parametrize("face_down", ["<JH> <QH>", "<QH> <JH>"])
def test_a_jack_would_win_and_a_queen_would_lose(face_down):
    text = f"Foundations: TH KD KC KS\n1: {face_down} KH"
    assert mean_after_the_first_turn(text) == pytest.approx((1 + 0) / 2)


def test_a_ten_would_lead_to_another_turn_and_the_other_two_would_lose():
    text = "Foundations: 9H KD KC KS\n1: <QH> <JH> <TH> KH"
    assert mean_after_the_first_turn(text) == pytest.approx((0.5 + 0 + 0) / 3)


def test_for_dollars_the_ten_is_one_of_four_cards_and_half_of_the_other_three():
    text = "Foundations: 9H KD KC KS\n1: <QH> <JH> <TH> KH"
    worth = mean_after_the_first_turn(text, for_dollars=True, passes=1)
    assert worth == pytest.approx(((1 + 3 / 2) / 4 + 0 + 0) / 3)


def test_each_of_three_cards_drawn_is_on_top_once():
    """The jack on top wins and the queen loses. The king wins only if the jack is next."""
    text = "Foundations: TH KD KC KS\nStock: <KH> <QH> <JH>"
    worth = mean_after_the_first_turn(text, for_dollars=True, draw=3, passes=1)
    assert worth in (pytest.approx((1 + 0 + 1) / 3), pytest.approx((1 + 0 + 0) / 3))
