"""The observation: a position as a player with perfect memory knows it, and the way back.

It is a block of features for each card, then a few for the table, all from 0 to 1.
"""

from klondike_env.engine.bits import lowest_bit
from klondike_env.engine.cards import (
    ALL_CARDS,
    CARDS,
    NO_CARD,
    CardSet,
    foundation_tops,
    next_up,
    only,
    safe_cards,
)
from klondike_env.engine.jit import kernel
from klondike_env.engine.planning import reachable_cards, uncoverable_cards
from klondike_env.engine.records import Floats
from klondike_env.engine.rules import fits_first_host, fits_second_host
from klondike_env.engine.table import (
    COLUMNS,
    DEALT_TO_STOCK,
    UNLIMITED,
    Table,
    card_at,
    index_cards,
    talon_card,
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


@kernel
def write_observation(table: Table, out: Floats) -> None:
    out[:] = 0
    _write_columns(table, out)
    seen = _write_talon(table, out) | table.face_up | table.foundations
    waste = only(waste_top(table)) if table.waste_size else 0
    _flag(out, _UNSEEN, ALL_CARDS & ~seen)
    _flag(out, _ON_FOUNDATION, table.foundations)
    _flag(out, _ON_TOP, table.tops | waste | foundation_tops(table.foundations))
    _flag(out, _UNCOVERABLE, uncoverable_cards(table))
    _flag(out, _HEADS_RUN, table.heads)
    _flag(out, _REACHABLE, reachable_cards(table))
    _flag(out, _NEXT_UP, next_up(table.foundations))
    _flag(out, _FITS_COLUMN, fits_first_host(table) | fits_second_host(table))
    _flag(out, _SAFE, safe_cards(table.foundations))
    _write_table(table, out)


@kernel
def _flag(out: Floats, feature: int, cards: CardSet) -> None:
    while cards:
        out[lowest_bit(cards) * _BLOCK + feature] = 1
        cards &= cards - 1


@kernel
def _write_columns(table: Table, out: Floats) -> None:
    gaps = 0
    for column in range(COLUMNS):
        face_down = int(table.face_down[column])
        out[_FACE_DOWN + column] = face_down / _MOST_FACE_DOWN
        gaps += int(table.heights[column] == 0)
        for row in range(face_down, int(table.heights[column])):
            block = card_at(table, column, row) * _BLOCK
            out[block + _IN_COLUMN] = 1
            out[block + _COLUMN] = (column + 1) / COLUMNS
            out[block + _FACE_DOWN_BELOW] = face_down / _MOST_FACE_DOWN
    out[_GAPS] = gaps / COLUMNS


@kernel
def _write_talon(table: Table, out: Floats) -> CardSet:
    """Returns the cards written, which are those seen."""
    seen = 0
    for index in range(table.talon_size - table.never_drawn):
        card = talon_card(table, index)
        seen |= only(card)
        out[card * _BLOCK + (_IN_WASTE if index < table.waste_size else _IN_STOCK)] = 1
        out[card * _BLOCK + _TALON_PLACE] = (index + 1) / DEALT_TO_STOCK
        out[card * _BLOCK + _TALON_PHASE] = (index % 3 + 1) / 3
    return seen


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
def read_observation(observation: Floats, out: Table) -> None:
    """Rebuild the player's view. Cards that have not been seen are `NO_CARD`."""
    _read_table(observation, out)
    out.columns[:] = NO_CARD
    out.talon[:] = NO_CARD
    out.foundations = 0
    for card in range(CARDS - 1, -1, -1):  # the order in which runs are built
        block = card * _BLOCK
        if observation[block + _ON_FOUNDATION]:
            out.foundations |= only(card)
        elif observation[block + _IN_COLUMN]:
            column = _whole(observation[block + _COLUMN] * COLUMNS) - 1
            out.columns[column, out.heights[column]] = card
            out.heights[column] += 1
        elif not observation[block + _UNSEEN]:
            out.talon[_whole(observation[block + _TALON_PLACE] * DEALT_TO_STOCK) - 1] = card
    index_cards(out)


@kernel
def _read_table(observation: Floats, out: Table) -> None:
    for column in range(COLUMNS):
        face_down = _whole(observation[_FACE_DOWN + column] * _MOST_FACE_DOWN)
        out.face_down[column] = out.heights[column] = face_down
    out.waste_size = _whole(observation[_WASTE_SIZE] * DEALT_TO_STOCK)
    out.talon_size = _whole(observation[_STOCK_SIZE] * DEALT_TO_STOCK) + out.waste_size
    out.never_drawn = _whole(observation[_NEVER_DRAWN] * DEALT_TO_STOCK)
    out.recycles = _whole(1 / observation[_RECYCLES]) - 1
    limited = observation[_PASSES_LEFT] > 0
    out.passes = _whole(1 / observation[_PASSES_LEFT]) + out.recycles if limited else UNLIMITED
    out.draw = 3 if observation[_DRAW_THREE] else 1
    out.worry_back = observation[_WORRY_BACK] > 0
    out.split_runs = observation[_SPLIT_RUNS] > 0


@kernel
def _whole(value: float) -> int:
    return int(value + 0.5)
