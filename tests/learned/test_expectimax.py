"""The mean over the unseen cards, on puzzles that are small enough to work out by hand."""

import pytest

from klondike_agents.network.small import build_network
from klondike_agents.search.best_first import Budget, explore
from klondike_agents.search.expectimax import Workspace, expectimax
from klondike_agents.search.position import read_state
from klondike_env import Game


def mean_after_the_first_turn(text):
    """With a network of zeros, which gives every undecided leaf one chance in two."""
    workspaces, networks = Workspace.array(1), build_network({})
    state = Game.from_text(text, draw=1, worry_back=False).state
    search = workspaces[0].search
    read_state(state, workspaces[0].search_after_turn.layout)
    explore(search, networks[0], read_state(state, search.layout), Budget(20, 1.0))
    assert search.tree.leaf_count == 1
    return expectimax(workspaces, networks, int(search.tree.leaves[0]), Budget(20, 1.0))


@pytest.mark.parametrize("face_down", ["<JH> <QH>", "<QH> <JH>"])
def test_a_jack_would_win_and_a_queen_would_lose(face_down):
    text = f"Foundations: TH KD KC KS\n1: {face_down} KH"
    assert mean_after_the_first_turn(text) == pytest.approx((1 + 0) / 2)


def test_a_ten_would_lead_to_another_turn_and_the_other_two_would_lose():
    text = "Foundations: 9H KD KC KS\n1: <QH> <JH> <TH> KH"
    assert mean_after_the_first_turn(text) == pytest.approx((0.5 + 0 + 0) / 3)
