"""JSON and JSON Lines: lists of deals, records with a `deal`, and Solvitaire's objects.

An error gives the line on which the JSON value starts, and counts the deals up to the faulty one.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from ..checks import InputError, quoted
from ..deals import check_deck
from . import solvitaire
from .layouts import Deck, Layout
from .lines import Line, at_line
from .lists import CARD_FIRST, check_not_decks, read_deal


def read(lines: Sequence[Line]) -> Iterator[int | Deck | Layout]:
    entries = ((line, entry) for line, value in _values(lines) for entry in _entries(value, line))
    for count, (line, entry) in enumerate(entries, start=1):
        with at_line(line, note := f"deal {count} of the file"):
            if isinstance(entry, dict) and solvitaire.COLUMNS_KEY in entry:
                yield Layout(solvitaire.read(entry), line, note=note)
            else:
                yield _read_entry(entry)


def _entries(value: Any, line: int) -> list[Any]:
    """Returns the parts of a JSON value that stand for one deal each."""
    if isinstance(value, dict) and solvitaire.COLUMNS_KEY not in value:
        listed = value.get("deal", value.get("deals"))
        if isinstance(listed, dict):  # a column by its index, as pandas writes it
            return list(listed.values())
        value = listed if isinstance(listed, list) else value
    if not isinstance(value, list) or (value and CARD_FIRST.fullmatch(str(value[0]))):
        return [value]
    if all(isinstance(entry, int) for entry in value):
        with at_line(line):
            check_not_decks(value)
    return value


def _read_entry(entry: Any) -> int | Deck:
    deal = entry.get("deal") if isinstance(entry, dict) else entry
    if isinstance(deal, int | str):
        return read_deal(str(deal).strip())
    if isinstance(deal, list):
        return list(check_deck(deal).tolist())
    raise InputError(
        "expected a deal number, a deck, or an object with one under 'deal' or with "
        f"{solvitaire.COLUMNS_KEY!r}, not {quoted(entry)}"
    )


def _values(lines: Sequence[Line]) -> Iterator[tuple[int, Any]]:
    """Yields each JSON value, with the line on which it starts."""
    text = "\n".join(" ".join(line.text.split()) for line in lines)
    decoder = json.JSONDecoder(object_pairs_hook=_fields, parse_float=str)  # keeps every digit
    start = index = 0
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            line = lines[error.lineno - 1].number
            raise InputError(f"line {line}: not JSON: {error.msg.removesuffix(' at')}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {lines[index].number}: not readable JSON: {error}") from None
        if not isinstance(value, dict | list):
            raise InputError(f"line {lines[index].number}: {quoted(value)} is outside any list")
        yield lines[index].number, value
        while text[end : end + 1] in (" ", "\n", ","):
            end += 1
        start, index = end, index + text.count("\n", start, end)


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Returns an object with its keys in lower case. `json` would keep a repeated key's last."""
    fields = {}
    for key, value in pairs:
        if (name := key.strip().lower()) in fields:
            raise InputError(f"the key {quoted(key)} was used before")
        fields[name] = value
    return fields
