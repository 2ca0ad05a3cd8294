"""Reading a file or a text, whose format is recognised by its content."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from ..checks import InputError
from ..deals import deck_of
from ..piles import Piles
from ..rules import Rules
from ..text.positions import plain_lines
from . import json_values, positions, pysol, sequences
from .klondike_solver import FORMATS, without_commentary
from .sequences import SPREADSHEET_ERROR
from .written import Deck, SourceLine, WrittenPosition, as_deck, check_position, dealt_piles

StrPath: TypeAlias = str | os.PathLike[str]
_Found: TypeAlias = int | Deck | WrittenPosition
_Reader: TypeAlias = Callable[[Sequence[SourceLine]], Iterator[_Found]]

LARGEST_FILE = 20_000_000  # bytes

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods start, and .xls
_SOLVER_FORMATS: list[tuple[re.Pattern[str], _Reader]] = [(pysol.FIRST_LINE, pysol.read), *FORMATS]
_STRING_OR_COMMENT = re.compile(
    rf'("(?:\\.|[^"\\])*+"?)|(?!{SPREADSHEET_ERROR.pattern}\s*([,;]|$))(?:#|//).*'
)


def read_deals(path: StrPath) -> list[int | Deck]:
    """The deals in a file of up to 20 MB: each a deck of 52 cards, or a number where it has one.

    Raises:
        ValueError: For a mistake in the file, with its line and card.
    """
    with text_of(path) as text:
        return deals_from_text(text)


def deals_from_text(text: str) -> list[int | Deck]:
    """As `read_deals`, for the contents of a file."""
    return [as_deck(each) if isinstance(each, WrittenPosition) else each for each in _read(text)]


def position_from_text(text: str, rules: Rules | None, **options: Any) -> tuple[Piles, Rules]:
    """The one deal or position in `text`. Rules given here override any that it names."""
    found, *others = _read(text)
    if others:
        raise InputError(
            f"a game starts from one deal, not {len(others) + 1}; "
            "klondike_env.deal_files.read_deals reads several"
        )
    if not isinstance(found, WrittenPosition):
        deck = deck_of(found) if isinstance(found, int) else found
        return dealt_piles(deck), (rules or Rules()).replace(**options)
    rules = (rules or found.rules).replace(**options)
    check_position(found, rules)
    return found.piles, rules


@contextmanager
def text_of(path: StrPath) -> Iterator[str]:
    """A file's text. A ValueError in the block gets the file's name."""
    with Path(path).open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    try:
        if content.startswith(_WORKBOOKS):
            raise InputError("this is a workbook or an archive, not text; save it as CSV")
        if len(content) > LARGEST_FILE:
            raise InputError(f"a file of deals may have at most {LARGEST_FILE // 10**6} MB")
        # What cannot be decoded is harmless in a comment, and anywhere else it is not a card.
        yield decoded(content)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def decoded(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), errors="replace")


def _read(text: str) -> list[_Found]:
    found = list(_read_any_format(plain_lines(text)))
    if not found:
        raise InputError("there is no deal or position in it")
    return found


def _read_any_format(whole_lines: list[str]) -> Iterable[_Found]:
    lines = _content_lines(whole_lines)
    if lines and lines[0].text.startswith(("{", "[")):
        return json_values.read(lines)
    if header := sequences.find_header(whole_lines):
        return sequences.read_table(whole_lines, header)
    lines = without_commentary([line for line in lines if line.text.strip(', ;"')])
    if reader := next(filter(None, map(_solver_format, lines)), None):
        return _read_mixed(lines, reader)
    if any(":" in line.text for line in lines):
        return positions.read(lines)
    return sequences.read(lines) if lines else []


def _solver_format(line: SourceLine) -> _Reader | None:
    """The reader for a line that can only be in one of Klondike-Solver's formats."""
    return next((read for sign, read in _SOLVER_FORMATS if sign.match(line.text)), None)


def _read_mixed(lines: list[SourceLine], reader: _Reader) -> Iterator[_Found]:
    """Klondike-Solver's files may change format from one deal to the next."""
    start = 0
    for index, line in enumerate(lines):
        if (other := _solver_format(line)) and other is not reader:
            yield from reader(lines[start:index])
            start, reader = index, other
    yield from reader(lines[start:])


def _content_lines(whole_lines: list[str]) -> list[SourceLine]:
    lines = []
    for number, line in enumerate(whole_lines, start=1):
        if content := " ".join(_STRING_OR_COMMENT.sub(r"\1", line).split()):
            lines.append(SourceLine(number, content))
    return lines
