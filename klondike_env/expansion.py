"""A planning game written out as table moves."""

from collections.abc import Iterable, Iterator

from klondike_env.engine.actions import DRAW, Action
from klondike_env.engine.planning import is_as_good_as_won, next_finishing_move, next_table_move
from klondike_env.engine.rules import apply_move, is_won
from klondike_env.engine.state import State


def table_moves(state: State, planning_moves: Iterable[Action]) -> list[Action]:
    """Play legal planning moves on `state`, with the opening look and any finish."""
    played = []
    for move in _moves_to_play(state, planning_moves):
        apply_move(state, move)
        played.append(move)
    return played


def _moves_to_play(state: State, planning_moves: Iterable[Action]) -> Iterator[Action]:
    """Each move must be played before the next is asked for."""
    while state.never_drawn:
        yield DRAW
    for action in planning_moves:
        while (chore := next_table_move(state, action)) != action:
            yield chore
        yield action
        while is_as_good_as_won(state) and not is_won(state):
            yield next_finishing_move(state)
