"""Remembered values against fresh ones."""

import numpy as np
import pytest

from klondike_agents import load
from klondike_agents.learned.shipped import value_weights
from klondike_agents.network.features import features_of
from klondike_agents.network.small import CompiledSmall
from klondike_agents.search.choosing import Memo, recall_or_evaluate
from klondike_env import Rules
from playing import steps_of


@pytest.fixture(scope="module")
def network():
    return CompiledSmall(value_weights(Rules(draw=3)).arrays)


@pytest.fixture(scope="module")
def features():
    steps = steps_of(load("greedy", moves="planning"), {"deal": 7}, planning=True)
    return features_of(np.array([observation for observation, *_ in steps]))


def recalled(memo, network, features):
    room = network.parameters[0], network.activations[0]
    return [recall_or_evaluate(memo, *room, each) for each in features]


def test_a_position_that_comes_again_is_not_evaluated_again(network, features):
    memo, blank = Memo.new(), CompiledSmall({})
    fresh = network(features)[0].tolist()
    assert recalled(memo, network, features) == fresh
    assert recalled(memo, blank, features) == fresh != blank(features)[0].tolist()


def test_positions_that_differ_in_any_one_feature_are_told_apart(network, features):
    sets = features["card_sets"].shape[1]
    changed = features[:1].repeat(sets + 3)
    changed["card_sets"][range(sets), range(sets)] ^= 1 << 20
    changed["facts"][sets] ^= 1
    changed["order"][sets + 1, :2] = changed["order"][sets + 1, 1::-1].copy()
    memo = Memo.new()
    assert recalled(memo, network, changed) == network(changed)[0].tolist()
    assert np.count_nonzero(memo.keys) == len(changed)
