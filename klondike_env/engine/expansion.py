"""Planning moves played at the table, one table move at a time.

A planning move *expands* to the draws or the split that it implies, and then the move itself. A
planning game also implies its opening look through the stock, and the finish of a game that is as
good as won. `next_table_move` is the one place that spells these out.

These kernels read only cards that have been seen, so they do the same on a state and on its
*view*, which is that state without its unseen cards.
"""

from collections.abc import Iterator

from ..compiler.jit import kernel
from ..compiler.records import Int8s, Int64s, Record
from .actions import CONCEDE, DRAW, Action, card_of, is_among, movable_cards
from .history import History, record_move, restart_history, without_repeats
from .planning import (
    is_as_good_as_won,
    is_split,
    needs_opening_look,
    next_finishing_move,
    planning_moves,
    unloading_move,
)
from .rules import apply_move, is_won, write_table_mask
from .state import State, is_in_talon, waste_top

NO_MOVE = -1


@kernel
def first_table_move(state: State, move: Action) -> Action:
    """Return the first table move of a legal planning move: a draw, a split, or `move` itself."""
    card = card_of(move)
    if move == DRAW or (is_in_talon(state, card) and waste_top(state) != card):
        return DRAW
    return unloading_move(state, card) if is_split(state, move) else move


@kernel
def append_table_moves(state: State, move: Action, out: Int64s, length: int) -> int:
    """Play a legal planning move, append its table moves to `out`, and return the new length."""
    while True:
        action = first_table_move(state, move)
        apply_move(state, action)
        out[length] = action
        length += 1
        if action == move:
            return length


@kernel
def next_table_move(state: State, move: Action) -> Action:
    """Return the next table move of a planning game, or `NO_MOVE` if the player has to choose.

    `move` is the planning move that is under way, or `NO_MOVE` if there is none.
    """
    if needs_opening_look(state):
        return DRAW
    if move != NO_MOVE:
        return first_table_move(state, move)
    is_finishing = is_as_good_as_won(state) and not is_won(state)
    return next_finishing_move(state) if is_finishing else NO_MOVE


def play_table_moves(state: State, move: Action) -> Iterator[Action]:
    """Play a legal planning move on `state`, and yield each table move before it is played."""
    while (action := next_table_move(state, move)) != NO_MOVE:
        yield action
        apply_move(state, action)
        if action == move:
            move = NO_MOVE


class Expansion(Record):
    """The memory of one game in which a player of planning moves plays at the table."""

    move: Action  # the planning move under way, or NO_MOVE
    history: History  # the planning positions met, which differ from the table's history


@kernel
def restart_expansion(expansion: Expansion) -> None:
    expansion.move = NO_MOVE
    restart_history(expansion.history)


@kernel
def next_implied_move(expansion: Expansion, state: State) -> Action:
    """Return the table move to play next, or `NO_MOVE` if the player has to choose.

    It is `CONCEDE` where a planning id would have ended the game: if no planning move is left, or
    if the game is won and a caller asks all the same.
    """
    moves = planning_moves(state)
    if expansion.move != NO_MOVE and not is_among(moves, expansion.move):
        expansion.move = NO_MOVE  # the caller has played something else
    action = next_table_move(state, expansion.move)
    if action == expansion.move:
        expansion.move = NO_MOVE
    if action == NO_MOVE and (is_won(state) or not (movable_cards(moves) or moves.draw)):
        return CONCEDE
    return action


@kernel
def write_planning_mask(expansion: Expansion, state: State, mask_repeats: bool, out: Int8s) -> None:
    """Fill in the mask that a planning id would give."""
    moves = planning_moves(state)
    if mask_repeats:
        moves = without_repeats(expansion.history, state, moves)
    write_table_mask(state, moves, out)


@kernel
def can_begin_move(state: State, move: Action) -> bool:
    return move == CONCEDE or is_among(planning_moves(state), move)


@kernel
def begin_move(expansion: Expansion, state: State, move: Action) -> Action:
    """Begin a legal planning move, and return its first table move.

    `next_implied_move` gives the rest.
    """
    if move == CONCEDE:
        return CONCEDE
    record_move(expansion.history, state, move)
    expansion.move = move
    return next_implied_move(expansion, state)
