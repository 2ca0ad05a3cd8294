"""The `"features"` observation: a position as a player with perfect memory knows it.

It has a block of 16 features for each card, and then 16 features of the whole position, all from 0
to 1. `write_observation` makes it from a state, and `read_observation` reads it back.
"""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from ..compiler.bits import as_index, bits_below, count_bits, lowest_bit, widen, without_lowest_bit
from ..compiler.jit import inlined_kernel, kernel
from ..compiler.records import Floats, Int8s, Records
from ..compiler.simd import prefetch, write_membership
from ..engine.cards import (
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
from ..engine.planning import reachable_cards, uncoverable_cards
from ..engine.rules import fits_first_host, fits_second_host
from ..engine.state import (
    COLUMNS,
    DEALT_FACE_DOWN,
    DEALT_TO_STOCK,
    UNLIMITED,
    State,
    card_at,
    count_face_down,
    index_cards,
    seen_indices,
    talon_card,
    talon_cards,
    waste_top,
)
from .encoder import Encoder

OBSERVATION_VERSION = 0


class CardBlock(NamedTuple):
    """The features of one card, in order. The first twelve are 0 or 1."""

    unseen: int
    on_foundation: int
    in_column: int  # face up
    in_waste: int
    in_stock: int  # and seen on an earlier pass
    on_top: int  # of a column, the waste or a foundation
    uncoverable: int  # on top of a column, or the cards on it can move to its twin
    heads_run: int  # it is the first face-up card of its column
    reachable: int  # drawing can bring it to the top of the waste
    next_up: int  # its foundation takes it next
    fits_column: int  # a host is on top of a column; for a king, there is a gap
    safe: int
    column: int  # from the left, 1 to 7, divided by 7
    face_down_below: int  # the face-down cards in its column, divided by 6
    talon_place: int  # in drawing order, 1 to 24, divided by 24
    talon_phase: int  # its place in its group of three from the talon's start, divided by 3


class GlobalFeatures(NamedTuple):
    """The features of the whole position, which follow the columns' counts of face-down cards."""

    waste_size: int  # divided by 24, as are the next two
    stock_size: int
    never_drawn: int
    passes_left: int  # 1 / passes left, this one included; 0 if unlimited
    recycles: int  # 1 / (1 + recycles made)
    draw_three: int
    worry_back: int
    split_runs: int
    gaps: int  # the empty columns, divided by 7


BLOCK = len(CardBlock._fields)
FACE_DOWN = CARDS * BLOCK  # where the columns' face-down counts start; each is divided by 6
OBSERVATION_SIZE = FACE_DOWN + COLUMNS + len(GlobalFeatures._fields)
"""The length of a `"features"` observation: 848."""
IN_BLOCK = CardBlock(*range(BLOCK))  # each feature's index within a card's block
AT = GlobalFeatures(*range(FACE_DOWN + COLUMNS, OBSERVATION_SIZE))  # each one's index

_MOST_FACE_DOWN = COLUMNS - 1
_QUARTER_BYTES = OBSERVATION_SIZE * np.float32().itemsize // 4
_TINY = 1e-12  # a reciprocal below this belongs to no count that a game can reach

# Looking these up is faster than dividing.
_COLUMN_VALUES = ((np.arange(COLUMNS) + 1) / COLUMNS).astype(np.float32)
_FACE_DOWN_VALUES = (np.arange(COLUMNS) / _MOST_FACE_DOWN).astype(np.float32)
_PLACE_VALUES = ((np.arange(DEALT_TO_STOCK) + 1) / DEALT_TO_STOCK).astype(np.float32)
_PHASE_VALUES = ((np.arange(DEALT_TO_STOCK) % 3 + 1) / 3).astype(np.float32)
_SIZE_VALUES = (np.arange(DEALT_TO_STOCK + 1) / DEALT_TO_STOCK).astype(np.float32)
_GAP_VALUES = (np.arange(COLUMNS + 1) / COLUMNS).astype(np.float32)


@kernel
def _write(states: Records, masks: Int8s, out: Floats) -> None:
    for row in range(len(states)):
        write_observation(states[row], out[row])


ENCODER = Encoder(
    lambda: spaces.Box(0.0, 1.0, (OBSERVATION_SIZE,), np.float32),
    _write,
    (OBSERVATION_SIZE,),
    np.float32,
)


@inlined_kernel
def write_observation(state: State, out: Floats) -> None:
    """Fill `OBSERVATION_SIZE` contiguous floats. Cards that have not been seen leave no trace."""
    _write_flags(state, out)
    _prefetch_next_row(out, 1)
    _write_columns(state, out)
    _prefetch_next_row(out, 2)
    _write_talon(state, out)
    _prefetch_next_row(out, 3)
    _write_globals(state, out)


@inlined_kernel
def _prefetch_next_row(out: Floats, quarter: int) -> None:
    """Prefetch one quarter of the next observation in the batch.

    Writing is limited by the speed of memory. Fetching a quarter at a time overlaps with other
    work.
    """
    prefetch(out, OBSERVATION_SIZE + quarter * OBSERVATION_SIZE // 4, _QUARTER_BYTES)


@inlined_kernel
def _write_flags(state: State, out: Floats) -> None:
    """Write every card's block, with 0 for the features that are not flags."""
    talon = talon_cards(state, seen_indices(state))
    # The waste of an afterstate may end in unseen cards, so it is limited to the seen talon.
    waste = talon & talon_cards(state, bits_below(state.waste_size))
    top_of_waste = talon & only(waste_top(state)) if state.waste_size else 0
    flags = (  # in the order of CardBlock
        ALL_CARDS & ~(state.foundations | state.face_up | talon),
        state.foundations,
        state.face_up,
        waste,
        talon & ~waste,
        state.tops | top_of_waste | foundation_tops(state.foundations),
        uncoverable_cards(state),
        state.heads,
        reachable_cards(state),
        next_up(state.foundations),
        fits_first_host(state) | fits_second_host(state),
        safe_cards(state.foundations),
    )
    _prefetch_next_row(out, 0)
    sets = flags + (0, 0, 0, 0)  # noqa: RUF005 (Numba cannot unpack into a tuple)
    write_membership(out, sets, CARDS)


@inlined_kernel
def _write_columns(state: State, out: Floats) -> None:
    for column in range(COLUMNS):
        out[FACE_DOWN + column] = _FACE_DOWN_VALUES[as_index(state.face_down[column])]
    cards = state.face_up
    while cards:
        card = lowest_bit(cards)
        cards = without_lowest_bit(cards)
        column = as_index(state.column_of[card])
        face_down = as_index(state.face_down[column])
        out[card * BLOCK + IN_BLOCK.column] = _COLUMN_VALUES[column]
        out[card * BLOCK + IN_BLOCK.face_down_below] = _FACE_DOWN_VALUES[face_down]
    out[AT.gaps] = _GAP_VALUES[as_index(COLUMNS - count_bits(state.heads))]


@inlined_kernel
def _write_talon(state: State, out: Floats) -> None:
    indices = seen_indices(state)
    # A `range` would be unrolled into several loops, each with an exit to mispredict.
    while indices:
        index = lowest_bit(indices)
        indices = without_lowest_bit(indices)
        block = as_index(talon_card(state, index)) * BLOCK
        out[block + IN_BLOCK.talon_place] = _PLACE_VALUES[index]
        out[block + IN_BLOCK.talon_phase] = _PHASE_VALUES[index]


@kernel
def _write_globals(state: State, out: Floats) -> None:
    out[AT.waste_size] = _SIZE_VALUES[as_index(state.waste_size)]
    out[AT.stock_size] = _SIZE_VALUES[as_index(state.talon_size - state.waste_size)]
    out[AT.never_drawn] = _SIZE_VALUES[as_index(state.never_drawn)]
    out[AT.passes_left] = 0 if state.passes == UNLIMITED else 1 / (state.passes - state.recycles)
    out[AT.recycles] = 1 / (1 + state.recycles)
    out[AT.draw_three] = state.draw == 3
    out[AT.worry_back] = state.worry_back
    out[AT.split_runs] = state.split_runs


@kernel
def read_observation(observation: Floats, out: State) -> bool:
    """Rebuild the player's view in `out`, with `NO_CARD` for cards that have not been seen.

    Any array of the right length is safe to read. If it does not show a possible position, this
    returns False and leaves a state without cards.
    """
    return read_view(observation, False, out)


@kernel
def read_view(observation: Floats, allow_afterstate: bool, out: State) -> bool:
    """Do what `read_observation` does, but accept an afterstate if `allow_afterstate` is set."""
    out.columns[:] = NO_CARD
    out.talon[:] = NO_CARD
    is_view = (
        _is_in_range(observation)
        and _read_globals(observation, out)
        and _read_cards(observation, out)
        and _is_complete(out)
        and _count_unrevealed(out) <= allow_afterstate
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
    return (
        inside and observation[AT.recycles] > _TINY and not 0 < observation[AT.passes_left] <= _TINY
    )


@kernel
def _read_globals(observation: Floats, out: State) -> bool:
    for column in range(COLUMNS):
        face_down = _whole(observation[FACE_DOWN + column] * _MOST_FACE_DOWN)
        out.face_down[column] = out.heights[column] = face_down
    stock_size = _whole(observation[AT.stock_size] * DEALT_TO_STOCK)
    out.waste_size = _whole(observation[AT.waste_size] * DEALT_TO_STOCK)
    out.talon_size = stock_size + out.waste_size
    out.never_drawn = _whole(observation[AT.never_drawn] * DEALT_TO_STOCK)
    out.recycles = _whole(1 / observation[AT.recycles]) - 1
    limited = observation[AT.passes_left] > 0
    out.passes = _whole(1 / observation[AT.passes_left]) + out.recycles if limited else UNLIMITED
    out.draw = 3 if observation[AT.draw_three] else 1
    out.worry_back = observation[AT.worry_back] > 0
    out.split_runs = observation[AT.split_runs] > 0
    return out.talon_size <= DEALT_TO_STOCK and out.never_drawn <= out.talon_size


@kernel
def _read_cards(observation: Floats, out: State) -> bool:
    out.foundations = unseen = 0
    for card in range(CARDS - 1, -1, -1):  # the order in which runs are built
        block = card * BLOCK
        if observation[block + IN_BLOCK.on_foundation]:
            out.foundations |= only(card)
        elif observation[block + IN_BLOCK.in_column]:
            if not _lay_in_column(
                out, _whole(observation[block + IN_BLOCK.column] * COLUMNS) - 1, card
            ):
                return False
        elif observation[block + IN_BLOCK.unseen]:
            unseen += 1
        else:
            index = _whole(observation[block + IN_BLOCK.talon_place] * DEALT_TO_STOCK) - 1
            if not 0 <= index < out.talon_size - out.never_drawn or out.talon[index] != NO_CARD:
                return False
            out.talon[index] = card
    return unseen == count_face_down(out) + out.never_drawn


@kernel
def _lay_in_column(state: State, column: int, card: Card) -> bool:
    """Add a face-up card to a column. Return False if it cannot lie there."""
    if column < 0:
        return False
    row = widen(state.heights[column])
    is_head = row == state.face_down[column]
    if not (is_head or has(hosts(only(card)), card_at(state, column, row - 1))):
        return False
    state.columns[column, row] = card
    state.heights[column] = row + 1
    return True


@kernel
def _is_complete(state: State) -> bool:
    """Return whether all 52 cards are there, and no foundation skips a rank."""
    cards = count_bits(state.foundations) + state.talon_size
    for column in range(COLUMNS):
        cards += int(state.heights[column])
    no_holes = state.foundations >> SUITS & ~state.foundations == 0
    return no_holes and cards == CARDS and count_face_down(state) <= DEALT_FACE_DOWN


@kernel
def _count_unrevealed(state: State) -> int:
    """Count the piles, among the columns and the waste, whose top card is unseen."""
    piles = int(state.waste_size > state.talon_size - state.never_drawn)
    for column in range(COLUMNS):
        piles += int(0 < state.face_down[column] == state.heights[column])
    return piles


@kernel
def _whole(value: float) -> int:
    return int(value + 0.5)
