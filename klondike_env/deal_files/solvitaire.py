"""Solvitaire's JSON. Piles run from bottom to top, so the stock's last card is drawn first.

In a column, a lower-case suit is face down. `##` is a card that it does not show.
"""

import json
import re
from dataclasses import replace
from typing import Any

from klondike_env.deal_files.written import (
    Deck,
    Pile,
    SourceLine,
    WrittenCard,
    WrittenPosition,
    all_but_the_tops,
    as_deck,
    count_face_down,
    dealt_piles,
    few_written,
    position_of,
    read_card,
    within,
)
from klondike_env.engine.cards import NO_CARD, Card
from klondike_env.engine.state import COLUMNS, DEALT_TO_STOCK
from klondike_env.notation import CARD_TEXTS

COLUMNS_KEY = "tableau piles"

_RANK_LETTERS = {"1": "A", "11": "J", "12": "Q", "13": "K"}
_NUMERIC_RANK = re.compile(r"^1[123]?(?=[HDCS]$)", re.IGNORECASE)


def read(fields: dict[str, Any], line: int, label: str) -> Deck | WrittenPosition:
    """One object. `label` tells which of the file's it is."""
    columns, stock, waste, up = _read_piles(fields, line, label)
    is_unplayed = not waste and not up
    # Solvitaire itself keeps its columns in order of length, with the longest first.
    if is_unplayed and list(map(len, columns)) == list(range(COLUMNS, 0, -1)):
        columns.reverse()
    cases = {written.face_down for column in columns for written in column}
    is_unmarked_deal = is_unplayed and len(cases) < 2
    with within(label):
        face_down = (all_but_the_tops if is_unmarked_deal else count_face_down)(columns)
    position = position_of(columns, face_down, stock, waste, up, line, [line] * (COLUMNS + 1))
    position = replace(position, label=label)
    # No play buries a card, so a column with more face down than were dealt is a slip in a deal.
    is_too_deep = any(count > index for index, count in enumerate(face_down))
    is_deal = is_unmarked_deal or (is_too_deep and len(stock) >= DEALT_TO_STOCK - 1)
    return as_deck(position) if is_deal else position


def write(deck: Deck) -> str:
    piles = dealt_piles(deck)
    columns = [
        [*(_name(card)[:-1] + _name(card)[-1].lower() for card in face_down), _name(top)]
        for *face_down, top in piles.columns
    ]
    return json.dumps({COLUMNS_KEY: columns, "stock": [_name(card) for card in piles.stock[::-1]]})


def _name(card: Card) -> str:
    return CARD_TEXTS[card].replace("T", "10")


def _read_piles(
    fields: dict[str, Any], line: int, label: str
) -> tuple[list[Pile], Pile, Pile, Pile]:
    """The columns, the stock, the waste and the cards on the foundations."""

    def pile(key: str, value: Any) -> Pile:
        with within(f"{label}, key {key!r}"):
            return _read_pile("a column" if key == COLUMNS_KEY else key, line, value)

    columns = fields.get(COLUMNS_KEY)
    if not isinstance(columns, list) or len(columns) != COLUMNS:
        found = f", not {len(columns)}" if isinstance(columns, list) else ""
        raise ValueError(
            f"line {line}: {COLUMNS_KEY!r} must be a list of {COLUMNS} columns{found} ({label})"
        )
    up_key = "foundations" if "foundations" in fields else "foundation"
    return (
        [pile(COLUMNS_KEY, column) for column in columns],
        pile("stock", fields.get("stock", [])),
        pile("waste", fields.get("waste", [])),
        pile(up_key, _flat(fields.get(up_key, []))),
    )


def _flat(foundations: Any) -> Any:
    """They are one list, or one for each suit."""
    if isinstance(foundations, list) and all(_is_pile(pile) for pile in foundations):
        return [card for pile in foundations for card in pile]
    return foundations


def _is_pile(value: Any) -> bool:
    """Solvitaire prints an empty pile as an empty string."""
    return value == "" or (isinstance(value, list) and all(isinstance(c, str) for c in value))


def _read_pile(name: str, line: int, value: Any) -> Pile:
    if not _is_pile(value):
        raise ValueError(f'line {line}: {name} must be a list of cards such as "10H"')
    return few_written((_read_card(word.strip(), line) for word in value), line)


def _read_card(word: str, line: int) -> WrittenCard:
    if word == "##":
        return WrittenCard(NO_CARD, line, face_down=True)
    name = _NUMERIC_RANK.sub(lambda rank: _RANK_LETTERS[rank[0]], word)
    return read_card(SourceLine(line, name), face_down=word[-1:].islower())
