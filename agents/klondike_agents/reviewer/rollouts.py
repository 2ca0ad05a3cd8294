"""Rollouts: the reviewer plays on from a position, in the real deal or in sampled worlds.

A *world* is a position with its unseen cards dealt at random. As in GNU Backgammon, a rollout may
stop after a few cards have shown, and has the luck of those cards subtracted.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from klondike_env import CARDS, Int8s, Int64s
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.engine.shuffle import scramble
from klondike_env.model.worlds import fill_unseen, unseen_cards
from ..compact import Layout, position_key, read_state
from ..search.chance import shuffle_cards
from .estimator import Estimates, Estimator
from .lines import Line


def sample_worlds(states: Records, numbers: range) -> Records:
    """Return the worlds with these numbers for each position, those of one position together.

    A world depends on its number and on what has been seen, and never on the real unseen cards.
    """
    worlds = states.repeat(len(numbers))
    _deal(worlds, np.tile(numbers, len(states)), Layout.array(1), np.empty(CARDS, np.int8))
    return worlds


def roll_out(
    estimator: Estimator, states: Records, lines: Sequence[Line], length: int | None = None
) -> tuple[Estimates, Estimates]:
    """Play a line from each position, and then `length` more of the reviewer's, or all of them.

    Returns:
        The estimate where each rollout stopped, and the luck of the cards that it showed.
    """
    states = states.copy()
    luck = estimator.play(states, lines)
    states, rows = estimator.after_look(states), np.arange(len(states))
    estimates = np.empty(len(states))
    for played in itertools.count():
        estimates[rows], plans = estimator.search(states)
        goes_on = np.flatnonzero([len(line) for line in plans])
        if played == length or not len(goes_on):
            break
        states, rows = states[goes_on], rows[goes_on]
        luck[rows] += estimator.play(states, [plans[row] for row in goes_on])
    return estimates, luck


@kernel
def _deal(worlds: Records, numbers: Int64s, layouts: Records, cards: Int8s) -> None:
    for row in range(len(worlds)):
        seed = position_key(read_state(worlds[row], layouts[0])) ^ scramble(numbers[row])
        shuffle_cards(unseen_cards(worlds[row]), seed, cards)
        fill_unseen(worlds[row], cards)
