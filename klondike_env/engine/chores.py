"""Planning moves played at the table, one table move at a time.

These kernels read only cards that have been seen, so they do the same on a state and on its view.
"""

from ..compiler.jit import kernel
from ..compiler.records import Int8s, Record
from .actions import CONCEDE, DRAW, Action, is_among, movable_cards, write_mask
from .history import History, record_move, restart_history, without_repeats
from .planning import is_as_good_as_won, next_finishing_move, next_table_move, planning_moves
from .rules import is_won
from .state import UNLIMITED, State

ASK = -1  # in place of a table move: the player must choose a planning move


class ChoreState(Record):
    """What is kept during one game."""

    move: Action  # the planning move under way, or CONCEDE for none
    history: History  # of planning positions, which is not that of the table


@kernel
def restart_chores(chore_state: ChoreState) -> None:
    chore_state.move = CONCEDE
    restart_history(chore_state.history)


@kernel
def next_chore(chore_state: ChoreState, state: State) -> Action:
    """The table move that needs no decision, which the caller then plays, or else `ASK`."""
    if state.never_drawn and state.passes == UNLIMITED:
        return DRAW
    moves = planning_moves(state)
    if is_among(moves, chore_state.move):
        return _continue_move(chore_state, state)
    if is_as_good_as_won(state):
        return CONCEDE if is_won(state) else next_finishing_move(state)
    if movable_cards(moves) == 0:
        return DRAW if moves.draw else CONCEDE
    return ASK


@kernel
def write_planning_mask(
    chore_state: ChoreState, state: State, mask_repeats: bool, out: Int8s
) -> None:
    moves = planning_moves(state)
    write_mask(without_repeats(chore_state.history, state, moves) if mask_repeats else moves, out)


@kernel
def can_begin_move(state: State, move: Action) -> bool:
    return move == CONCEDE or is_among(planning_moves(state), move)


@kernel
def begin_move(chore_state: ChoreState, state: State, move: Action) -> Action:
    """The first table move of a legal planning move. `next_chore` gives the others."""
    if move == CONCEDE:
        return CONCEDE
    record_move(chore_state.history, state, move)
    chore_state.move = move
    return _continue_move(chore_state, state)


@kernel
def _continue_move(chore_state: ChoreState, state: State) -> Action:
    action = next_table_move(state, chore_state.move)
    if action == chore_state.move:
        chore_state.move = CONCEDE
    return action
