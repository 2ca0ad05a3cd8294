"""The positions met since the last irreversible move, for masking moves that repeat one.

Between irreversible moves, positions differ only in what each card lies on and in the size of
the waste. A position's key is the XOR of a random number for each such fact that has changed.
"""

from typing import Annotated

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
from klondike_env.engine.bits import lowest_bit, pick, without_lowest_bit
from klondike_env.engine.cards import CARDS, KING, Card, CardSet, has, only, rank
from klondike_env.engine.jit import inlined_kernel, kernel
from klondike_env.engine.planning import is_split, unloading_move
from klondike_env.engine.records import Int16s, Int64s, Record
from klondike_env.engine.rules import host_of, is_stock_empty, waste_size_after_draw
from klondike_env.engine.scoring import plays_from_talon, turns_card
from klondike_env.engine.shuffle import scramble
from klondike_env.engine.simd import WORD, equal_bits
from klondike_env.engine.table import (
    COLUMNS,
    UNLIMITED,
    Table,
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
_WASTE = CARDS  # the subject of the one fact that is about no card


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
def record_move(history: History, table: Table, action: Action) -> None:
    """Add the position that a table move or a planning move is about to make."""
    if _is_irreversible(table, action):
        restart_history(history)
    else:
        history.key ^= _key_change(table, action)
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
def without_repeats(history: History, table: Table, moves: Moves) -> Moves:
    if history.length == 1:
        return moves
    draw = moves.draw and (_is_irreversible(table, DRAW) or not _repeats(history, table, DRAW))
    return Moves(
        _without_repeats(history, table, moves.up, UP),
        _without_repeats(history, table, moves.to_first_host, FIRST_HOST),
        _without_repeats(history, table, moves.to_second_host, SECOND_HOST),
        draw,
    )


@inlined_kernel
def _without_repeats(history: History, table: Table, cards: CardSet, target: int) -> CardSet:
    reversible = cards & (table.face_up | table.foundations) & ~covering_cards(table)
    while reversible:
        card = lowest_bit(reversible)
        reversible &= reversible - 1
        if _repeats(history, table, action_of(card, target)):
            cards &= ~only(card)
    return cards


@inlined_kernel
def _repeats(history: History, table: Table, action: Action) -> bool:
    return _has_met(history, history.key ^ _key_change(table, action))


@kernel
def _is_irreversible(table: Table, action: Action) -> bool:
    if action != DRAW:
        return turns_card(table, action) or plays_from_talon(table, action)
    if is_stock_empty(table):
        return table.passes != UNLIMITED
    return waste_size_after_draw(table) > table.talon_size - table.never_drawn


@inlined_kernel
def _key_change(table: Table, action: Action) -> int:
    if action == DRAW:
        return _fact(_WASTE, table.waste_size) ^ _fact(_WASTE, waste_size_after_draw(table))
    change = _card_key_change(table, action)
    return change ^ _unloading_key_change(table, action) if is_split(table, action) else change


@kernel
def _unloading_key_change(table: Table, action: Action) -> int:
    return _card_key_change(table, unloading_move(table, card_of(action)))


@inlined_kernel
def _card_key_change(table: Table, action: Action) -> int:
    card = card_of(action)
    return _fact(card, _support(table, card)) ^ _fact(card, _support_after(table, action))


@kernel
def _fact(subject: int, value: int) -> int:
    return scramble(subject << 6 | value)


@kernel
def _support(table: Table, card: Card) -> int:
    column, row = locate(table, card)
    in_column = pick(has(table.heads, card), _COLUMN_BASE + column, card_at(table, column, row - 1))
    return pick(has(table.foundations, card), _FOUNDATION, in_column)


@kernel
def _support_after(table: Table, action: Action) -> int:
    if target_of(action) == UP:
        return _FOUNDATION
    if rank(card_of(action)) == KING:
        return _COLUMN_BASE + leftmost_gap(table)
    return host_of(action)
