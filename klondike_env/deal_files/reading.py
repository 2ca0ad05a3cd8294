"""Reading a file or a text, whose format is recognised by its content."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from klondike_env.deal_files import positions, pysol, sequences, solvitaire
from klondike_env.deal_files.written import (
    Deck,
    SourceLine,
    WrittenPosition,
    as_deck,
    check_position,
    dealt_piles,
)
from klondike_env.deals import deck_of
from klondike_env.piles import Piles
from klondike_env.rules import Rules

StrPath: TypeAlias = str | os.PathLike[str]

LARGEST_FILE = 20_000_000  # bytes

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*+"?)|(?:#|//).*')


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
        raise ValueError(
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
        if len(content) > LARGEST_FILE:
            raise ValueError(f"a file of deals may have at most {LARGEST_FILE // 10**6} MB")
        # What cannot be decoded is harmless in a comment, and anywhere else it is not a card.
        yield content.decode(json.detect_encoding(content), errors="replace")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read(text: str) -> list[int | Deck | WrittenPosition]:
    lines = _content_lines(text)
    found = list(_read_any_format(lines)) if lines else []
    if not found:
        raise ValueError("there is no deal or position in it")
    return found


def _read_any_format(lines: list[SourceLine]) -> Iterator[int | Deck | WrittenPosition]:
    if lines[0].text.startswith(("{", "[")):
        return solvitaire.read(lines)
    if any(pysol.TALON.match(line.text) for line in lines):
        return pysol.read(lines)
    if any(":" in line.text for line in lines):
        return positions.read(lines)
    return sequences.read(lines)


def _content_lines(text: str) -> list[SourceLine]:
    """Byte-order marks can be anywhere in files that were joined."""
    lines = []
    for number, line in enumerate(text.replace("\ufeff", "").splitlines(), start=1):
        if content := " ".join(_STRING_OR_COMMENT.sub(r"\1", line).split()):
            lines.append(SourceLine(number, content))
    return lines
