"""Kernels that are called without a look at the arguments' types."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from numba.core.errors import TypingError

from klondike_env import DRAW, env_id
from klondike_env.compiler.calls import Specialised
from klondike_env.encoders.registry import ENCODERS
from klondike_env.engine.shuffle import write_deck


def test_it_gives_what_the_kernel_gives():
    specialised, (ours, expected) = Specialised(write_deck), np.zeros((2, 52), np.int8)
    for deal in range(3):
        specialised.call(deal, ours)
        write_deck(deal, expected)
        assert ours.tolist() == expected.tolist()


def test_a_copy_looks_at_its_own_arguments():
    specialised, deck = Specialised(write_deck), np.zeros(52, np.int8)
    specialised.call(0, deck)
    deck.flags.writeable = False  # as in a pickle that is loaded from shared memory
    with pytest.raises(TypingError, match="readonly"):
        copy.deepcopy(specialised).call(0, deck)


@pytest.mark.parametrize("kind", ENCODERS)
def test_games_with_any_observation_go_on_from_a_pickle(kind):
    envs = gym.make_vec(env_id(3), 40, observation=kind)
    envs.reset(seed=0)
    envs.step([DRAW] * 40)
    loaded = pickle.loads(pickle.dumps(envs))
    np.testing.assert_equal(loaded.step([DRAW] * 40), envs.step([DRAW] * 40))
