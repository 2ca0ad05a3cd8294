"""`"features"`: a position as a player with perfect memory knows it, and the way back.

It is a block of features for each card, then a few global ones, all from 0 to 1.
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
    unseen: int
    on_foundation: int
    in_column: int  # face up
    in_waste: int
    in_stock: int  # and seen on an earlier pass
    on_top: int  # of a column, the waste or a foundation
    uncoverable: int  # on top of a column, or its load can move to its twin
    heads_run: int
    reachable: int  # drawing can bring it to the top of the waste
    next_up: int  # its foundation takes it next
    fits_column: int  # a host is on top of a column; for a king, there is a gap
    safe: int
    column: int  # from the left, 1 to 7, over 7
    face_down_below: int  # over 6
    talon_place: int  # in drawing order, 1 to 24, over 24
    talon_phase: int  # in its group of three from the talon's start, 1 to 3, over 3


class GlobalFeatures(NamedTuple):
    waste_size: int  # over 24, as are the next two
    stock_size: int
    never_drawn: int
    passes_left: int  # 1 / passes left, this one included; 0 if unlimited
    recycles: int  # 1 / (1 + recycles made)
    draw_three: int
    worry_back: int
    split_runs: int
    gaps: int  # over 7


BLOCK = len(CardBlock._fields)
FACE_DOWN = CARDS * BLOCK  # one for each column, over 6
OBSERVATION_SIZE = FACE_DOWN + COLUMNS + len(GlobalFeatures._fields)
IN_BLOCK = CardBlock(*range(BLOCK))  # where each feature is
AT = GlobalFeatures(*range(FACE_DOWN + COLUMNS, OBSERVATION_SIZE))

_MOST_FACE_DOWN = COLUMNS - 1
_QUARTER_BYTES = OBSERVATION_SIZE * np.float32().itemsize // 4
_TINY = 1e-12  # no count is as large as its reciprocal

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
    """Writing waits on memory. Fetched a quarter at a time, it arrives during other work."""
    prefetch(out, OBSERVATION_SIZE + quarter * OBSERVATION_SIZE // 4, _QUARTER_BYTES)


@inlined_kernel
def _write_flags(state: State, out: Floats) -> None:
    """Write every card's block, with 0 for the features that are not flags."""
    talon = talon_cards(state, seen_indices(state))
    waste = talon & talon_cards(state, bits_below(state.waste_size))  # an afterstate's is unseen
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
    while indices:  # a `range` would be unrolled into several loops, each with an end to mispredict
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
    """Rebuild the player's view. Cards that have not been seen are `NO_CARD`.

    Any floats of the right number are safe to read. Unless they are the view of a possible
    position, this returns False and leaves a state without cards.
    """
    return read_view(observation, False, out)


@kernel
def read_view(observation: Floats, allow_afterstate: bool, out: State) -> bool:
    """`read_observation`, which may be asked to take an afterstate whose cards have yet to show."""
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
    """Whether no pile has a hole in it."""
    cards = count_bits(state.foundations) + state.talon_size
    for column in range(COLUMNS):
        cards += int(state.heights[column])
    no_holes = state.foundations >> SUITS & ~state.foundations == 0
    return no_holes and cards == CARDS and count_face_down(state) <= DEALT_FACE_DOWN


@kernel
def _count_unrevealed(state: State) -> int:
    """The columns and the waste, as far as they end in an unseen card."""
    piles = int(state.waste_size > state.talon_size - state.never_drawn)
    for column in range(COLUMNS):
        piles += int(0 < state.face_down[column] == state.heights[column])
    return piles


@kernel
def _whole(value: float) -> int:
    return int(value + 0.5)
