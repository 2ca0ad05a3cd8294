"""Reading deals from a file or a text, whose format is recognised by its content."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from ..checks import InputError
from ..deals import deck_of
from ..piles import Piles, check_piles
from ..rules import Rules
from ..text.positions import plain_lines
from . import json_values, klondike_solver, lists, positions, pysol, tables
from .layouts import Deck, Layout, as_deck, dealt_piles
from .lines import at_line, content_lines, words_of

StrPath: TypeAlias = str | os.PathLike[str]

LARGEST_FILE = 20_000_000  # bytes
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods files start, and .xls


def read_deals(path: StrPath) -> list[int | Deck]:
    """Returns the deals in a file, each as a deal number or as a deck of 52 card numbers.

    Args:
        path: A file of up to 20 MB: a list, a table with a `deal` column, JSON, or deals in a
            format that `write_deals` writes.

    Raises:
        InputError: The file has a mistake or is ambiguous. The message gives the line.
    """
    with text_of(path) as text:
        return deals_from_text(text)


def deals_from_text(text: str) -> list[int | Deck]:
    r"""Returns the deals in the contents of a file, as `read_deals` does.

    Example:
        >>> deals_from_text("deal,score\n3,640\n7,85")
        [3, 7]
    """
    deals: list[int | Deck] = []
    for found in _read(text):
        if isinstance(found, Layout):
            with at_line(found.line, found.note):
                deals.append(as_deck(found.piles))
        else:
            deals.append(found)
    return deals


def position_from_text(text: str, rules: Rules | None, **keywords: Any) -> tuple[Piles, Rules]:
    """Returns the one deal or position in `text`. Rules given here override any that it names."""
    found, *others = _read(text)
    if others:
        raise InputError(
            f"a game starts from one deal, not {len(others) + 1}; "
            "klondike_env.deal_files.read_deals reads several"
        )
    if not isinstance(found, Layout):
        deck = deck_of(found) if isinstance(found, int) else found
        return dealt_piles(deck), (rules or Rules()).replace(**keywords)
    rules = (rules or found.rules).replace(**keywords)
    with at_line(found.line, found.note):
        check_piles(found.piles, rules)
    return found.piles, rules


@contextmanager
def text_of(path: StrPath) -> Iterator[str]:
    """Gives a file's text, and adds the file's name to any InputError that the block raises."""
    with Path(path).open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    try:
        if content.startswith(_WORKBOOKS):
            raise InputError("this is a workbook or an archive, not text; save it as CSV")
        if len(content) > LARGEST_FILE:
            raise InputError(f"a file of deals may have at most {LARGEST_FILE // 10**6} MB")
        yield decoded(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def decoded(content: bytes) -> str:
    """Returns UTF-8 or UTF-16 as text. A bad byte is harmless in a comment, and is no card."""
    return content.decode(json.detect_encoding(content), errors="replace")


def _read(text: str) -> list[int | Deck | Layout]:
    found = list(_read_any_format(plain_lines(text)))
    if not found:
        raise InputError("there is no deal or position in it")
    return found


def _read_any_format(whole_lines: list[str]) -> Iterable[int | Deck | Layout]:
    lines = content_lines(whole_lines)
    if lines and lines[0].text.startswith(("{", "[")):
        return json_values.read(lines)
    if header := tables.find_header(whole_lines):
        return tables.read(whole_lines, header)
    if not (lines := [line for line in lines if words_of(line.text)]):
        return []
    if pysol.FIRST_LINE.match(lines[0].text):
        return pysol.read(lines)
    if klondike_solver.DIGITS_START.match(lines[0].text):
        return klondike_solver.read(lines)
    return positions.read(lines) if ":" in lines[0].text else lists.read(lines)
