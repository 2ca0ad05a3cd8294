"""The 156 digits of Klondike-Solver and MinimalKlondike.

Each card has two digits for its rank and one for its suit, and the columns are dealt by rows.
"""

import re
from collections.abc import Iterator, Sequence

from klondike_env.checks import quoted
from klondike_env.deal_files.written import (
    Deck,
    SourceLine,
    WrittenCard,
    checked_deck,
    lines_by_deal,
)
from klondike_env.deals import LAST_DEAL
from klondike_env.engine.cards import CARDS, SUITS
from klondike_env.engine.state import COLUMNS, DEALT_TO_COLUMNS
from klondike_env.notation import CARD_TEXTS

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
# A deal number is never this long, and is not written with a zero in front.
SURELY = re.compile(
    rf"({_LABEL})?([0-9]{{{len(str(LAST_DEAL)) + 1}}}|([0-9]++[ ,;]++)*?0[0-9]{{2}})", re.I
)
_NO_DIGITS = re.compile(rf"^{_LABEL}|[\s,;]", re.IGNORECASE)


def read(lines: Sequence[SourceLine]) -> Iterator[Deck]:
    bare = (SourceLine(number, _NO_DIGITS.sub("", text)) for number, text in lines)
    for deal in lines_by_deal(bare, len, 3 * CARDS):
        by_rows = checked_deck(_cards(deal), deal[0].number)
        yield [card for _, card in sorted(zip(_BY_ROWS, by_rows, strict=True))]


def write(deck: Deck) -> str:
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
        raise ValueError(
            f"line {group.number}: group {place}, {quoted(group.text)}, is not a card: "
            "Klondike-Solver has a rank from 01 to 13 and a suit from 1 to 4 (a deal number has "
            "at most 20 digits, no zero in front and no commas, and cannot stand among such deals)"
        )
    return WrittenCard(_CARD_OF_DIGITS[group.text], group.number)
