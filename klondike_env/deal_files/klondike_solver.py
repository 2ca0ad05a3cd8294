"""The 156 digits that Klondike-Solver, pyksolve and MinimalKlondike use for a deal.

Each card has two digits for its rank and one for its suit. The columns are dealt row by row.
"""

import re
from collections.abc import Iterator, Sequence

from ..checks import InputError, quoted
from ..deals import check_deck
from ..engine.cards import CARDS, SUITS
from ..engine.state import COLUMNS, DEALT_TO_COLUMNS
from ..notation import CARD_TEXTS
from .layouts import Deck
from .lines import Line, at_line, lines_by_deal

# No deal number has 21 digits, and no list of deal numbers has a zero in front of one.
DIGITS_START = re.compile(r"(deal\s*:\s*)?([0-9]{21}|(?=.*\b0[0-9])([01][0-9]{2}[\s,;]+){8})", re.I)
_LABEL = re.compile(r"^deal\s*:", re.IGNORECASE)

_DIGITS = [
    f"{card // SUITS + 1:02}{'CDHS'.index(text[1]) + 1}" for card, text in enumerate(CARD_TEXTS)
]
# For each card in Klondike-Solver's order, its index in our deck.
_BY_ROWS = [
    *(col * (col + 1) // 2 + row for row in range(COLUMNS) for col in range(row, COLUMNS)),
    *range(DEALT_TO_COLUMNS, CARDS),
]


def read(lines: Sequence[Line]) -> Iterator[Deck]:
    """Yields each deck. In MinimalKlondike's output, the boards and the moves are skipped."""
    if _LABEL.match(lines[0].text):
        lines = [line for line in lines if _digits_of(line.text)[:3].isdecimal()]
    for deal in lines_by_deal(lines, lambda text: len(_digits_of(text)), 3 * CARDS):
        with at_line(deal[0].number):
            yield deck_from_digits("".join(line.text for line in deal))


def deck_from_digits(text: str) -> Deck:
    groups = re.findall(".{1,3}", _digits_of(text))
    for place, group in enumerate(groups, start=1):
        if group not in _DIGITS:
            raise InputError(
                f"group {place}, {quoted(group)}, is not a card: Klondike-Solver has a rank from "
                "01 to 13 and a suit from 1 to 4 (a deal number has at most 20 digits)"
            )
    by_rows = check_deck(map(_DIGITS.index, groups)).tolist()
    return [card for _, card in sorted(zip(_BY_ROWS, by_rows, strict=True))]


def write(deck: Deck) -> str:
    return "".join(_DIGITS[deck[index]] for index in _BY_ROWS)


def _digits_of(text: str) -> str:
    return re.sub(r"[\s,;]", "", _LABEL.sub("", text))
