"""The shipped value network without its search, for use in your own search or training."""

import threading
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from klondike_env.checks import InputError
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int8s, Records
from klondike_env.encoders.decoding import read_views
from klondike_env.engine.cards import CARDS
from klondike_env.engine.state import UNLIMITED, State
from klondike_env.rules import read_rules
from ..compact import Layout, is_won, read_state, unseen_cards
from ..network.features import Features, write_features
from ..search.chance import shuffle_cards
from ..search.returns import sigmoid
from .shipped import value_weights

_STOCKS = 16  # random stocks to average over, where the real one has unseen cards
_HAS_LIMIT, _MIXED_RULES = -1, -2


def win_chance(observations: ArrayLike) -> Floats:
    """Return the shipped value network's estimate of the win probability of each position.

    Where the stock has unseen cards, the estimate is the mean over 16 stocks that it could be.

    Args:
        observations: `"features"` observations or afterstates of games with unlimited passes, in
            shape (n, 848). A single observation is taken as a batch of one.

    Returns:
        The n probabilities.

    Example:
        >>> from klondike_env import Game
        >>> win_chance(Game.deal(0).observation()).shape
        (1,)
    """
    views = read_views(observations, allow_afterstates=True)
    rows, chances = _count_rows(views), np.empty(len(views), np.float32)
    if rows == _HAS_LIMIT:
        raise InputError(
            "with limited passes the value network estimates dollars, not the chance of winning; "
            'get the dollars from load("value", passes=...).ranked_moves'
        )
    if rows == _MIXED_RULES:
        kinds = 2 * views["draw"] + views["split_runs"]
        for kind in np.unique(kinds):
            chances[kinds == kind] = win_chance(np.asarray(observations)[kinds == kind])
    elif rows:
        features, room = Features.array(rows), _this_thread
        _describe(views, room.layouts, room.cards, features, chances)
        values, _ = room.network(read_rules(views[0]))(features)
        _average(views, values, chances)
    return chances


class _Room(threading.local):
    """The networks and scratch space of one thread, which are kept since a call may be tiny."""

    def __init__(self) -> None:
        self.layouts, self.cards = Layout.array(1), np.empty(CARDS, np.int8)
        self.network = cache(lambda rules: value_weights(rules).network())


_this_thread = _Room()


@kernel
def _count_stocks(view: State) -> int:
    return _STOCKS if view.never_drawn else 1


@kernel
def _count_rows(views: Records) -> int:
    """How many positions the network must estimate, unless one network cannot serve them all."""
    count, is_mixed = 0, False
    for view in views:
        if view.passes != UNLIMITED:
            return _HAS_LIMIT
        is_mixed |= view.draw != views[0].draw or view.split_runs != views[0].split_runs
        count += _count_stocks(view)
    return _MIXED_RULES if is_mixed else count


@kernel
def _describe(views: Records, layouts: Records, cards: Int8s, out: Records, won: Floats) -> None:
    """Write the features of each view with each of its stocks, and 1 for a view that is won."""
    row = 0
    for index in range(len(views)):
        view: State = views[index]
        never_drawn, position = view.never_drawn, read_state(view, layouts[0])
        unseen = unseen_cards(position)
        for stock in range(_count_stocks(view)):
            if never_drawn:
                shuffle_cards(unseen, stock, cards)
                for place in range(never_drawn):
                    view.talon[view.talon_size - 1 - place] = cards[place]
                view.never_drawn = view.waste_size = 0
                position = read_state(view, layouts[0])
            write_features(position, layouts[0], out[row])
            row += 1
        view.never_drawn, won[index] = never_drawn, is_won(position, layouts[0])


@kernel
def _average(views: Records, values: Floats, chances: Floats) -> None:
    """Give each view that is not won the mean estimate over its stocks."""
    start = 0
    for index in range(len(views)):
        count, total = _count_stocks(views[index]), 0.0
        for value in values[start : start + count]:
            total += sigmoid(float(value))
        chances[index] = max(chances[index], total / count)
        start += count
