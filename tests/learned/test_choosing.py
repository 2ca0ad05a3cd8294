"""The choice among leaves, with networks whose answers are set by hand."""

import numpy as np
import pytest

from klondike_agents import load
from klondike_agents.learned.shipped import SHIPPED
from klondike_agents.search.choosing import Chooser, Effort
from playing import moves_of
from searching import BUDGET, ONE_CHANCE_IN_TWO, searched

VALUE, OPINION = SHIPPED / "value-draw3.safetensors", SHIPPED / "opinion-draw3.safetensors"

# Either king can go to an empty column, and then the other, so every line ends in another turn.
TWO_KINGS = "Foundations: 9H KD KC TS\n1: <TH> <JH> KH\n2: <JS> <QS> <QH> KS"


def saying(*chances):
    logits = np.log(np.array(chances) / (1 - np.array(chances)))
    return lambda features: (logits[: len(features)], None)


def choice(second, spread):
    """The place of the chosen leaf among the first two, and its worth."""
    searches = searched(TWO_KINGS)
    tree = searches[0].tree
    assert tree.leaf_count >= 2
    leaves = tree.leaves[:2].tolist()
    chooser = Chooser(ONE_CHANCE_IN_TWO, Effort(BUDGET, 2, spread, BUDGET), second)
    leaf, worth = chooser.choose(searches, leaves)
    return leaves.index(leaf), worth


def test_alone_the_first_of_equal_leaves_is_chosen():
    assert choice(None, spread=0.1) == (0, pytest.approx(0.5))


def test_a_second_opinion_has_half_of_the_say_in_which_leaves_are_looked_past():
    assert choice(saying(0.5, 0.8), spread=0.1) == (1, pytest.approx(0.65))


def test_a_second_opinion_has_a_third_of_the_say_after_the_look():
    assert choice(saying(0.5, 0.8), spread=0.2) == (1, pytest.approx(0.6))


def test_a_users_weights_get_the_second_opinion_that_they_name_and_no_other():
    def games(agent):
        return [moves_of(agent, deal) for deal in range(3)]

    shipped = games(load("lookahead", effort=1))
    assert games(load(f"{VALUE}:effort=1,second_opinion={OPINION}")) == shipped
    assert games(load(VALUE, effort=1)) != shipped


@pytest.mark.parametrize(
    ("effort", "file", "complaint"),
    [
        (0, "opinion-draw3", "an effort of 1 or more"),
        (1, "ppo-draw3", "does not hold a value"),
        (1, "value-draw1", "trained for draw=1, not draw=3"),
        (1, "missing", "there is none at"),
    ],
)
def test_a_second_opinion_that_does_not_fit_is_refused(effort, file, complaint):
    with pytest.raises(ValueError, match=complaint):
        load(VALUE, effort=effort, second_opinion=SHIPPED / f"{file}.safetensors")
