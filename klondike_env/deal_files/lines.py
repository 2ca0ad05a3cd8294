"""The numbered lines of a file, so that an error can say where the mistake is."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..checks import InputError

SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # a failed formula, which is no comment
_STRING_OR_COMMENT = re.compile(
    rf'("(?:\\.|[^"\\])*+"?)|(?!{SPREADSHEET_ERROR.pattern}\s*([,;]|$))(?:#|//).*'
)
_WORD = re.compile(r'"([^"]*)"|([^\s,;]+)')


class Line(NamedTuple):
    """A line's number, from 1, and its text without comments."""

    number: int
    text: str


def content_lines(whole_lines: Iterable[str]) -> list[Line]:
    """Returns the lines that hold something other than a comment."""
    texts = (_STRING_OR_COMMENT.sub(r"\1", line).strip() for line in whole_lines)
    return [Line(number, text) for number, text in enumerate(texts, start=1) if text]


def words_of(text: str) -> list[str]:
    """Splits a text at spaces, commas and semicolons. What stands in quotes is one word."""
    return [word for quoted, bare in _WORD.findall(text) if (word := bare or quoted.strip())]


@contextmanager
def at_line(number: int, note: str = "") -> Iterator[None]:
    """Adds a line's number, and any note, to the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"line {number}: {error}{f' ({note})' if note else ''}") from None


def lines_by_deal(
    lines: Iterable[Line], length: Callable[[str], int], whole: int
) -> Iterator[list[Line]]:
    """Groups the lines of deals that may be wrapped, so that each has at most the `whole` length.

    A deal that lacks a card does not borrow one from the next, so its error names the right card.
    """
    deal: list[Line] = []
    so_far = 0
    for line in lines:
        if deal and so_far + length(line.text) > whole:
            yield deal
            deal, so_far = [], 0
        deal.append(line)
        so_far += length(line.text)
    yield deal
