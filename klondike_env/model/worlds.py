"""Worlds: the positions that a player's view could be."""

import numpy as np
from numpy.typing import ArrayLike

from klondike_env.checks import check_integer
from klondike_env.compiler.bits import lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int8s, Records
from klondike_env.engine.cards import ALL_CARDS, CARDS
from klondike_env.engine.shuffle import next_below
from klondike_env.engine.state import COLUMNS, State, seen_indices, talon_cards
from klondike_env.model.positions import Positions, of_states
from klondike_env.observation import read_views

MOST_WORLDS = 1 << 22  # 1.5 GB


def sample_worlds(
    observation: ArrayLike, count: int, seed: np.random.Generator | int | None = None
) -> Positions:
    """`count` positions that agree with an observation, each with its own shuffle of unseen cards.

    Every order of those cards is equally likely. For a batch of observations, there are `count`
    worlds for the first, then `count` for the second, and so on.
    """
    views = read_views(observation)
    count = check_integer("count", count, 1, MOST_WORLDS // max(len(views), 1))
    if not (seed is None or isinstance(seed, np.random.Generator)):
        seed = check_integer("seed, unless a Generator or None,", seed, 0, 2**64 - 1)
    worlds, random_state = views.repeat(count), int(np.random.default_rng(seed).integers(2**63))
    _deal_unseen(worlds, random_state, np.empty(CARDS, np.int8))
    return of_states(worlds)


@kernel
def _deal_unseen(views: Records, random_state: int, cards: Int8s) -> None:
    for index in range(len(views)):
        for last in range(write_unseen(views[index], cards) - 1, 0, -1):
            random_state, other = next_below(random_state, last + 1)
            cards[last], cards[other] = cards[other], cards[last]
        fill_unseen(views[index], cards)


@kernel
def write_unseen(view: State, out: Int8s) -> int:
    """List the cards that have not been seen, and count them."""
    unseen = ALL_CARDS & ~(view.foundations | view.face_up | talon_cards(view, seen_indices(view)))
    count = 0
    while unseen:
        out[count] = lowest_bit(unseen)
        unseen = without_lowest_bit(unseen)
        count += 1
    return count


@kernel
def fill_unseen(view: State, cards: Int8s) -> None:
    """Make a world of a view, by putting `cards` in the places of the unseen ones."""
    dealt = 0
    for column in range(COLUMNS):
        for row in range(int(view.face_down[column])):
            view.columns[column, row] = cards[dealt]
            dealt += 1
    for index in range(view.talon_size - view.never_drawn, view.talon_size):
        view.talon[index] = cards[dealt]
        dealt += 1
