"""Planning moves played at the table, one table move at a time.

These kernels read only cards that have been seen, so they do the same on a state and on its view.
"""

from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int8s, Record
from klondike_env.engine.actions import CONCEDE, DRAW, Action, is_among, movable_cards, write_mask
from klondike_env.engine.history import History, record_move, restart_history, without_repeats
from klondike_env.engine.planning import (
    is_as_good_as_won,
    next_finishing_move,
    next_table_move,
    planning_moves,
)
from klondike_env.engine.rules import is_won
from klondike_env.engine.state import UNLIMITED, State

ASK = -1  # in place of a table move: the player must choose a planning move


class Errand(Record):
    """What is kept during one game."""

    move: Action  # the planning move under way, or CONCEDE for none
    history: History  # of planning positions, which is not that of the table


@kernel
def restart_errand(errand: Errand) -> None:
    errand.move = CONCEDE
    restart_history(errand.history)


@kernel
def next_chore(errand: Errand, state: State) -> Action:
    """The table move that needs no decision, which the caller then plays, or else `ASK`."""
    if state.never_drawn and state.passes == UNLIMITED:
        return DRAW
    moves = planning_moves(state)
    if is_among(moves, errand.move):
        return _continue_move(errand, state)
    if is_as_good_as_won(state):
        return CONCEDE if is_won(state) else next_finishing_move(state)
    if movable_cards(moves) == 0:
        return DRAW if moves.draw else CONCEDE
    return ASK


@kernel
def write_planning_mask(errand: Errand, state: State, mask_repeats: bool, out: Int8s) -> None:
    moves = planning_moves(state)
    write_mask(without_repeats(errand.history, state, moves) if mask_repeats else moves, out)


@kernel
def can_begin_move(state: State, move: Action) -> bool:
    return move == CONCEDE or is_among(planning_moves(state), move)


@kernel
def begin_move(errand: Errand, state: State, move: Action) -> Action:
    """The first table move of a legal planning move. `next_chore` gives the others."""
    if move == CONCEDE:
        return CONCEDE
    record_move(errand.history, state, move)
    errand.move = move
    return _continue_move(errand, state)


@kernel
def _continue_move(errand: Errand, state: State) -> Action:
    action = next_table_move(state, errand.move)
    if action == errand.move:
        errand.move = CONCEDE
    return action
