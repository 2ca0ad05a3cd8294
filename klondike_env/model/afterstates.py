"""Afterstates: the position after each move, before any card that the move reveals is known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..checks import InputError
from ..compiler.jit import kernel
from ..compiler.records import Floats, Int8s, Int64s, Records
from ..encoders.decoding import read_views
from ..encoders.features import OBSERVATION_SIZE, write_observation
from ..engine.actions import ACTIONS, CONCEDE, Action, card_of, is_among
from ..engine.cards import CARDS, only
from ..engine.planning import apply_planning_move, planning_moves
from ..engine.rules import apply_move, legal_moves
from ..engine.scoring import turns_card
from ..engine.state import NO_COLUMN, State, index_cards, locate
from ..notation import MOVE_TEXTS
from .worlds import fill_unseen, write_unseen

_ALL_LEGAL = -1
# A dummy card. It is the head of a column whose top card is face down, so that the column is not
# counted as a gap.
_UNTURNED = CARDS


class Afterstates(NamedTuple):
    """What `afterstates` returns: an entry for each move of each mask, by row and then by action.

    Attributes:
        rows: The index of the move's observation and mask.
        actions: The move's action.
        observations: The afterstate, laid out as `"features"`, in shape (entries, 848).
    """

    rows: Int64s
    actions: Int64s
    observations: Floats


def afterstates(observations: ArrayLike, masks: ArrayLike) -> Afterstates:
    """List the position after each move in each mask, before any card is revealed.

    After a move that reveals nothing, the afterstate is the next observation, except that a
    planning id also finishes a game that is as good as won. A card that the move would show stays
    unseen: an uncovered card is still face down, and drawn cards lie in the waste while
    `never_drawn` still counts them. Conceding leaves the position as it is.

    Args:
        observations: `"features"` in shape (n, 848), `"cards"`, or a single one of either.
        masks: Masks of table moves or of planning moves, in shape (n, 158), or a single one.

    Returns:
        Three arrays with an entry for each move.

    Example:
        >>> from klondike_env import Game
        >>> game = Game.deal(0)
        >>> rows, actions, after = afterstates(game.observation(), game.action_mask())
        >>> after.shape == (len(game.legal_moves()), 848)
        True
    """
    views, allowed = read_views(observations), np.atleast_2d(masks)
    if allowed.shape != (len(views), ACTIONS) or allowed.dtype.kind not in "biuf":
        raise InputError(
            f"masks must be bools or numbers in shape ({len(views)}, {ACTIONS}), one for each "
            f"observation, not {allowed.dtype} in shape {np.shape(masks)}"
        )
    rows, actions = np.divmod(np.flatnonzero(allowed != 0), ACTIONS)
    after = np.empty((len(rows), OBSERVATION_SIZE), np.float32)
    scratch = State.array(1), np.empty(CARDS, np.int8)
    if (index := _write_afterstates(views, rows, actions, scratch, after)) != _ALL_LEGAL:
        raise InputError(
            f"mask {rows[index]} has {MOVE_TEXTS[actions[index]]}, "
            "which is not legal in its observation"
        )
    return Afterstates(rows, actions, after)


@kernel
def _write_afterstates(
    views: Records, rows: Int64s, actions: Int64s, scratch: tuple[Records, Int8s], out: Floats
) -> int:
    """Write the afterstates. Return the index of the first illegal move, or `_ALL_LEGAL`."""
    states, cards = scratch
    # The engine needs every card to play a move. Any order of the unseen cards will do, since
    # whatever a move shows is hidden again.
    for row in range(len(views)):
        write_unseen(views[row], cards)
        fill_unseen(views[row], cards)
    for index in range(len(rows)):
        states[0] = views[rows[index]]
        if actions[index] != CONCEDE and not _apply_unrevealed(states[0], actions[index]):
            return index
        write_observation(states[0], out[index])
    return _ALL_LEGAL


@kernel
def _apply_unrevealed(state: State, action: Action) -> bool:
    """Play a table move or a planning move, if it is legal, and hide what it shows."""
    never_drawn = state.never_drawn
    column = locate(state, card_of(action))[0] if turns_card(state, action) else NO_COLUMN
    if is_among(legal_moves(state), action):
        apply_move(state, action)
    elif is_among(planning_moves(state), action):
        apply_planning_move(state, action)
    else:
        return False
    state.never_drawn = never_drawn
    if column != NO_COLUMN:
        state.face_down[column] += 1
        index_cards(state)
        state.heads |= only(_UNTURNED)
    return True
