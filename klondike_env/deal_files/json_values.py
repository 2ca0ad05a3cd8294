"""JSON: lists of deals, records with a `deal`, and Solvitaire's objects.

A file holds one value, or one after another. `json` tells no lines inside a value, so an error has
the line on which the value starts, and then counts to the deal.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from klondike_env.checks import quoted
from klondike_env.deal_files import solvitaire
from klondike_env.deal_files.deal_numbers import check_not_decks
from klondike_env.deal_files.sequences import read_cell
from klondike_env.deal_files.written import Deck, SourceLine, WrittenPosition, at_line, within
from klondike_env.deals import check_deck

_BETWEEN_VALUES = re.compile(r"[\s,]*")
_CARD = re.compile(r"\w{1,2}[^\W\d]|\w{1,2}[^\w\s.,]")


def read(lines: Sequence[SourceLine]) -> Iterator[int | Deck | WrittenPosition]:
    entries = ((line, entry) for line, value in _values(lines) for entry in _entries(value, line))
    for count, (line, entry) in enumerate(entries, start=1):
        yield _read_entry(entry, line, f"deal {count} of the file")


def _entries(value: Any, line: int) -> list[Any]:
    """What stands for one deal each."""
    if not isinstance(value, dict | list):
        raise ValueError(f"line {line}: {quoted(value)} stands outside any list or object")
    if isinstance(value, dict) and solvitaire.COLUMNS_KEY not in value:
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
    if isinstance(entry, dict) and solvitaire.COLUMNS_KEY in entry:
        return solvitaire.read(entry, line, label)
    with within(label):
        deal = entry.get("deal") if isinstance(entry, dict) else entry
        if isinstance(deal, int | str):
            return read_cell(SourceLine(line, str(deal).strip()))
        with at_line(line):
            if isinstance(deal, list):
                return list(check_deck(deal).tolist())
            raise ValueError(
                "expected a deal number, a deck, or an object with one under 'deal' or with "
                f"{solvitaire.COLUMNS_KEY!r}, not {quoted(entry)}"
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
            raise ValueError(f"the key {quoted(key)} was used before")
        fields[name] = value
    return fields
