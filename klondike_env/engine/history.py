"""The positions met since the last irreversible move, for masking moves that repeat one.

Between irreversible moves, positions differ only in what each card lies on and in the size of
the waste. A position's key is a Zobrist hash of those, relative to the first such position.
"""

from typing import Annotated

from klondike_env.compiler.bits import lowest_bit, pick, without_lowest_bit
from klondike_env.compiler.jit import inlined_kernel, kernel
from klondike_env.compiler.records import Int16s, Int64s, Record
from klondike_env.compiler.simd import WORD, equal_bits
from klondike_env.engine.actions import (
    DRAW,
    FIRST_HOST,
    SECOND_HOST,
    UP,
    Action,
    Moves,
    action_of,
    card_of,
    target_of,
)
from klondike_env.engine.cards import CARDS, KING, Card, CardSet, has, only, rank
from klondike_env.engine.planning import is_split, unloading_move
from klondike_env.engine.rules import host_of, is_stock_empty, waste_size_after_draw
from klondike_env.engine.scoring import plays_from_talon, turns_card
from klondike_env.engine.shuffle import scramble
from klondike_env.engine.state import (
    COLUMNS,
    UNLIMITED,
    State,
    card_at,
    covering_cards,
    leftmost_gap,
    locate,
)

# More than a game has steps by default. A longer stretch of reversible moves forgets its oldest.
CAPACITY = 1024
_TAG = 0x7FFF

# What a card lies on is another card, the base of a column, or its foundation.
_COLUMN_BASE = CARDS
_FOUNDATION = CARDS + COLUMNS
_WASTE = CARDS  # a piece beside the cards, whose place is the waste's size


class History(Record):
    key: int  # of the current position
    length: int
    tags: Annotated[Int16s, CAPACITY]  # a few bits of each key, which are quicker to search
    keys: Annotated[Int64s, CAPACITY]


@kernel
def restart_history(history: History) -> None:
    """Forget everything but the current position."""
    history.key = history.length = 0
    _add_position(history)


@inlined_kernel
def record_move(history: History, state: State, action: Action) -> None:
    """Add the position that a table move or a planning move is about to make."""
    if _is_irreversible(state, action):
        restart_history(history)
    else:
        history.key ^= _key_change(state, action)
        _add_position(history)


@kernel
def _add_position(history: History) -> None:
    place = history.length % CAPACITY
    history.tags[place], history.keys[place] = history.key & _TAG, history.key
    history.length += 1


@inlined_kernel
def _has_met(history: History, key: int) -> bool:
    length = min(history.length, CAPACITY)
    for start in range(0, length, WORD):
        matches = equal_bits(history.tags, start, key & _TAG)
        while matches:
            place = start + lowest_bit(matches)
            if place < length and history.keys[place] == key:
                return True
            matches = without_lowest_bit(matches)
    return False


@inlined_kernel
def without_repeats(history: History, state: State, moves: Moves) -> Moves:
    """Those of `moves` that lead to a position not yet met."""
    if history.length == 1:
        return moves
    draw = moves.draw and (_is_irreversible(state, DRAW) or not _repeats(history, state, DRAW))
    return Moves(
        _without_repeats(history, state, moves.up, UP),
        _without_repeats(history, state, moves.to_first_host, FIRST_HOST),
        _without_repeats(history, state, moves.to_second_host, SECOND_HOST),
        draw,
    )


@inlined_kernel
def _without_repeats(history: History, state: State, cards: CardSet, target: int) -> CardSet:
    reversible = cards & (state.face_up | state.foundations) & ~covering_cards(state)
    while reversible:
        card = lowest_bit(reversible)
        reversible = without_lowest_bit(reversible)
        if _repeats(history, state, action_of(card, target)):
            cards &= ~only(card)
    return cards


@inlined_kernel
def _repeats(history: History, state: State, action: Action) -> bool:
    return _has_met(history, history.key ^ _key_change(state, action))


@kernel
def _is_irreversible(state: State, action: Action) -> bool:
    if action != DRAW:
        return turns_card(state, action) or plays_from_talon(state, action)
    if is_stock_empty(state):
        return state.passes != UNLIMITED
    return waste_size_after_draw(state) > state.talon_size - state.never_drawn


@inlined_kernel
def _key_change(state: State, action: Action) -> int:
    if action == DRAW:
        return _moved(_WASTE, state.waste_size, waste_size_after_draw(state))
    change = _card_key_change(state, action)
    return change ^ _unloading_key_change(state, action) if is_split(state, action) else change


@kernel
def _unloading_key_change(state: State, action: Action) -> int:
    return _card_key_change(state, unloading_move(state, card_of(action)))


@inlined_kernel
def _card_key_change(state: State, action: Action) -> int:
    card = card_of(action)
    return _moved(card, _support(state, card), _support_after(state, action))


@kernel
def _moved(piece: int, source: int, destination: int) -> int:
    return _zobrist_key(piece, source) ^ _zobrist_key(piece, destination)


@kernel
def _zobrist_key(piece: int, place: int) -> int:
    return scramble(piece << 6 | place)


@kernel
def _support(state: State, card: Card) -> int:
    column, row = locate(state, card)
    in_column = pick(has(state.heads, card), _COLUMN_BASE + column, card_at(state, column, row - 1))
    return pick(has(state.foundations, card), _FOUNDATION, in_column)


@kernel
def _support_after(state: State, action: Action) -> int:
    if target_of(action) == UP:
        return _FOUNDATION
    if rank(card_of(action)) == KING:
        return _COLUMN_BASE + leftmost_gap(state)
    return host_of(action)
