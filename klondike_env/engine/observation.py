"""The observation: a position as a player with perfect memory knows it, and the way back.

It is a block of features for each card, then a few for the table, all from 0 to 1.
"""

import numpy as np

from klondike_env.engine.bits import count_bits, lowest_bit
from klondike_env.engine.cards import (
    ALL_CARDS,
    CARDS,
    NO_CARD,
    SUITS,
    Card,
    foundation_tops,
    has,
    hosts,
    next_up,
    only,
    safe_cards,
)
from klondike_env.engine.jit import inlined_kernel, kernel
from klondike_env.engine.planning import reachable_cards, uncoverable_cards
from klondike_env.engine.records import Floats
from klondike_env.engine.rules import fits_first_host, fits_second_host
from klondike_env.engine.simd import write_membership
from klondike_env.engine.table import (
    COLUMNS,
    DEALT_FACE_DOWN,
    DEALT_TO_STOCK,
    UNLIMITED,
    Table,
    card_at,
    count_face_down,
    index_cards,
    seen_indices,
    talon_card,
    talon_cards,
    waste_top,
)

OBSERVATION_VERSION = 0

CARD_FEATURES = (
    "unseen",
    "on_foundation",
    "in_column",  # face up
    "in_waste",
    "in_stock",  # and seen on an earlier pass
    "on_top",  # of a column, the waste or a foundation
    "uncoverable",  # on top of a column, or its load can move to its twin
    "heads_run",
    "reachable",  # drawing can bring it to the top of the waste
    "next_up",  # its foundation takes it next
    "fits_column",  # a host is on top of a column; for a king, there is a gap
    "safe",
    "column",  # from the left, 1 to 7, over 7
    "face_down_below",  # over 6
    "talon_place",  # in drawing order, 1 to 24, over 24
    "talon_phase",  # in its group of three from the talon's start, 1 to 3, over 3
)
(
    _UNSEEN,
    _ON_FOUNDATION,
    _IN_COLUMN,
    _IN_WASTE,
    _IN_STOCK,
    _ON_TOP,
    _UNCOVERABLE,
    _HEADS_RUN,
    _REACHABLE,
    _NEXT_UP,
    _FITS_COLUMN,
    _SAFE,
    _COLUMN,
    _FACE_DOWN_BELOW,
    _TALON_PLACE,
    _TALON_PHASE,
) = range(len(CARD_FEATURES))
_BLOCK = len(CARD_FEATURES)

_FACE_DOWN = CARDS * _BLOCK  # one for each column, over 6
TABLE_FEATURES = (
    "waste_size",  # over 24, as are the next two
    "stock_size",
    "never_drawn",
    "passes_left",  # 1 / passes left, this one included; 0 if unlimited
    "recycles",  # 1 / (1 + recycles made)
    "draw_three",
    "worry_back",
    "split_runs",
    "gaps",  # over 7
)
OBSERVATION_SIZE = _FACE_DOWN + COLUMNS + len(TABLE_FEATURES)
(
    _WASTE_SIZE,
    _STOCK_SIZE,
    _NEVER_DRAWN,
    _PASSES_LEFT,
    _RECYCLES,
    _DRAW_THREE,
    _WORRY_BACK,
    _SPLIT_RUNS,
    _GAPS,
) = range(_FACE_DOWN + COLUMNS, OBSERVATION_SIZE)

_MOST_FACE_DOWN = COLUMNS - 1
_BYTE = 0xFF  # shows the compiler that an index is not negative, which spares a test
_TINY = 1e-12  # no count is as large as its reciprocal

# Looking these up is faster than dividing.
_COLUMN_VALUES = ((np.arange(COLUMNS) + 1) / COLUMNS).astype(np.float32)
_FACE_DOWN_VALUES = (np.arange(COLUMNS) / _MOST_FACE_DOWN).astype(np.float32)
_PLACE_VALUES = ((np.arange(DEALT_TO_STOCK) + 1) / DEALT_TO_STOCK).astype(np.float32)
_PHASE_VALUES = ((np.arange(DEALT_TO_STOCK) % 3 + 1) / 3).astype(np.float32)


@inlined_kernel
def write_observation(table: Table, out: Floats) -> None:
    _write_flags(table, out)
    _write_columns(table, out)
    _write_talon(table, out)
    _write_table(table, out)


@inlined_kernel
def _write_flags(table: Table, out: Floats) -> None:
    """Write every card's block, with 0 for the features that are not flags."""
    waste = talon_cards(table, (1 << table.waste_size) - 1)
    talon = talon_cards(table, seen_indices(table))
    top_of_waste = only(waste_top(table)) if table.waste_size else 0
    flags = (  # in the order of CARD_FEATURES
        ALL_CARDS & ~(table.foundations | table.face_up | talon),
        table.foundations,
        table.face_up,
        waste,
        talon & ~waste,
        table.tops | top_of_waste | foundation_tops(table.foundations),
        uncoverable_cards(table),
        table.heads,
        reachable_cards(table),
        next_up(table.foundations),
        fits_first_host(table) | fits_second_host(table),
        safe_cards(table.foundations),
    )
    write_membership(out, flags + (0, 0, 0, 0))  # noqa: RUF005 (Numba cannot unpack into a tuple)


