"""The choice among leaves, with networks whose answers are set by hand."""

import numpy as np
import pytest

from klondike_agents import load
from klondike_agents.learned.shipped import SHIPPED
from klondike_agents.search.choosing import Chooser
from klondike_agents.search.effort import Effort
from klondike_agents.search.returns import logit_of
from klondike_env import move_text
from playing import moves_of, steps_of
from searching import BUDGET, ONE_CHANCE_IN_TWO, searched

pytestmark = pytest.mark.quick

VALUE, SECOND = SHIPPED / "value-draw3.safetensors", SHIPPED / "opinion-draw3.safetensors"

# Either king can go to an empty column, and then the other, so every line ends in another turn.
TWO_KINGS = "Foundations: 9H KD KC TS\n1: <TH> <JH> KH\n2: <JS> <QS> <QH> KS"

TURN_OR_DRAW = "Foundations: 8H KD KC KS\nStock: <JH> <QH>\n1: <9H> <TH> KH"
TURN, DRAW = 0, 1  # the places of its leaves


def saying(*chances):
    logits = np.log(np.array(chances) / (1 - np.array(chances))).astype(np.float32)
    return lambda features: (logits[: len(features)], None)


def choice(searches, second=None, estimates=(), **effort):
    """Return which of two leaves is chosen, and its return. `estimates` replaces their own."""
    tree = searches[0].tree
    assert tree.leaf_count == 2
    leaves = tree.leaves[:2].tolist()
    for leaf, estimate in zip(leaves, estimates, strict=False):
        tree.values[leaf] = logit_of(estimate)
    chooser = Chooser(ONE_CHANCE_IN_TWO, Effort(BUDGET, search_after_turn=BUDGET, **effort), second)
    ((leaf, expected),) = chooser.choose(searches)
    return leaves.index(leaf), pytest.approx(expected)


def of_two_kings(spread, **options):
    return choice(searched(TWO_KINGS), candidates=2, spread=spread, **options)


def test_alone_the_first_of_equal_leaves_is_chosen():
    assert of_two_kings(spread=0.1) == (0, 0.5)


def test_a_second_network_has_half_the_weight_in_choosing_leaves_for_expectimax():
    assert of_two_kings(spread=0.1, second=saying(0.5, 0.8)) == (1, 0.65)


def test_it_is_not_asked_about_a_leaf_that_is_far_behind_or_once_one_is_settled():
    options = {"spread": 0.1, "second": saying(0.5, 0.99), "estimates": (0.9, 0.8)}
    assert of_two_kings(**options)[0] == 1
    assert of_two_kings(shortlist_spread=0.05, **options) == (0, 0.9)
    assert of_two_kings(settled=0.85, **options) == (0, 0.9)


@pytest.mark.parametrize(("share", "expected"), [(0.0, 0.5), (0.25, 0.6)])
def test_a_first_estimate_keeps_its_share_after_expectimax(share, expected):
    assert of_two_kings(spread=0.2, estimates=(0.8, 0.9), first_share=share) == (1, expected)


@pytest.mark.parametrize(
    ("turn_odds", "of_drawing", "expected"),
    [(1.0, 0.52, (DRAW, 0.52)), (1.1, 0.52, (TURN, 0.5)), (1.1, 0.53, (DRAW, 0.53))],
)
def test_a_turn_is_chosen_over_a_slightly_better_draw_and_keeps_its_own_return(
    turn_odds, of_drawing, expected
):
    searches = searched(TURN_OR_DRAW, for_dollars=True, passes=1)
    assert choice(searches, estimates=(0.5, of_drawing), turn_odds=turn_odds) == expected


@pytest.mark.parametrize("name", ["value", "lookahead"])
def test_with_one_pass_of_draw_1_a_turn_that_costs_nothing_is_not_put_off(name):
    agent = load(name, draw=1, passes=1)
    _, _, action, _ = next(steps_of(agent, {"deal": 5}, draw=1, passes=1))
    assert move_text(action) == "JD-QC"  # by their estimates alone, both would draw


def test_a_users_weights_get_the_second_network_that_they_name_and_no_other():
    def games(agent):
        return [moves_of(agent, deal) for deal in range(3)]

    shipped = games(load("lookahead", effort=1))
    assert games(load(f"{VALUE}:effort=1,second_opinion={SECOND}")) == shipped
    assert games(load(VALUE, effort=1)) != shipped
    assert games(load(VALUE, second_opinion=SECOND)) == games(load("value"))


@pytest.mark.parametrize(
    ("effort", "file", "complaint"),
    [
        (1, "ppo-draw3", "does not hold a value"),
        (1, "value-draw1", "trained for draw=1, not draw=3"),
        (1, "missing", "there is none at"),
    ],
)
def test_a_second_network_that_does_not_fit_is_refused(effort, file, complaint):
    with pytest.raises(ValueError, match=complaint):
        load(VALUE, effort=effort, second_opinion=SHIPPED / f"{file}.safetensors")
