"""Where the cards lie, and the ways to lift and lay them. The rules say when."""

from typing import Annotated

from klondike_env.engine.bits import count_bits, lowest_bit
from klondike_env.engine.cards import NO_CARD, Card, CardSet, has, only
from klondike_env.engine.jit import kernel
from klondike_env.engine.records import Int8s, Record
from klondike_env.engine.simd import cards_at, equal_bits

COLUMNS = 7
TALLEST_COLUMN = 19
DEALT_TO_COLUMNS = 28
DEALT_FACE_DOWN = 21
DEALT_TO_STOCK = 24
UNLIMITED = 0  # for `Table.passes`
NO_COLUMN = -1


class Table(Record):
    """A position, with the rules it is played under.

    The *talon* is the waste and the stock as one row in drawing order: its first `waste_size`
    cards are the waste, of which the last is on top. Drawing only moves that boundary.

    In a player's view, cards that have not been seen are `NO_CARD`.
    """

    draw: int
    passes: int
    worry_back: bool
    split_runs: bool

    columns: Annotated[Int8s, COLUMNS, TALLEST_COLUMN]  # bottom card first
    heights: Annotated[Int8s, COLUMNS]
    face_down: Annotated[Int8s, COLUMNS]
    foundations: CardSet
    talon: Annotated[Int8s, DEALT_TO_STOCK]
    talon_size: int
    waste_size: int
    never_drawn: int  # this many cards at the talon's end have not been seen
    recycles: int

    # These follow from the fields above; `index_cards` works them out.
    face_up: CardSet  # in columns
    heads: CardSet  # the first face-up card of each column
    tops: CardSet  # the last card of each column
    floor: CardSet  # the heads with nothing under them
    column_of: Annotated[Int8s, 52]  # for face-up cards
    row_of: Annotated[Int8s, 52]


@kernel
def lay_out(table: Table, deck: Int8s) -> None:
    """Start a game from `deck`, under the rules that `table` already holds."""
    dealt = 0
    for column in range(COLUMNS):
        table.heights[column] = column + 1
        table.face_down[column] = column
        for row in range(column + 1):
            table.columns[column, row] = deck[dealt]
            dealt += 1
    for index in range(DEALT_TO_STOCK):
        table.talon[index] = deck[DEALT_TO_COLUMNS + index]
    table.talon_size = table.never_drawn = DEALT_TO_STOCK
    table.foundations = table.waste_size = table.recycles = 0
    index_cards(table)


@kernel
def index_cards(table: Table) -> None:
    """Work out the derived fields, after the columns were written directly."""
    table.face_up = table.heads = table.tops = table.floor = 0
    for column in range(COLUMNS):
        for row in range(int(table.face_down[column]), int(table.heights[column])):
            _index_card(table, column, row)


@kernel
def _index_card(table: Table, column: int, row: int) -> None:
    """Enter a face-up card as the top of its column so far."""
    card = card_at(table, column, row)
    table.column_of[card] = column
    table.row_of[card] = row
    table.face_up |= only(card)
    table.tops |= only(card)
    if row > table.face_down[column]:
        table.tops &= ~only(card_at(table, column, row - 1))
    else:
        table.heads |= only(card)
        if row == 0:
            table.floor |= only(card)


@kernel
def card_at(table: Table, column: int, row: int) -> Card:
    return int(table.columns[column, row]) + 0  # the sum widens the byte


@kernel
def talon_card(table: Table, index: int) -> Card:
    return int(table.talon[index]) + 0


@kernel
def seen_indices(table: Table) -> int:
    """The talon indices whose cards have been seen, as bits."""
    return (1 << table.talon_size - table.never_drawn) - 1


@kernel
def talon_cards(table: Table, indices: int) -> CardSet:
    """The seen cards at the talon indices that are given as bits."""
    return cards_at(table.talon, indices)


@kernel
def talon_index(table: Table, card: Card) -> int:
    """For a card in the talon."""
    return lowest_bit(equal_bits(table.talon, 0, card))


@kernel
def locate(table: Table, card: Card) -> tuple[int, int]:
    """The column and row of a face-up card."""
    return int(table.column_of[card]) + 0, int(table.row_of[card]) + 0


@kernel
def card_on(table: Table, card: Card) -> Card:
    """The card that lies on a covered face-up card."""
    column, row = locate(table, card)
    return card_at(table, column, row + 1)


@kernel
def waste_top(table: Table) -> Card:
    return talon_card(table, table.waste_size - 1) if table.waste_size else NO_CARD


@kernel
def is_in_talon(table: Table, card: Card) -> bool:
    """For a card that has been seen."""
    return not has(table.face_up | table.foundations, card)


@kernel
def covering_cards(table: Table) -> CardSet:
    """The cards that lie directly on a face-down card."""
    return table.heads & ~table.floor


@kernel
def count_face_down(table: Table) -> int:
    total = 0
    for column in range(COLUMNS):
        total += int(table.face_down[column])
    return total


@kernel
def has_gap(table: Table) -> bool:
    return count_bits(table.heads) < COLUMNS


@kernel
def leftmost_gap(table: Table) -> int:
    for column in range(COLUMNS):
        if table.heights[column] == 0:
            return column
    return NO_COLUMN


@kernel
def push_card(table: Table, column: int, card: Card) -> None:
    row = int(table.heights[column]) + 0
    table.columns[column, row] = card
    table.heights[column] = row + 1
    _index_card(table, column, row)


@kernel
def cut_column(table: Table, column: int, row: int) -> None:
    """Take the cards from `row` up off a column. An uncovered face-down card turns."""
    lifted = 0
    for above in range(row, int(table.heights[column])):
        lifted |= only(card_at(table, column, above))
    table.heights[column] = row
    table.face_up &= ~lifted
    table.heads &= ~lifted
    table.tops &= ~lifted
    table.floor &= ~lifted
    if row > 0:
        table.face_down[column] = min(int(table.face_down[column]), row - 1)
        _index_card(table, column, row - 1)


@kernel
def pop_waste(table: Table) -> None:
    for index in range(table.waste_size, table.talon_size):
        table.talon[index - 1] = table.talon[index]
    table.waste_size -= 1
    table.talon_size -= 1
