"""The positions met since the last irreversible move, for masking moves that repeat one.

Between irreversible moves, positions differ only in what each card lies on and in the size of
the waste. A position's key is the XOR of a random number for each such fact that has changed.
"""

from typing import Annotated

import numpy as np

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
from klondike_env.engine.bits import lowest_bit
from klondike_env.engine.cards import CARDS, KING, Card, CardSet, has, only, rank
from klondike_env.engine.jit import kernel
from klondike_env.engine.planning import is_split, unloading_move
from klondike_env.engine.records import Int64s, Record
from klondike_env.engine.rules import host_of, is_stock_empty, waste_size_after_draw
from klondike_env.engine.scoring import plays_from_talon, turns_card
from klondike_env.engine.table import (
    COLUMNS,
    DEALT_TO_STOCK,
    UNLIMITED,
    Table,
    card_at,
    covering_cards,
    leftmost_gap,
    locate,
)

# More than a game has steps by default. A longer stretch of reversible moves forgets its oldest.
CAPACITY = 1024

# What a card lies on is another card, the base of a column, or its foundation.
_COLUMN_BASE = CARDS
_FOUNDATION = CARDS + COLUMNS
_random_keys = np.random.default_rng(0).integers
_SUPPORT_KEYS = _random_keys(1 << 63, size=(CARDS, _FOUNDATION + 1))
_WASTE_KEYS = _random_keys(1 << 63, size=DEALT_TO_STOCK + 1)


class History(Record):
    key: int  # of the current position
    length: int
    keys: Annotated[Int64s, CAPACITY]


@kernel
def restart_history(history: History) -> None:
    """Forget everything but the current position."""
    history.key = history.keys[0] = 0
    history.length = 1


@kernel
def record_move(history: History, table: Table, action: Action) -> None:
    """Add the position that a table move or a planning move is about to make."""
    if _is_irreversible(table, action):
        restart_history(history)
        return
    history.key ^= _key_change(table, action)
    history.keys[history.length % CAPACITY] = history.key
    history.length += 1


@kernel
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


@kernel
def _without_repeats(history: History, table: Table, cards: CardSet, target: int) -> CardSet:
    reversible = cards & (table.face_up | table.foundations) & ~covering_cards(table)
    while reversible:
        card = lowest_bit(reversible)
        reversible &= reversible - 1
        if _repeats(history, table, action_of(card, target)):
            cards &= ~only(card)
    return cards


@kernel
def _repeats(history: History, table: Table, action: Action) -> bool:
    key = history.key ^ _key_change(table, action)
    met = False
    for index in range(min(history.length, CAPACITY)):  # no early exit, so that it vectorises
        met |= history.keys[index] == key
    return met


@kernel
def _is_irreversible(table: Table, action: Action) -> bool:
    if action != DRAW:
        return turns_card(table, action) or plays_from_talon(table, action)
    if is_stock_empty(table):
        return table.passes != UNLIMITED
    return waste_size_after_draw(table) > table.talon_size - table.never_drawn


@kernel
def _key_change(table: Table, action: Action) -> int:
    if action == DRAW:
        return int(_WASTE_KEYS[table.waste_size] ^ _WASTE_KEYS[waste_size_after_draw(table)])
    change = _card_key_change(table, action)
    if is_split(table, action):
        change ^= _card_key_change(table, unloading_move(table, card_of(action)))
    return change


@kernel
def _card_key_change(table: Table, action: Action) -> int:
    card = card_of(action)
    before, after = _support(table, card), _support_after(table, action)
    return int(_SUPPORT_KEYS[card, before] ^ _SUPPORT_KEYS[card, after])


@kernel
def _support(table: Table, card: Card) -> int:
    if has(table.foundations, card):
        return _FOUNDATION
    column, row = locate(table, card)
    return _COLUMN_BASE + column if has(table.heads, card) else card_at(table, column, row - 1)


@kernel
def _support_after(table: Table, action: Action) -> int:
    if target_of(action) == UP:
        return _FOUNDATION
    if rank(card_of(action)) == KING:
        return _COLUMN_BASE + leftmost_gap(table)
    return host_of(action)
