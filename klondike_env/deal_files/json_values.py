"""JSON: lists of deals, records with a `deal`, and Solvitaire's objects.

A file holds one value, or one after another. `json` tells no lines inside a value, so an error has
the line on which the value starts, and then counts to the deal.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..checks import InputError, quoted
from ..deals import check_deck
from ..engine.cards import NO_CARD, Card
from ..engine.state import COLUMNS, DEALT_TO_STOCK
from ..notation import CARD_TEXTS
from .sequences import check_not_decks, read_cell
from .written import (
    Deck,
    Pile,
    SourceLine,
    WrittenCard,
    WrittenPosition,
    all_but_the_tops,
    as_deck,
    at_line,
    count_face_down,
    dealt_piles,
    few_written,
    position_of,
    read_card,
    within,
)

_BETWEEN_VALUES = re.compile(r"[\s,]*")
_CARD = re.compile(r"\w{1,2}[^\W\d]|\w{1,2}[^\w\s.,]")


def read(lines: Sequence[SourceLine]) -> Iterator[int | Deck | WrittenPosition]:
    entries = ((line, entry) for line, value in _values(lines) for entry in _entries(value, line))
    for count, (line, entry) in enumerate(entries, start=1):
        yield _read_entry(entry, line, f"deal {count} of the file")


def _entries(value: Any, line: int) -> list[Any]:
    """What stands for one deal each."""
    if not isinstance(value, dict | list):
        raise InputError(f"line {line}: {quoted(value)} stands outside any list or object")
    if isinstance(value, dict) and COLUMNS_KEY not in value:
        listed = value.get("deal", value.get("deals"))
        if isinstance(listed, dict):  # a column by its index, as pandas writes it
            return list(listed.values())
        value = listed if isinstance(listed, list) else value
    if not isinstance(value, list) or _is_card_names(value):
        return [value]
    if all(isinstance(entry, int) for entry in value):
        with at_line(line):
            check_not_decks(value)
    return value


def _is_card_names(values: list[Any]) -> bool:
    return bool(values) and isinstance(values[0], str) and bool(_CARD.fullmatch(values[0]))


def _read_entry(entry: Any, line: int, label: str) -> int | Deck | WrittenPosition:
    if isinstance(entry, dict) and COLUMNS_KEY in entry:
        return _read_solvitaire(entry, line, label)
    with within(label):
        deal = entry.get("deal") if isinstance(entry, dict) else entry
        if isinstance(deal, int | str):
            return read_cell(SourceLine(line, str(deal).strip()))
        with at_line(line):
            if isinstance(deal, list):
                return list(check_deck(deal).tolist())
            raise InputError(
                "expected a deal number, a deck, or an object with one under 'deal' or with "
                f"{COLUMNS_KEY!r}, not {quoted(entry)}"
            )


def _values(lines: Sequence[SourceLine]) -> Iterator[tuple[int, Any]]:
    """Each JSON value, and the line on which it starts."""
    text = "\n".join(line.text for line in lines)
    decoder = json.JSONDecoder(object_pairs_hook=_fields, parse_float=str)  # keeps every digit
    start = index = 0
    while start < len(text):
        line = lines[index].number
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            line = lines[error.lineno - 1].number
            raise InputError(f"line {line}: not JSON: {error.msg.removesuffix(' at')}") from None
        except ValueError as error:
            raise InputError(f"line {line}: {error}") from None
        except RecursionError:
            raise InputError(f"line {line}: the JSON is nested too deep") from None
        yield line, value
        between = _BETWEEN_VALUES.match(text, end)
        end = between.end() if between else end
        start, index = end, index + text.count("\n", start, end)


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object with its keys in lower case. By itself, `json` would keep a doubled key's last."""
    fields = {}
    for key, value in pairs:
        if (name := key.strip().lower()) in fields:
            raise InputError(f"the key {quoted(key)} was used before")
        fields[name] = value
    return fields


COLUMNS_KEY = "tableau piles"

_RANK_LETTERS = {"1": "A", "11": "J", "12": "Q", "13": "K"}
_NUMERIC_RANK = re.compile(r"^1[123]?(?=[HDCS]$)", re.IGNORECASE)


def _read_solvitaire(fields: dict[str, Any], line: int, label: str) -> Deck | WrittenPosition:
    """One object, which `label` names. The stock's last card is drawn first.

    In a column, a lower-case suit is face down. `##` is a card that Solvitaire does not show.
    """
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


def write_solvitaire(deck: Deck) -> str:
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
        raise InputError(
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
        raise InputError(f'line {line}: {name} must be a list of cards such as "10H"')
    return few_written((_read_card(word.strip(), line) for word in value), line)


def _read_card(word: str, line: int) -> WrittenCard:
    if word == "##":
        return WrittenCard(NO_CARD, line, face_down=True)
    name = _NUMERIC_RANK.sub(lambda rank: _RANK_LETTERS[rank[0]], word)
    return read_card(SourceLine(line, name), face_down=word[-1:].islower())
