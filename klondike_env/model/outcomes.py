"""Chance as a step of its own: the cards that may show after a move, and what each leads to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compiler.bits import count_bits, lowest_bit, without_lowest_bit
from ..compiler.jit import kernel
from ..compiler.records import Floats, Int8s, Int64s, Records
from ..encoders.decoding import read_views
from ..encoders.features import OBSERVATION_SIZE, write_observation
from ..engine.cards import CARDS, NO_CARD, Card
from ..engine.state import COLUMNS, NO_COLUMN, State
from .worlds import fill_unseen, unseen_cards, write_unseen


class Outcomes(NamedTuple):
    """An entry for each card that may show in each afterstate, by afterstate and then by card.

    Attributes:
        parents: The index of the afterstate.
        cards: The card that shows, or -1 if nothing does.
        probabilities: The chance of that card. Those of one afterstate add up to 1.
        positions: The position with that card face up, in shape (entries, 848).
    """

    parents: Int64s
    cards: Int64s
    probabilities: NDArray[np.float64]
    positions: Floats


def outcomes(afterstates: ArrayLike) -> Outcomes:
    """List the cards that may show next in each afterstate, with the positions that they give.

    Every unseen card is equally likely. An afterstate in which nothing shows has one entry, with
    the card -1 and the position unchanged.

    A draw in draw-3 may show up to three unseen cards. One call names one of them, from the lowest
    in the waste to the top one, so `positions` are afterstates again until the last is named.
    Otherwise they are the observations that the environment would give, before a planning id
    finishes a game that is as good as won.

    Args:
        afterstates: From `afterstates`, in shape (n, 848), or a single one.

    Returns:
        Four arrays with an entry for each outcome.

    Example:
        >>> from klondike_env import Game, afterstates
        >>> game = Game.deal(0, draw=1)
        >>> _, _, after = afterstates(game.observation(), game.action_mask())
        >>> len(outcomes(after[-1]).cards)  # a draw may show any of the 45 unseen cards
        45
    """
    views = read_views(afterstates, allow_afterstates=True)
    count = _count_outcomes(views)
    listed = Outcomes(
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(count),
        np.empty((count, OBSERVATION_SIZE), np.float32),
    )
    _write_outcomes(views, State.array(1), np.empty(CARDS, np.int8), *listed)
    return listed


@kernel
def _turning_column(view: State) -> int:
    """The column whose top card is face down, if there is one."""
    for column in range(COLUMNS):
        if 0 < view.face_down[column] == view.heights[column]:
            return column
    return NO_COLUMN


@kernel
def _cards_that_may_show(view: State) -> int:
    # The cards that an afterstate has drawn lie in the waste, but `never_drawn` still counts them.
    has_drawn_unseen = view.waste_size > view.talon_size - view.never_drawn
    return unseen_cards(view) if has_drawn_unseen or _turning_column(view) != NO_COLUMN else 0


@kernel
def _count_outcomes(views: Records) -> int:
    count = 0
    for view in views:
        count += max(count_bits(_cards_that_may_show(view)), 1)
    return count


@kernel
def _write_outcomes(
    views: Records,
    scratch: Records,
    spare_cards: Int8s,
    parents: Int64s,
    cards: Int64s,
    probabilities: NDArray[np.float64],
    positions: Floats,
) -> None:
    entry = 0
    for row in range(len(views)):
        left = _cards_that_may_show(views[row])
        count = max(count_bits(left), 1)
        for _ in range(count):
            card = lowest_bit(left) if left else NO_CARD
            scratch[0] = views[row]
            if card != NO_CARD:
                _show(scratch[0], card)
            write_unseen(scratch[0], spare_cards)  # any world will do, as the rest stays hidden
            fill_unseen(scratch[0], spare_cards)
            write_observation(scratch[0], positions[entry])
            parents[entry], cards[entry], probabilities[entry] = row, card, 1 / count
            entry, left = entry + 1, without_lowest_bit(left)


@kernel
def _show(view: State, card: Card) -> None:
    """Put `card` face up in the next place of an afterstate that waits for one."""
    column = _turning_column(view)
    if column == NO_COLUMN:
        view.talon[view.talon_size - view.never_drawn] = card
        view.never_drawn -= 1
    else:
        view.face_down[column] -= 1
        view.columns[column, view.face_down[column]] = card
        view.face_up |= 1 << card
