"""Remembered values against fresh ones."""

import numpy as np
import pytest

from klondike_agents import load
from klondike_agents.learned.shipped import value_weights
from klondike_agents.network.features import features_of
from klondike_agents.network.small import CompiledSmall
from klondike_agents.search.exploring import CachedNetwork
from klondike_env import Rules
from playing import steps_of


@pytest.fixture(scope="module")
def network():
    return CompiledSmall(value_weights(Rules(draw=3)).arrays)


@pytest.fixture(scope="module")
def features():
    steps = steps_of(load("greedy", moves="planning"), {"deal": 7}, planning=True)
    return features_of(np.array([observation for observation, *_ in steps]))


def test_a_position_is_evaluated_once_in_a_call_and_never_again(network, features):
    asked = []
    cached = CachedNetwork(lambda rows: asked.append(len(rows)) or network(rows), 1000)
    twice, fresh = np.concatenate([features, features]), network(features)[0].tolist()
    assert cached(twice[:3]).tolist() == fresh[:3]
    assert cached(twice).tolist() == cached(twice).tolist() == fresh * 2
    assert asked == [3, len({row.tobytes() for row in features}) - 3]


def test_positions_that_differ_in_any_one_feature_are_told_apart(features):
    sets = features["card_sets"].shape[1]
    changed = features[:1].repeat(sets + 3)
    changed["card_sets"][range(sets), range(sets)] ^= 1 << 20
    changed["facts"][sets] ^= 1
    changed["order"][sets + 1, :2] = changed["order"][sets + 1, 1::-1].copy()
    numbered = CachedNetwork(lambda rows: (np.arange(len(rows), dtype=np.float32), None), 100)
    assert numbered(changed).tolist() == list(range(len(changed)))
