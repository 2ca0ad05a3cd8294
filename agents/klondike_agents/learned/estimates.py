"""The shipped value network without its search, for use in your own search or training."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from klondike_env.checks import InputError
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Bools, Floats, Int8s, Int64s, Records
from klondike_env.encoders.decoding import read_views
from klondike_env.engine.cards import CARDS
from klondike_env.engine.state import UNLIMITED, State
from klondike_env.rules import read_rules
from ..compact import Layout, is_won, read_state, unseen_cards
from ..network.features import Features, write_features
from ..search.chance import shuffle_cards
from .shipped import value_weights

_STOCKS = 16  # random stocks to average over, where the real one has unseen cards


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
    if (views["passes"] != UNLIMITED).any():
        raise InputError(
            "with limited passes the value network estimates dollars, not the chance of winning; "
            'get the dollars from load("value", passes=...).ranked_moves'
        )
    chances = np.empty(len(views), np.float32)
    kinds = 2 * views["draw"] + views["split_runs"]  # these two rules choose the weights
    for kind in np.unique(kinds):
        chances[kinds == kind] = _estimate(views[kinds == kind])
    return chances


def _estimate(views: Records) -> Floats:
    counts = np.where(views["never_drawn"] > 0, _STOCKS, 1)
    starts, total = counts.cumsum() - counts, int(counts.sum())
    features, won = Features.array(total), np.empty(total, np.bool_)
    shuffles = np.arange(total) - starts.repeat(counts)
    _describe(
        views.repeat(counts), shuffles, Layout.array(1), np.empty(CARDS, np.int8), features, won
    )
    values, _ = value_weights(read_rules(views[0])).network()(features)
    chances = np.where(won, 1, expit(values))
    return (np.add.reduceat(chances, starts) / counts).astype(np.float32)


@kernel
def _describe(
    views: Records, shuffles: Int64s, layouts: Records, cards: Int8s, out: Records, won: Bools
) -> None:
    """Write each position's features and whether it is won, with unseen stock cards filled in."""
    for row in range(len(views)):
        view: State = views[row]
        if view.never_drawn:
            shuffle_cards(unseen_cards(read_state(view, layouts[0])), shuffles[row], cards)
            for index in range(view.never_drawn):
                view.talon[view.talon_size - 1 - index] = cards[index]
            view.never_drawn = view.waste_size = 0
        position = read_state(view, layouts[0])
        write_features(position, layouts[0], out[row])
        won[row] = is_won(position, layouts[0])
