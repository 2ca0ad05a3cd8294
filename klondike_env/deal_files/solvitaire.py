"""Solvitaire's JSON. Piles run from bottom to top, so the stock's last card is drawn first.

In a column, a lower-case suit is face down. A file can hold one object, a list of them, or one
after another.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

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
)
from klondike_env.engine.cards import SUITS, Card
from klondike_env.engine.state import COLUMNS, DEALT_TO_STOCK
from klondike_env.notation import CARD_TEXTS
from klondike_env.piles import Piles

STRING = r'"(?:\\.|[^"\\])*+"?'

_COLUMNS_KEY = "tableau piles"
_BETWEEN_VALUES = re.compile(r"[\s,]*")


def read(lines: Sequence[SourceLine]) -> Iterator[Deck | WrittenPosition]:
    for line, value in _values(lines):
        for fields in value if isinstance(value, list) else [value]:
            if not isinstance(fields, dict):
                raise ValueError(f"line {line}: expected a JSON object with {_COLUMNS_KEY!r}")
            yield _read_position(fields, min((at for at, _ in fields.values()), default=line))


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
    """Each JSON value and its line. The decoder tells no lines, so every string starts with its."""
    text = "\n".join(map(_with_line_in_strings, lines))
    decoder = json.JSONDecoder(object_pairs_hook=_fields)
    start = index = 0
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            line = lines[error.lineno - 1].number
            raise ValueError(f"line {line}: not JSON: {error.msg.removesuffix(' at')}") from None
        except RecursionError:
            raise ValueError(f"line {lines[index].number}: the JSON is nested too deep") from None
        yield lines[index].number, value
        between = _BETWEEN_VALUES.match(text, end)
        end = between.end() if between else end
        start, index = end, index + text.count("\n", start, end)


def _with_line_in_strings(line: SourceLine) -> str:
    return re.sub(STRING, lambda string: f'"{line.number}:{string[0][1:]}', line.text)


def _located(string: str) -> SourceLine:
    number, _, text = string.partition(":")
    return SourceLine(int(number), text.strip())


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, tuple[int, Any]]:
    """An object's values, each with its key's line."""
    fields = {}
    for key, value in pairs:
        line, name = _located(key)
        if name.lower() in fields:
            raise ValueError(f"line {line}: the key {name!r:.40} was used before")
        fields[name.lower()] = line, value
    return fields


def _read_position(fields: dict[str, tuple[int, Any]], line: int) -> Deck | WrittenPosition:
    columns = _read_columns(fields, line)
    stock, waste = (_read_pile(name, *fields.get(name, (line, []))) for name in ("stock", "waste"))
    up = _read_foundations(*fields.get("foundations", fields.get("foundation", (line, []))))
    cases = {written.face_down for column in columns for written in column}
    is_unmarked_deal = len(cases) < 2 and not waste and not up
    piles = Piles(
        columns=tuple(map(plain, columns)),
        face_down=(all_but_the_tops if is_unmarked_deal else count_face_down)(columns),
        foundations=tuple(
            max((card // SUITS + 1 for card in plain(up) if card % SUITS == suit), default=0)
            for suit in range(SUITS)
        ),
        waste=plain(waste),
        stock=plain(stock)[::-1],
        never_drawn=len(stock),
    )
    cards = [written for pile in (*columns, stock, waste, up) for written in pile]
    pile_lines = [pile[0].line if pile else line for pile in (*columns, stock)]
    position = WrittenPosition(piles, line, sorted(cards, key=lambda c: c.line), pile_lines)
    # No play buries a card, so a column with more face down than were dealt is a slip in a deal.
    is_too_deep = any(count > index for index, count in enumerate(piles.face_down))
    is_deal = is_unmarked_deal or (is_too_deep and len(stock) >= DEALT_TO_STOCK - 1)
    return as_deck(position) if is_deal else position


def _read_columns(fields: dict[str, tuple[int, Any]], line: int) -> list[list[WrittenCard]]:
    line, columns = fields.get(_COLUMNS_KEY, (line, None))
    if not isinstance(columns, list) or len(columns) != COLUMNS:
        found = f", not {len(columns)}" if isinstance(columns, list) else ""
        raise ValueError(
            f"line {line}: {_COLUMNS_KEY!r} must be a list of {COLUMNS} columns{found}"
        )
    return [_read_pile("a column", line, column) for column in columns]


def _read_foundations(line: int, value: Any) -> list[WrittenCard]:
    """One flat list, or one for each suit as lonelybot writes them."""
    is_nested = isinstance(value, list) and all(isinstance(pile, list) for pile in value)
    piles = value if is_nested else [value]
    return [written for pile in piles for written in _read_pile("foundations", line, pile)]


def _read_pile(name: str, line: int, value: Any) -> list[WrittenCard]:
    if not (isinstance(value, list) and all(isinstance(string, str) for string in value)):
        raise ValueError(f'line {line}: {name} must be a list of cards such as "10H"')
    return [read_card(word, word.text[-1:].islower()) for word in map(_located, value)]