@inlined_kernel
def _write_columns(table: Table, out: Floats) -> None:
    for column in range(COLUMNS):
        out[_FACE_DOWN + column] = _FACE_DOWN_VALUES[table.face_down[column]]
    cards = table.face_up
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        column = int(table.column_of[card]) & _BYTE
        face_down = int(table.face_down[column]) & _BYTE
        out[card * _BLOCK + _COLUMN] = _COLUMN_VALUES[column]
        out[card * _BLOCK + _FACE_DOWN_BELOW] = _FACE_DOWN_VALUES[face_down]
    out[_GAPS] = (COLUMNS - count_bits(table.heads)) / COLUMNS


@inlined_kernel
def _write_talon(table: Table, out: Floats) -> None:
    for index in range(table.talon_size - table.never_drawn):
        block = (talon_card(table, index) & _BYTE) * _BLOCK
        out[block + _TALON_PLACE] = _PLACE_VALUES[index]
        out[block + _TALON_PHASE] = _PHASE_VALUES[index]


@kernel
def _write_table(table: Table, out: Floats) -> None:
    out[_WASTE_SIZE] = table.waste_size / DEALT_TO_STOCK
    out[_STOCK_SIZE] = (table.talon_size - table.waste_size) / DEALT_TO_STOCK
    out[_NEVER_DRAWN] = table.never_drawn / DEALT_TO_STOCK
    out[_PASSES_LEFT] = 0 if table.passes == UNLIMITED else 1 / (table.passes - table.recycles)
    out[_RECYCLES] = 1 / (1 + table.recycles)
    out[_DRAW_THREE] = table.draw == 3
    out[_WORRY_BACK] = table.worry_back
    out[_SPLIT_RUNS] = table.split_runs


@kernel
def read_observation(observation: Floats, out: Table) -> bool:
    """Rebuild the player's view. Cards that have not been seen are `NO_CARD`.

    Any floats of the right number are safe to read. Unless they are the view of a possible
    position, this returns False and leaves a table without cards.
    """
    out.columns[:] = NO_CARD
    out.talon[:] = NO_CARD
    is_view = (
        _is_in_range(observation)
        and _read_table(observation, out)
        and _read_cards(observation, out)
        and _is_complete(out)
    )
    if not is_view:
        out.heights[:] = 0
        out.face_down[:] = 0
        out.foundations = out.talon_size = out.waste_size = out.never_drawn = 0
    index_cards(out)
    return is_view


@kernel
def _is_in_range(observation: Floats) -> bool:
    inside = True
    for index in range(OBSERVATION_SIZE):  # no early exit, so that it vectorises
        inside &= (observation[index] >= 0) & (observation[index] <= 1)
    return inside and observation[_RECYCLES] > _TINY and not 0 < observation[_PASSES_LEFT] <= _TINY


@kernel
def _read_table(observation: Floats, out: Table) -> bool:
    for column in range(COLUMNS):
        face_down = _whole(observation[_FACE_DOWN + column] * _MOST_FACE_DOWN)
        out.face_down[column] = out.heights[column] = face_down
    stock_size = _whole(observation[_STOCK_SIZE] * DEALT_TO_STOCK)
    out.waste_size = _whole(observation[_WASTE_SIZE] * DEALT_TO_STOCK)
    out.talon_size = stock_size + out.waste_size
    out.never_drawn = _whole(observation[_NEVER_DRAWN] * DEALT_TO_STOCK)
    out.recycles = _whole(1 / observation[_RECYCLES]) - 1
    limited = observation[_PASSES_LEFT] > 0
    out.passes = _whole(1 / observation[_PASSES_LEFT]) + out.recycles if limited else UNLIMITED
    out.draw = 3 if observation[_DRAW_THREE] else 1
    out.worry_back = observation[_WORRY_BACK] > 0
    out.split_runs = observation[_SPLIT_RUNS] > 0
    return out.talon_size <= DEALT_TO_STOCK and out.never_drawn <= stock_size


@kernel
def _read_cards(observation: Floats, out: Table) -> bool:
    out.foundations = unseen = 0
    for card in range(CARDS - 1, -1, -1):  # the order in which runs are built
        block = card * _BLOCK
        if observation[block + _ON_FOUNDATION]:
            out.foundations |= only(card)
        elif observation[block + _IN_COLUMN]:
            if not _lay_in_column(out, _whole(observation[block + _COLUMN] * COLUMNS) - 1, card):
                return False
        elif observation[block + _UNSEEN]:
            unseen += 1
        else:
            index = _whole(observation[block + _TALON_PLACE] * DEALT_TO_STOCK) - 1
            if not 0 <= index < out.talon_size - out.never_drawn or out.talon[index] != NO_CARD:
                return False
            out.talon[index] = card
    return unseen == count_face_down(out) + out.never_drawn


@kernel
def _lay_in_column(table: Table, column: int, card: Card) -> bool:
    if column < 0:
        return False
    row = int(table.heights[column]) + 0
    if row > table.face_down[column] and not has(
        hosts(only(card)), card_at(table, column, row - 1)
    ):
        return False
    table.columns[column, row] = card
    table.heights[column] = row + 1
    return True


@kernel
def _is_complete(table: Table) -> bool:
    """Whether no pile has a hole in it, or ends in a face-down card."""
    cards = count_bits(table.foundations) + table.talon_size
    for column in range(COLUMNS):
        cards += int(table.heights[column])
        if 0 < table.face_down[column] == table.heights[column]:
            return False
    no_holes = table.foundations >> SUITS & ~table.foundations == 0
    return no_holes and cards == CARDS and count_face_down(table) <= DEALT_FACE_DOWN


@kernel
def _whole(value: float) -> int:
    return int(value + 0.5)
