"""The JSON objects that Solvitaire and lonelybot use for a deal or for a game in progress.

Piles run from bottom to top, so the stock's last card is drawn first. In a column, a card with a
lower-case suit is face down, and `##` is a face-down card that Solvitaire does not show.
"""

import json
import re
from typing import Any

from ..checks import InputError, quoted
from ..engine.cards import NO_CARD, Card
from ..engine.state import COLUMNS
from ..notation import CARD_TEXTS, parse_card
from ..piles import Piles, foundation_heights
from .layouts import Deck, count_face_down, dealt_piles

COLUMNS_KEY = "tableau piles"

_RANK_LETTERS = {"1": "A", "11": "J", "12": "Q", "13": "K"}
_NUMERIC_RANK = re.compile(r"^1[123]?(?=[HDCS]$)", re.IGNORECASE)


def read(fields: dict[str, Any]) -> Piles:
    """Returns the piles of one object, which are not checked yet."""
    columns = fields[COLUMNS_KEY]
    if not isinstance(columns, list) or len(columns) != COLUMNS:
        raise InputError(f"{COLUMNS_KEY!r} must be a list of {COLUMNS} columns")
    columns = list(map(_names, columns))
    stock, waste = (_cards(_names(fields.get(key))) for key in ("stock", "waste"))
    up = _cards(_names(fields.get("foundations", fields.get("foundation"))))
    sizes, is_unplayed = list(map(len, columns)), not waste and not up
    if is_unplayed and sizes == list(range(COLUMNS, 0, -1)):
        columns.reverse()  # Solvitaire prints the longest column first
    marks = [[name == "##" or name[-1:].islower() for name in column] for column in columns]
    if is_unplayed and len({mark for column in marks for mark in column}) < 2:
        face_down = tuple(max(len(column) - 1, 0) for column in columns)  # a deal in one case
    else:
        face_down = count_face_down(marks)
    heights = foundation_heights(up)
    return Piles(tuple(map(_cards, columns)), face_down, heights, waste, stock[::-1], len(stock))


def write(deck: Deck) -> str:
    piles = dealt_piles(deck)
    columns = [
        [*(_name(card)[:-1] + _name(card)[-1].lower() for card in face_down), _name(top)]
        for *face_down, top in piles.columns
    ]
    return json.dumps({COLUMNS_KEY: columns, "stock": [_name(card) for card in piles.stock[::-1]]})


def _name(card: Card) -> str:
    return CARD_TEXTS[card].replace("T", "10")


def _names(pile: Any) -> list[str]:
    """Returns the cards' names. An empty pile may be `""`, and foundations a list of lists."""
    if not isinstance(pile := pile or [], list):
        raise InputError(f'a pile must be a list of cards such as "10H", not {quoted(pile)}')
    parts = (part if isinstance(part, list) else [part] for part in pile if part != "")
    return [str(name).strip() for part in parts for name in part]


def _cards(names: list[str]) -> tuple[Card, ...]:
    lettered = (_NUMERIC_RANK.sub(lambda rank: _RANK_LETTERS[rank[0]], name) for name in names)
    return tuple(NO_CARD if name == "##" else parse_card(name) for name in lettered)
