"""Klondike-Solver and MinimalKlondike: their 156 digits, their diagrams, and their other output."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..checks import InputError, quoted
from ..engine.cards import CARDS, SUITS
from ..engine.state import COLUMNS, DEALT_TO_COLUMNS
from ..notation import CARD_TEXTS
from .written import (
    Deck,
    SourceLine,
    WrittenCard,
    WrittenPosition,
    checked_deck,
    count_face_down,
    few_written,
    lines_by_deal,
    position_of,
    read_card,
)

_DIGITS = [
    f"{card // SUITS + 1:02}{'CDHS'.index(text[1]) + 1}" for card, text in enumerate(CARD_TEXTS)
]
_CARD_OF_DIGITS = {digits: card for card, digits in enumerate(_DIGITS)}
# For each card as Klondike-Solver lists them, its index in our deck.
_BY_ROWS = [
    *(col * (col + 1) // 2 + row for row in range(COLUMNS) for col in range(row, COLUMNS)),
    *range(DEALT_TO_COLUMNS, CARDS),
]
_LABEL = r"deal ?: ?"
# No deal number is this long, and no list of them has a zero in front of one.
_DIGITS_START = re.compile(
    rf"({_LABEL})?(?=([0-9][ ,;]*){{21}})([0-9]{{21}}|([0-9]++[ ,;]++)*?0[0-9]{{2}})", re.I
)
_NO_DIGITS = re.compile(rf"^{_LABEL}|[\s,;]", re.IGNORECASE)


def read_digits(lines: Sequence[SourceLine]) -> Iterator[Deck]:
    """Each card has two digits for its rank and one for its suit. Columns are dealt by rows."""
    bare = (SourceLine(number, _NO_DIGITS.sub("", text)) for number, text in lines)
    for deal in lines_by_deal(bare, len, 3 * CARDS):
        by_rows = checked_deck(_cards(deal), deal[0].number)
        yield [card for _, card in sorted(zip(_BY_ROWS, by_rows, strict=True))]


def write_digits(deck: Deck) -> str:
    return "".join(_DIGITS[deck[index]] for index in _BY_ROWS)


def _cards(lines: Sequence[SourceLine]) -> Iterator[WrittenCard]:
    """A card's digits may be split between two lines."""
    group, count = "", 0
    for line in lines:
        for digit in line.text:
            group += digit
            if len(group) == 3:
                count += 1
                yield _card(SourceLine(line.number, group), count)
                group = ""
    if group:
        yield _card(SourceLine(lines[-1].number, group), count + 1)


def _card(group: SourceLine, place: int) -> WrittenCard:
    if group.text not in _CARD_OF_DIGITS:
        raise InputError(
            f"line {group.number}: group {place}, {quoted(group.text)}, is not a card: "
            "Klondike-Solver has a rank from 01 to 13 and a suit from 1 to 4 (a deal number has "
            "at most 20 digits, no zero in front and no commas, and cannot stand among such deals)"
        )
    return WrittenCard(_CARD_OF_DIGITS[group.text], group.number)


_DIAGRAM_START = re.compile(r"0 ?:")

_STOCK = COLUMNS + 1
_PILES = _STOCK + 1 + SUITS


def read_diagrams(lines: Sequence[SourceLine]) -> Iterator[WrittenPosition]:
    """13 numbered piles from the top down: the waste, the columns, the stock, the foundations."""
    for start in range(0, len(lines), _PILES):
        diagram = lines[start : start + _PILES]
        piles = [_read_pile(line, number) for number, line in enumerate(diagram)]
        if len(piles) < _PILES:
            raise InputError(f"line {diagram[-1].number}: the diagram ends before its last pile")
        waste, columns, stock = piles[0], piles[1:_STOCK], piles[_STOCK]
        up = [card for pile in piles[_STOCK + 1 :] for card in pile]
        pile_lines = [line.number for line in diagram[1 : _STOCK + 1]]
        yield position_of(
            columns, count_face_down(columns), stock, waste, up, diagram[0].number, pile_lines
        )


def _read_pile(line: SourceLine, number: int) -> list[WrittenCard]:
    """From the bottom up."""
    label, _, text = line.text.partition(":")
    if label.strip() != str(number):
        raise InputError(
            f"line {line.number}: expected pile {number} of Klondike-Solver's diagram, which "
            "starts at '0:'; the columns of our own positions start at '1:'"
        )
    cards = (
        read_card(SourceLine(line.number, word[2]), face_down=bool(word[1]))
        for word in re.finditer(r"(-?)([^\s-]+)", text)
    )
    return few_written(cards, line.number)[::-1]


# Lines have single spaces by now, and none is blank.
_COMMENTARY = re.compile(
    r"""^(?:
      # Klondike-Solver
        Minimum\ Moves\ Needed:\ \d+
      | (?:Minimal\ solution\ in|Solved\ in|(?:Impossible|Unknown)\.\ Max\ cards)\ .*\ ms\.
      | -{40}\n(?:Move|Draw)\ .*(?:\n(?:\d*|Foundations|Talon):.*){9,13}  # a move of the replay
      | -{40}
      | (?=.*\bF7\b)(?:(?:DR\d+|NEW|F\d|[1-7WCDSH]{2}(?:-\d+)?)\ ?)++  # a winning line
      # MinimalKlondike
      | A\ B\ C\ D\ E(?:\n[-+\w\ ]{1,30}){1,30}\nMoves:.*  # the board, and a winning line
      | \(Deal\ (?:State|Result):\ .*\)
      | Done\ [\d:.]+
    )$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NO_CARDS = {
    re.compile(r"game\b:? ?-?\d", re.IGNORECASE): (
        "a 'Game' is another program's numbering, which is not ours; "
        "have that program print the cards"
    ),
    re.compile(r"--- Foundations -", re.IGNORECASE): (
        "Solvitaire's board hides the face-down cards; give the deal as JSON"
    ),
}


def without_commentary(lines: Sequence[SourceLine]) -> list[SourceLine]:
    """The lines that can hold deals. Refuses those that name a deal without its cards."""
    text = "\n".join(line.text for line in lines)
    left = _COMMENTARY.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    kept = [line for line, text in zip(lines, left, strict=False) if text]
    for line in kept:
        for pattern, message in _NO_CARDS.items():
            if pattern.match(line.text):
                raise InputError(f"line {line.number}: {message}")
    return kept


# Each after the sign of its first line.
FORMATS: list[Any] = [(_DIAGRAM_START, read_diagrams), (_DIGITS_START, read_digits)]
