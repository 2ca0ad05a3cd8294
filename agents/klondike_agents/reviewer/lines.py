"""Lines of play: the planning moves that the reviewer would make, up to the next card to show."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from klondike_env.compiler.bits import widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int64s, Records
from klondike_env.engine.actions import (
    DRAW,
    FIRST_HOST,
    UP,
    Action,
    action_of,
    card_of,
    is_among,
    target_of,
)
from klondike_env.engine.expansion import NO_MOVE, append_table_moves
from klondike_env.engine.state import State
from ..compact import (
    EITHER_TWIN,
    Layout,
    Position,
    is_won,
    list_moves,
    planning_action,
    play,
    position_key,
    read_state,
)

Line: TypeAlias = Int64s

NO_LINE: Line = np.empty(0, np.int64)
_UNPLAYABLE, _WON = 0, 1  # in place of a position's key
_MOST_TABLE_MOVES = 26  # for one planning move: the draws of a whole pass, a recycle, and the move


def padded(lines: Sequence[Line]) -> Int64s:
    """Return lines as the rows of one array. Each row ends with at least one `NO_MOVE`."""
    rows = np.full((len(lines), 1 + max(map(len, lines), default=0)), NO_MOVE)
    for row, line in zip(rows, lines, strict=True):
        row[: len(line)] = line
    return rows


def table_moves(states: Records, index: int, line: Line) -> list[Action]:
    """Return the table moves that play a line from `states[index]`, draws and splits included."""
    moves = np.empty(_MOST_TABLE_MOVES * len(line), np.int64)
    count = _write_table_moves(states[index : index + 1].copy(), line, moves)
    return [int(move) for move in moves[:count]]


@kernel
def _write_table_moves(states: Records, line: Line, out: Int64s) -> int:
    state: State = states[0]
    count = 0
    for planned in line:
        count = append_table_moves(state, planning_action(state, widen(planned)), out, count)
    return count


@kernel
def place_in_line(line: Line, action: Action) -> int:
    """Where a line first makes the move `action`, to whichever column. If nowhere, its length."""
    for place in range(len(line)):
        planned = widen(line[place])
        is_same_way = (target_of(planned) == UP) == (target_of(action) == UP)
        if card_of(planned) == card_of(action) and is_same_way:
            return place
    return len(line)


@kernel
def line_holds(
    states: Records,
    index: int,
    action: Action,
    shows_card: bool,
    line: Line,
    place: int,
    layouts: Records,
) -> bool:
    """Whether the end of a line from `states[index]` can still be reached after `action`.

    The line is then played without its move at `place`. So a player may make the reviewer's moves
    in another order, and may draw or split on the way, at no cost. `states[index + 1]` is the
    position after `action`, which is not read if the action shows a card.
    """
    layout: Layout = layouts[0]
    before = read_state(states[index], layout)
    end = _key_of_end(before, layout, line, len(line))
    after = play(before, layout, action) if shows_card else read_state(states[index + 1], layout)
    return _key_of_end(after, layout, line, place) == end


@kernel
def _key_of_end(position: Position, layout: Layout, line: Line, skipped: int) -> int:
    for place in range(len(line)):
        move = widen(line[place])
        if place == skipped:
            continue
        if position.on_second_host == EITHER_TWIN and move != DRAW and target_of(move) != UP:
            move = action_of(card_of(move), FIRST_HOST)
        if position.turning or not is_among(list_moves(position, layout), move):
            return _UNPLAYABLE
        position = play(position, layout, move)
    return _WON if is_won(position, layout) else position_key(position)
