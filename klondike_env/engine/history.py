"""The positions that a game has been in, from which the repeat mask is made.

Only the positions since the last *irreversible* move are kept, since no earlier one can come back.
A move is irreversible if it shows a new card, plays a card from the talon, or uses up one of a
limited number of passes. Between such moves, positions differ only in what each card lies on and in
the size of the waste. A position's *key* is a hash of those, which each move updates.

Under random play a processor cannot predict the branches here, so the code avoids branches.
`pick(condition, a, b)` is a conditional expression without one, and -1 is the set of all cards.
"""

from typing import Annotated

import numpy as np

from ..compiler.bits import (
    as_index,
    count_bits,
    lowest_bit,
    only_lowest_bit,
    pick,
    wrapping_add,
    wrapping_multiply,
)
from ..compiler.jit import inlined_kernel, kernel
from ..compiler.records import Int8s, Int16s, Int64s, Record
from ..compiler.simd import WORD, equal_bits, prefetch
from .actions import DRAW, FIRST_HOST, SECOND_HOST, UP, Action, Moves, card_of, target_of
from .cards import CARDS, KING, Card, CardSet, first_host, has, only, rank, twin
from .planning import is_split, unloading_move
from .rules import is_stock_empty, waste_size_after_draw
from .scoring import plays_from_talon, turns_card
from .shuffle import next_random
from .state import COLUMNS, UNLIMITED, State, card_at, card_on, leftmost_gap, locate

# This is more than the default step limit. In a longer stretch of reversible moves, the oldest
# positions are forgotten.
CAPACITY = 1024
_TAG_SHIFT = 48
_LATEST_BYTES = 128

# A card's *support* is what it lies on: another card, the base of a column, or its foundation.
_COLUMN_BASE = CARDS
_FOUNDATION = CARDS + COLUMNS
_WASTE = CARDS  # hashed like a 53rd card, whose support is the size of the waste


# A key is a sum over the cards: a random number for the card, times a random number for what it
# lies on. `WORD` is 64, which leaves room for every card and place.
_PIECE_KEYS, _PLACE_KEYS = np.random.default_rng(0).integers(-(2**63), 2**63, size=(2, WORD))


class History(Record):
    key: int  # of the current position
    length: int
    moved: CardSet  # the cards moved since the restart; moving any other repeats nothing
    supports: Annotated[Int8s, CARDS]  # what each of them lies on
    tags: Annotated[Int16s, CAPACITY]  # the high bits of each key, which are quicker to search
    keys: Annotated[Int64s, CAPACITY]


@kernel
def restart_history(history: History) -> None:
    """Forget everything but the current position. With a new key, no old entry can match."""
    history.key = next_random(history.key)[1]
    history.length = history.moved = 0
    _add_position(history)


@kernel
def prefetch_history(history: History) -> None:
    """Prefetch the latest entries, where the next step writes and is most likely to read."""
    place = history.length % CAPACITY
    prefetch(history.keys, place - 4, _LATEST_BYTES)
    prefetch(history.tags, place - 16, _LATEST_BYTES)


@inlined_kernel
def record_move(history: History, state: State, action: Action) -> None:
    """Add the position that a move is about to lead to. It may be a table or a planning move."""
    if _is_irreversible(state, action):
        restart_history(history)
        return
    if action == DRAW:
        history.key = wrapping_add(history.key, _draw_key_change(state))
    else:
        if is_split(state, action):
            _record_card_move(history, state, unloading_move(state, card_of(action)))
        _record_card_move(history, state, action)
    _add_position(history)


@inlined_kernel
def _record_card_move(history: History, state: State, action: Action) -> None:
    card = card_of(action)
    support = _support_after(state, card, target_of(action))
    history.key = wrapping_add(history.key, _moved(card, _support(state, card), support))
    history.moved |= only(card)
    history.supports[card] = support


@kernel
def _add_position(history: History) -> None:
    place = history.length % CAPACITY
    history.tags[place], history.keys[place] = history.key >> _TAG_SHIFT, history.key
    history.length += 1


