"""`State`, which holds where the cards lie, and the kernels that move cards between its piles.

These kernels do not ask whether a move is legal. `rules.py` decides that.
"""

from typing import Annotated

from ..compiler.bits import as_index, bits_below, count_bits, lowest_bit, pick, widen
from ..compiler.jit import inlined_kernel, kernel
from ..compiler.records import Int8s, Record
from ..compiler.simd import equal_bits, members_at
from .cards import CARDS, NO_CARD, Card, CardSet, has, only

COLUMNS = 7
"""The number of columns: 7."""
TALLEST_COLUMN = 19
DEALT_TO_COLUMNS = 28
DEALT_FACE_DOWN = 21
DEALT_TO_STOCK = 24
UNLIMITED = 0  # the value of `State.passes` if there is no limit
NO_COLUMN = -1


class State(Record):
    """A position, with the rules it is played under.

    The *talon* is the waste and the stock as one row in drawing order: its first `waste_size`
    cards are the waste, of which the last is on top. Drawing only moves that boundary.

    A *view* is a state as a player knows it: cards that have not been seen are `NO_CARD`.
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
    face_up: CardSet  # the face-up cards of the columns
    heads: CardSet  # the first face-up card of each column
    tops: CardSet  # the last card of each column
    floor: CardSet  # the heads that lie at the base of their column
    column_of: Annotated[Int8s, CARDS]  # for the known cards in columns
    row_of: Annotated[Int8s, CARDS]


@kernel
def lay_out(state: State, deck: Int8s) -> None:
    """Start a game from `deck`, under the rules that `state` already holds."""
    dealt = 0
    for column in range(COLUMNS):
        state.heights[column] = column + 1
        state.face_down[column] = column
        for row in range(column + 1):
            state.columns[column, row] = deck[dealt]
            dealt += 1
    for index in range(DEALT_TO_STOCK):
        state.talon[index] = deck[DEALT_TO_COLUMNS + index]
    state.talon_size = state.never_drawn = DEALT_TO_STOCK
    state.foundations = state.waste_size = state.recycles = 0
    index_cards(state)


@kernel
def index_cards(state: State) -> None:
    """Work out the derived fields, after the columns were written directly."""
    state.face_up = state.heads = state.tops = state.floor = 0
    for column in range(COLUMNS):
        for row in range(int(state.face_down[column])):
            card = card_at(state, column, row)
            if card != NO_CARD:
                state.column_of[card], state.row_of[card] = column, row
        for row in range(int(state.face_down[column]), int(state.heights[column])):
            _index_card(state, column, row)


@kernel
def _index_card(state: State, column: int, row: int) -> None:
    """Enter a face-up card as the top of its column so far."""
    card = as_index(card_at(state, column, row))
    state.column_of[card] = column
    state.row_of[card] = row
    state.face_up |= only(card)
    state.tops |= only(card)
    if row > state.face_down[column]:
        state.tops &= ~only(card_at(state, column, row - 1))
    else:
        state.heads |= only(card)
        if row == 0:
            state.floor |= only(card)


@kernel
def card_at(state: State, column: int, row: int) -> Card:
    return widen(state.columns[column, row])


@kernel
def talon_card(state: State, index: int) -> Card:
    return widen(state.talon[index])


@kernel
def seen_indices(state: State) -> int:
    """Return, as bits, the talon indices whose cards have been seen."""
    return bits_below(state.talon_size - state.never_drawn)


@kernel
def talon_cards(state: State, indices: int) -> CardSet:
    """Return the cards at some talon indices, which are given as bits. They must have been seen."""
    return members_at(state.talon, indices)


@kernel
def talon_index(state: State, card: Card) -> int:
    """Return the index in the talon of `card`, which must be there."""
    return lowest_bit(equal_bits(state.talon, 0, card))


@kernel
def locate(state: State, card: Card) -> tuple[int, int]:
    """Return the column and the row of a face-up card."""
    return as_index(state.column_of[card]), as_index(state.row_of[card])


@kernel
def card_on(state: State, card: Card) -> Card:
    """Return the card that lies on `card`, which must be face up and covered."""
    column, row = locate(state, card)
    return card_at(state, column, row + 1)


@kernel
def waste_top(state: State) -> Card:
    """Return the top card of the waste, or `NO_CARD` if the waste is empty."""
    return talon_card(state, state.waste_size - 1) if state.waste_size else NO_CARD


@kernel
def is_in_talon(state: State, card: Card) -> bool:
    """Return whether `card`, which must have been seen, is in the waste or the stock."""
    return not has(state.face_up | state.foundations, card)


@kernel
def covering_cards(state: State) -> CardSet:
    """Return the cards that lie directly on a face-down card."""
    return state.heads & ~state.floor


@kernel
def count_face_down(state: State) -> int:
    total = 0
    for column in range(COLUMNS):
        total += int(state.face_down[column])
    return total


@kernel
def has_gap(state: State) -> bool:
    return count_bits(state.heads) < COLUMNS


@kernel
def leftmost_gap(state: State) -> int:
    """Return the first empty column, or `NO_COLUMN`."""
    gaps = equal_bits(state.heights, 0, 0)
    return pick(gaps, lowest_bit(gaps), NO_COLUMN)


@kernel
def push_card(state: State, column: int, card: Card) -> None:
    """Lay `card` face up on a column."""
    row = as_index(state.heights[column])
    state.columns[column, row] = card
    state.heights[column] = row + 1
    _index_card(state, column, row)


@kernel
def pop_column(state: State, card: Card) -> None:
    """Take a card off the top of its column."""
    column, row = locate(state, card)
    state.face_up &= ~only(card)
    state.tops &= ~only(card)
    _uncover(state, card, column, row)


@kernel
def move_run(state: State, card: Card, to_column: int) -> None:
    """Move a face-up card, and the cards that lie on it, to another column."""
    column, row = locate(state, card)
    height, target = as_index(state.heights[column]), as_index(to_column)
    base = as_index(state.heights[target])
    for offset in range(height - row):
        moved = as_index(card_at(state, column, row + offset))
        state.columns[target, base + offset] = moved
        state.column_of[moved], state.row_of[moved] = target, base + offset
    state.heights[target] = base + height - row
    _uncover(state, card, column, row)
    if base:
        state.tops &= ~only(card_at(state, target, base - 1))
    else:
        state.heads |= only(card)
        state.floor |= only(card)


@inlined_kernel
def _uncover(state: State, card: Card, column: int, row: int) -> None:
    """Shorten a column after `card` has left its `row`, and turn up a face-down card below it."""
    state.heights[column] = row
    if not has(state.heads, card):
        state.tops |= only(card_at(state, column, as_index(row - 1)))
        return
    state.heads &= ~only(card)
    state.floor &= ~only(card)
    if row > 0:
        state.face_down[column] = row - 1
        _index_card(state, column, row - 1)


@kernel
def pop_waste(state: State) -> None:
    """Take the top card off the waste."""
    for index in range(state.waste_size, state.talon_size):
        state.talon[index - 1] = state.talon[index]
    state.waste_size -= 1
    state.talon_size -= 1
