"""Positions as people type them from real cards: the notation of `Game`, with two shortcuts.

A column may start with the number of its face-down cards, as in `3: 2 8D 7C`. If no stock is
given, it is taken to hold all the cards that are left, in an unknown order.
"""

import re
from dataclasses import replace
from typing import Any

from klondike_env.engine.cards import CARDS, NO_CARD
from klondike_env.engine.state import DEALT_TO_STOCK
from klondike_env.game import Game
from klondike_env.piles import Piles
from klondike_env.position_text import parse_position

_FACE_DOWN_COUNT = re.compile(r"^([ \t\ufeff]*[1-7][ \t]*:[ \t]*)([0-9])(?![^\s,])", re.MULTILINE)


def read_position(text: str, **rules: Any) -> Game:
    piles, written_rules = parse_position(in_full(text))
    if not any(piles.columns) and not piles.foundation_cards:
        raise ValueError("the position has no columns; write each as in '3: 2 8D 7C'")
    return Game(_with_stock(piles), written_rules, **rules)


def in_full(text: str) -> str:
    """`text` with its counts of face-down cards written as unknown cards."""
    return _FACE_DOWN_COUNT.sub(r"\1??*\2", text)


def _with_stock(piles: Piles) -> Piles:
    left = CARDS - len(piles.seen_cards) - len(piles.unseen_cards)
    if piles.stock or left <= 0:
        return piles
    if left > (room := max(DEALT_TO_STOCK - len(piles.waste), 0)):
        raise ValueError(
            f"{left} cards are not in the position, but the stock has room for {room}: "
            "check the number of face-down cards at the start of each column"
        )
    return replace(piles, stock=(NO_CARD,) * left, never_drawn=left)