@inlined_kernel
def _has_met(history: History, change: int) -> bool:
    """Return whether the history has the position whose key is the current one plus `change`."""
    key, start, matches = wrapping_add(history.key, change), 0, 0
    # If no tag matches, any place can be compared, and this one is in the processor's cache.
    place = history.length - 1
    while start < min(history.length, CAPACITY):  # faster than a `range`
        tagged = equal_bits(history.tags, start, key >> _TAG_SHIFT)
        place = pick(tagged, start + lowest_bit(tagged), place)
        matches += count_bits(tagged)
        start += WORD
    if matches > 1:
        place = _place_of(history, key)
    return bool(history.keys[place % CAPACITY] == key)


@kernel
def _place_of(history: History, key: int) -> int:
    """Return where `key` is stored, or an arbitrary place if it is not."""
    for place in range(min(history.length, CAPACITY)):
        if history.keys[place] == key:
            return place
    return 0


@inlined_kernel
def without_repeats(history: History, state: State, moves: Moves) -> Moves:
    """Return those of `moves` that lead to a position which is not in the history."""
    if history.length == 1:
        return moves
    up, first, second, draw = moves
    draw &= _is_irreversible(state, DRAW) | (not _has_met(history, _draw_key_change(state)))
    ups, firsts, seconds = up & history.moved, first & history.moved, second & history.moved
    for _ in range(count_bits(ups) + count_bits(firsts) + count_bits(seconds)):
        this_up = only_lowest_bit(ups)  # each round takes a card from the first set that has one
        this_first = pick(ups, 0, only_lowest_bit(firsts))
        this_second = pick(ups | firsts, 0, only_lowest_bit(seconds))
        ups, firsts, seconds = ups ^ this_up, firsts ^ this_first, seconds ^ this_second
        card = lowest_bit(this_up | this_first | this_second)
        target = pick(this_up, UP, pick(this_first, FIRST_HOST, SECOND_HOST))
        met = pick(_has_met(history, _move_key_change(history, state, card, target)), -1, 0)
        up, first, second = up ^ this_up & met, first ^ this_first & met, second ^ this_second & met
    return Moves(up, first, second, draw)


@kernel
def _is_irreversible(state: State, action: Action) -> bool:
    if action != DRAW:
        return turns_card(state, action) or plays_from_talon(state, action)
    ends_pass = is_stock_empty(state) & (state.passes != UNLIMITED)
    return ends_pass | (waste_size_after_draw(state) > state.talon_size - state.never_drawn)


@inlined_kernel
def _draw_key_change(state: State) -> int:
    return _moved(_WASTE, state.waste_size, waste_size_after_draw(state))


@inlined_kernel
def _move_key_change(history: History, state: State, card: Card, target: int) -> int:
    """Return how the key changes if `card`, which is in `history.moved`, goes to `target`."""
    support = as_index(history.supports[as_index(card)])
    change = _moved(card, support, _support_after(state, card, target))
    if (target == UP) & has(state.face_up & ~state.tops, card):
        return wrapping_add(change, _unloading_key_change(state, card))
    return change


@kernel
def _unloading_key_change(state: State, card: Card) -> int:
    """Return how the key changes if the cards that lie on `card` move to its twin."""
    return _moved(card_on(state, card), card, twin(card))


@kernel
def _moved(piece: int, source: int, destination: int) -> int:
    """Return how the key changes if a card, or the waste, goes from one support to another."""
    places = wrapping_add(_PLACE_KEYS[as_index(destination)], -_PLACE_KEYS[as_index(source)])
    return wrapping_multiply(_PIECE_KEYS[piece], places)


@kernel
def _support(state: State, card: Card) -> int:
    column, row = locate(state, card)
    in_column = pick(has(state.heads, card), _COLUMN_BASE + column, card_at(state, column, row - 1))
    return pick(has(state.foundations, card), _FOUNDATION, in_column)


@kernel
def _support_after(state: State, card: Card, target: int) -> int:
    host = first_host(card) + target - FIRST_HOST
    in_column = pick(rank(card) == KING, _COLUMN_BASE + leftmost_gap(state), host)
    return pick(target == UP, _FOUNDATION, in_column)
