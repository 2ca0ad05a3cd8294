"""Solvitaire's JSON. Piles run from bottom to top, so the stock's last card is drawn first.

In a column, a lower-case suit is face down. A file can hold one object, a list of them, or one
after another. `json` tells no lines inside a value, so an error has the line on which the value
starts, and then counts to the deal.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from klondike_env.deal_files.written import (
    Deck,
    SourceLine,
    WrittenCard,
    WrittenPosition,
    all_but_the_tops,
    as_deck,
    count_face_down,
    dealt_piles,
    plain,
    read_card,
    within,
)
from klondike_env.engine.cards import SUITS, Card
from klondike_env.engine.state import COLUMNS, DEALT_TO_STOCK
from klondike_env.notation import CARD_TEXTS
from klondike_env.piles import Piles

_Pile: TypeAlias = list[WrittenCard]

_COLUMNS_KEY = "tableau piles"
_BETWEEN_VALUES = re.compile(r"[\s,]*")


def read(lines: Sequence[SourceLine]) -> Iterator[Deck | WrittenPosition]:
    objects = (
        (line, fields)
        for line, value in _values(lines)
        for fields in (value if isinstance(value, list) else [value])
    )
    for count, (line, fields) in enumerate(objects, start=1):
        yield _read_position(fields, line, f"deal {count} of the file")


def write(deck: Deck) -> str:
    piles = dealt_piles(deck)
    columns = [
        [*(_name(card)[:-1] + _name(card)[-1].lower() for card in face_down), _name(top)]
        for *face_down, top in piles.columns
    ]
    return json.dumps({_COLUMNS_KEY: columns, "stock": [_name(card) for card in piles.stock[::-1]]})


def _name(card: Card) -> str:
    return CARD_TEXTS[card].replace("T", "10")


def _values(lines: Sequence[SourceLine]) -> Iterator[tuple[int, Any]]:
    """Each JSON value, and the line on which it starts."""
    text = "\n".join(line.text for line in lines)
    decoder = json.JSONDecoder(object_pairs_hook=_fields)
    start = index = 0
    while start < len(text):
        line = lines[index].number
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            line = lines[error.lineno - 1].number
            raise ValueError(f"line {line}: not JSON: {error.msg.removesuffix(' at')}") from None
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        except RecursionError:
            raise ValueError(f"line {line}: the JSON is nested too deep") from None
        yield line, value
        between = _BETWEEN_VALUES.match(text, end)
        end = between.end() if between else end
        start, index = end, index + text.count("\n", start, end)


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object with its keys in lower case. By itself, `json` would keep a doubled key's last."""
    fields = {}
    for key, value in pairs:
        if (name := key.strip().lower()) in fields:
            raise ValueError(f"the key {key!r:.40} was used before")
        fields[name] = value
    return fields


def _read_position(fields: Any, line: int, label: str) -> Deck | WrittenPosition:
    if not isinstance(fields, dict):
        raise ValueError(f"line {line}: expected a JSON object with {_COLUMNS_KEY!r} ({label})")
    columns, stock, waste, up = _read_piles(fields, line, label)
    cases = {written.face_down for column in columns for written in column}
    is_unmarked_deal = len(cases) < 2 and not waste and not up
    with within(label):
        face_down = (all_but_the_tops if is_unmarked_deal else count_face_down)(columns)
    piles = Piles(
        columns=tuple(map(plain, columns)),
        face_down=face_down,
        foundations=tuple(
            max((card // SUITS + 1 for card in plain(up) if card % SUITS == suit), default=0)
            for suit in range(SUITS)
        ),
        waste=plain(waste),
        stock=plain(stock)[::-1],
        never_drawn=len(stock),
    )
    cards = [written for pile in (*columns, stock, waste, up) for written in pile]
    position = WrittenPosition(piles, line, cards, [line] * (COLUMNS + 1), label=label)
    # No play buries a card, so a column with more face down than were dealt is a slip in a deal.
    is_too_deep = any(count > index for index, count in enumerate(piles.face_down))
    is_deal = is_unmarked_deal or (is_too_deep and len(stock) >= DEALT_TO_STOCK - 1)
    return as_deck(position) if is_deal else position


def _read_piles(
    fields: dict[str, Any], line: int, label: str
) -> tuple[list[_Pile], _Pile, _Pile, _Pile]:
    """The columns, the stock, the waste and the cards on the foundations."""

    def pile(key: str, value: Any) -> _Pile:
        with within(f"{label}, key {key!r}"):
            return _read_pile("a column" if key == _COLUMNS_KEY else key, line, value)

    columns = fields.get(_COLUMNS_KEY)
    if not isinstance(columns, list) or len(columns) != COLUMNS:
        found = f", not {len(columns)}" if isinstance(columns, list) else ""
        raise ValueError(
            f"line {line}: {_COLUMNS_KEY!r} must be a list of {COLUMNS} columns{found} ({label})"
        )
    up_key = "foundations" if "foundations" in fields else "foundation"
    return (
        [pile(_COLUMNS_KEY, column) for column in columns],
        pile("stock", fields.get("stock", [])),
        pile("waste", fields.get("waste", [])),
        pile(up_key, _flat(fields.get(up_key, []))),
    )


def _flat(foundations: Any) -> Any:
    """They are one list, or one for each suit as lonelybot writes them."""
    if isinstance(foundations, list) and all(isinstance(pile, list) for pile in foundations):
        return [card for pile in foundations for card in pile]
    return foundations


def _read_pile(name: str, line: int, value: Any) -> _Pile:
    if not (isinstance(value, list) and all(isinstance(string, str) for string in value)):
        raise ValueError(f'line {line}: {name} must be a list of cards such as "10H"')
    return [
        read_card(SourceLine(line, word), word[-1:].islower()) for word in map(str.strip, value)
    ]
