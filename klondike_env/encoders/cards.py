"""The `"cards"` observation: the pile and the place of each seen card, as small integers.

Two more observations have the same layout. `"visible"` has only the cards that are in sight now,
and `"thoughtful"` has every card, even those that are face down or were never drawn.
"""

import contextlib
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from ..checks import InputError
from ..compiler.bits import as_index
from ..compiler.jit import inlined_kernel, kernel
from ..compiler.records import Bytes, Int8s, Records
from ..compiler.simd import write_members
from ..engine.actions import ACTIONS
from ..engine.cards import ALL_CARDS, CARDS, NO_CARD, SUITS, Card, CardSet
from ..engine.state import COLUMNS, DEALT_TO_STOCK, UNLIMITED, State, talon_card
from ..piles import Piles, check_piles, write_piles
from ..rules import Rules, write_rules
from .encoder import Encoder

UNKNOWN = 0  # the piles from 1 to 7 are the columns
FOUNDATION, WASTE, STOCK = range(COLUMNS + 1, COLUMNS + 4)
LARGEST_COUNT = 255  # larger counts are clipped to this

_PILE, _PLACE, _FACE_DOWN = 0, CARDS, 2 * CARDS


class Globals(NamedTuple):
    """The counts and rules that end the observation. Each default is the field's highest value."""

    waste_size: int = DEALT_TO_STOCK
    stock_size: int = DEALT_TO_STOCK
    never_drawn: int = DEALT_TO_STOCK
    passes_left: int = LARGEST_COUNT  # this one included; 0 if unlimited
    recycles: int = LARGEST_COUNT
    draw: int = 3
    worry_back: int = 1
    split_runs: int = 1


SIZE = _FACE_DOWN + COLUMNS + len(Globals())
_AT = Globals(*range(_FACE_DOWN + COLUMNS, SIZE))

CARD_SLICES = MappingProxyType(
    {
        "pile": slice(_PILE, _PLACE),
        "place": slice(_PLACE, _FACE_DOWN),
        "globals": slice(_FACE_DOWN, SIZE),
        "face_down": slice(_FACE_DOWN, _AT.waste_size),
        **{name: slice(i, i + 1) for name, i in _AT._asdict().items()},
    }
)
"""The slice of each named part of a `"cards"`, `"visible"` or `"thoughtful"` observation."""


def space(first_pile: int = UNKNOWN, last_pile: int = STOCK) -> spaces.Box:
    lowest = np.repeat([first_pile, 0], [CARDS, SIZE - CARDS])
    highest = np.repeat([last_pile, DEALT_TO_STOCK, COLUMNS - 1], [CARDS, CARDS, COLUMNS])
    return spaces.Box(lowest, np.array([*highest, *Globals()]), dtype=np.uint8)


@kernel
def _write(states: Records, masks: Int8s, out: Bytes) -> None:
    for row in range(len(states)):
        _write_remembered(states[row], states[row].face_up, states[row].never_drawn, out[row])


ENCODER = Encoder(space, _write, (SIZE,), np.uint8)


@inlined_kernel
def _write_remembered(state: State, in_columns: CardSet, left_out: int, out: Bytes) -> None:
    """Write the table, the counts, and all of the talon but its last `left_out` cards."""
    write_table(state, in_columns, out)
    write_talon(state, 0, state.talon_size - left_out, out)
    out[_AT.never_drawn] = state.never_drawn
    out[_AT.recycles] = min(state.recycles, LARGEST_COUNT)


@inlined_kernel
def write_table(state: State, in_columns: CardSet, out: Bytes) -> None:
    """Fill `out` as if no card of the talon were known, and nothing were remembered."""
    write_members(out[_PILE:], in_columns, state.column_of, state.foundations, FOUNDATION)
    write_members(out[_PLACE:], in_columns, state.row_of, 0, UNKNOWN)
    for column in range(COLUMNS):
        out[_FACE_DOWN + column] = state.face_down[column]
    out[_AT.waste_size], out[_AT.stock_size] = state.waste_size, state.talon_size - state.waste_size
    out[_AT.never_drawn] = out[_AT.recycles] = 0
    out[_AT.passes_left], out[_AT.draw] = passes_left(state), state.draw
    out[_AT.worry_back], out[_AT.split_runs] = state.worry_back, state.split_runs


