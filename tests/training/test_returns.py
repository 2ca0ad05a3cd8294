"""Returns and advantages, on games that are short enough to work out by hand."""

import numpy as np
import pytest

from klondike_training.train import value
from klondike_training.train.ppo_threaded import generalised_advantages, sample


def afterstate_targets(td_lambda, **columns):
    transitions = value.Transition.array(len(columns["best"]))
    for name, column in columns.items():
        transitions[name] = column
    targets = np.full((len(transitions) - 1, 1), np.nan, np.float32)
    value.write_targets(transitions.reshape(-1, 1), td_lambda, targets)
    return targets[:, 0]


def test_an_afterstate_learns_the_return_of_the_next_decision_in_its_own_game():
    """The second decision explores, the third wins, and the fourth is of a new game."""
    targets = afterstate_targets(
        0.5, best=[0.5, 0.6, 1, 0.3, 0.2], chosen=[0.5, 0.4, 0, 0.3, 0.2], goes_on=[1, 1, 0, 1, 1]
    )
    assert targets == pytest.approx([0.6 + 0.5 * (1 - 0.4), 1, np.nan, 0.2], nan_ok=True)


def test_for_dollars_an_afterstate_learns_its_share_of_the_cards_still_down():
    targets = afterstate_targets(0.5, best=[0.4, 20 / 52], certain=[4 / 52, 0], goes_on=[1, 0])
    assert targets == pytest.approx([16 / 48])


def test_advantages_stop_at_the_end_of_a_game():
    rewards, values = np.array([[0.0], [1], [0]]), np.array([[0.5], [0.6], [0.3], [0.4]])
    advantages = generalised_advantages(rewards, values, np.array([[0.9], [0], [0.9]]), 0.5)
    first = (0.9 * 0.6 - 0.5) + 0.5 * 0.9 * (1 - 0.6)
    assert advantages[:, 0] == pytest.approx([first, 1 - 0.6, 0.9 * 0.4 - 0.3])


def test_actions_are_drawn_from_the_softmax_within_the_mask():
    logits, masks = np.full((4, 158), 9, np.float32), np.zeros((4, 158), bool)
    logits[:, [5, 70]], masks[:, [5, 70]] = np.log([1, 3]), True
    actions, log_probabilities = np.empty(4, np.int64), np.empty(4, np.float32)
    sample(logits, masks, np.float32([0, 0.24, 0.26, 1]), actions, log_probabilities)
    assert actions.tolist() == [5, 5, 70, 70]
    assert np.exp(log_probabilities) == pytest.approx([0.25, 0.25, 0.75, 0.75])
