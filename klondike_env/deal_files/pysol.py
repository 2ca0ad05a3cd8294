"""PySolFC's text: `Talon:` with the stock in drawing order, then a line for each column.

Klondike-Solver prints it with more: `Foundations: H-2 C-0 D-0 S-A` above, the waste from the top
down before `==> stock <==`, and a colon before each column.
"""

import re
from collections.abc import Iterator, Sequence

from ..checks import InputError
from ..engine.state import COLUMNS
from ..notation import CARD_TEXTS
from .written import (
    Deck,
    Pile,
    SourceLine,
    WrittenPosition,
    all_but_the_tops,
    as_deck,
    count_face_down,
    dealt_piles,
    few_written,
    position_of,
    read_card,
)

FIRST_LINE = re.compile(r"talon ?:|foundations ?: ?[HDCS]-", re.IGNORECASE)

_WORD = re.compile(r"<[^<>]*>|[^\s,;<]+|<")


def read(lines: Sequence[SourceLine]) -> Iterator[Deck | WrittenPosition]:
    starts = [
        index
        for index, line in enumerate(lines)
        if FIRST_LINE.match(line.text) and not (index and _is_foundations(lines[index - 1]))
    ]
    if starts[0] > 0:
        raise InputError(
            f"line {lines[0].number}: a PySolFC deal starts with 'Talon:'; put # before a comment"
        )
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        yield _read_position(lines[start:stop])


def write(deck: Deck) -> str:
    piles = dealt_piles(deck)
    lines = [["Talon:", *(CARD_TEXTS[card] for card in piles.stock)]]
    for *face_down, top in piles.columns:
        lines.append([*(f"<{CARD_TEXTS[card]}>" for card in face_down), CARD_TEXTS[top]])
    return "\n".join(map(" ".join, lines))


def _is_foundations(line: SourceLine) -> bool:
    return line.text.lower().startswith("foundations")


def _read_position(lines: Sequence[SourceLine]) -> Deck | WrittenPosition:
    has_foundations = _is_foundations(lines[0])
    if has_foundations and not (lines[1:] and lines[1].text.lower().startswith("talon")):
        raise InputError(f"line {lines[0].number}: these foundations are not followed by 'Talon:'")
    up = _read_foundations(lines[0]) if has_foundations else []
    talon, *column_lines = lines[1:] if has_foundations else lines
    if len(column_lines) != COLUMNS:
        raise InputError(
            f"line {talon.number}: 'Talon:' is followed by {len(column_lines)} lines, "
            f"but a deal has {COLUMNS} columns; a deal in another format needs its own file"
        )
    before, arrow, after = talon.text.partition(":")[2].rpartition("==>")
    waste = _read_cards(talon.number, before)[::-1]
    stock = _read_cards(talon.number, after.removesuffix("<=="))[::-1]
    columns = [_read_cards(number, text.removeprefix(":")) for number, text in column_lines]
    is_marked = arrow or any(written.face_down for column in columns for written in column)
    face_down = (count_face_down if is_marked else all_but_the_tops)(columns)
    pile_lines = [line.number for line in (*column_lines, talon)]
    position = position_of(columns, face_down, stock, waste, up, talon.number, pile_lines)
    return position if arrow else as_deck(position)


def _read_foundations(line: SourceLine) -> Pile:
    """Their top cards. Each is a suit and a rank, which is 0 for none."""
    words = SourceLine(line.number, line.text.partition(":")[2]).words()
    tops = (word.text.partition("-") for word in words)
    names = (SourceLine(line.number, rank + suit) for suit, _, rank in tops if rank != "0")
    return few_written(map(read_card, names), line.number)


def _read_cards(line: int, text: str) -> Pile:
    words = (found[0] for found in _WORD.finditer(text))
    cards = (
        read_card(SourceLine(line, word[1:-1]), face_down=True)
        if word.startswith("<") and word.endswith(">")
        else read_card(SourceLine(line, word))
        for word in words
    )
    return few_written(cards, line)