@inlined_kernel
def write_talon(state: State, start: int, stop: int, out: Bytes) -> None:
    """Add the cards of the talon from index `start` up to `stop`."""
    waste_size = as_index(state.waste_size)
    for index in range(as_index(start), min(waste_size, stop)):
        card = as_index(talon_card(state, index))
        out[_PILE + card], out[_PLACE + card] = WASTE, index + 1
    for index in range(waste_size, stop):
        card = as_index(talon_card(state, index))
        out[_PILE + card], out[_PLACE + card] = STOCK, index + 1 - waste_size


@kernel
def passes_left(state: State) -> int:
    """Return the passes left, with this one, clipped to `LARGEST_COUNT`. Unlimited passes are 0."""
    return 0 if state.passes == UNLIMITED else min(state.passes - state.recycles, LARGEST_COUNT)


def decode(observation: ArrayLike) -> tuple[Piles, Rules]:
    """Return the piles and rules in a `"cards"` observation. Any other array is refused."""
    given, states = np.asarray(observation, float), State.array(1)
    with contextlib.suppress(ValueError):
        piles, rules = _read(list(map(int, given.clip(0, LARGEST_COUNT))))
        check_piles(piles, rules)
        write_rules(rules, states[0])
        write_piles(piles, states[0])
        if np.array_equal(ENCODER.encode(states, np.zeros((1, ACTIONS)))[0], given):
            return piles, rules
    raise InputError(
        'this observation shows no possible position: pass "cards" as the environment gave it. '
        '"visible" hides too much to be read back, and "thoughtful" shows too much'
    )


def _read(values: list[int]) -> tuple[Piles, Rules]:
    piles, face_down = values[CARD_SLICES["pile"]], values[CARD_SLICES["face_down"]]
    up = [card for card in range(CARDS) if piles[card] == FOUNDATION]
    view = Piles(
        columns=tuple(
            _read_pile(values, pile, hidden + piles.count(pile))
            for pile, hidden in enumerate(face_down, start=1)
        ),
        face_down=tuple(face_down),
        foundations=tuple(sum(card % SUITS == suit for card in up) for suit in range(SUITS)),
        waste=_read_pile(values, WASTE, values[_AT.waste_size]),
        stock=_read_pile(values, STOCK, values[_AT.stock_size]),
        never_drawn=values[_AT.never_drawn],
        recycles=values[_AT.recycles],
    )
    passes = values[_AT.passes_left] + view.recycles if values[_AT.passes_left] else None
    return view, Rules(
        values[_AT.draw], passes, bool(values[_AT.worry_back]), bool(values[_AT.split_runs])
    )


def _read_pile(values: list[int], pile: int, size: int) -> tuple[Card, ...]:
    at = {values[_PLACE + card]: card for card in range(CARDS) if values[_PILE + card] == pile}
    return tuple(at.get(place, NO_CARD) for place in range(1, size + 1))


@kernel
def buried_in_waste(state: State) -> int:
    """Return how many cards of the waste are hidden under those that are fanned out."""
    return max(state.waste_size - state.draw, 0)


@kernel
def _write_visible(states: Records, masks: Int8s, out: Bytes) -> None:
    for row in range(len(states)):
        state = states[row]
        write_table(state, state.face_up, out[row])
        write_talon(state, buried_in_waste(state), state.waste_size, out[row])


VISIBLE = Encoder(
    partial(space, last_pile=WASTE), _write_visible, (SIZE,), np.uint8, remembers_stock=False
)


@kernel
def _write_thoughtful(states: Records, masks: Int8s, out: Bytes) -> None:
    for row in range(len(states)):
        # This writes the talon's cards as if they were in columns at first, and then overwrites
        # them.
        state = states[row]
        _write_remembered(state, ALL_CARDS & ~state.foundations, 0, out[row])


THOUGHTFUL = Encoder(
    partial(space, first_pile=1), _write_thoughtful, (SIZE,), np.uint8, sees_every_card=True
)
