"""Deals without piles: deal numbers, decks of 52 cards, and Klondike-Solver's digits.

Klondike-Solver gives each card two digits for its rank and one for its suit, and deals by rows.
"""

import re
from collections.abc import Iterator, Sequence

from klondike_env.deal_files.written import (
    Deck,
    SourceLine,
    WrittenCard,
    at_line,
    check_cards,
    plain,
    read_card,
)
from klondike_env.deals import LAST_DEAL, check_deal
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
_FIRST_WORD = re.compile(r"[\s,;]*([0-9]+|[0-9]{3}\S+|(10|[2-9ATJQK])[^\s,;]{1,2})([\s,;]|$)", re.I)
_NUMBERS = re.compile(r"[0-9\s,;]+")
# A deal number is never this long, and is not written with a zero in front.
_SURELY_DIGITS = re.compile(rf"\b(?:[0-9]{{{len(str(LAST_DEAL)) + 1}}}|0[0-9]{{2}})")


def read(lines: Sequence[SourceLine]) -> Iterator[int | Deck]:
    in_digits = any(_SURELY_DIGITS.search(line.text) for line in lines)
    if not _FIRST_WORD.match(lines[0].text):
        raise ValueError(
            f"line {lines[0].number}: {lines[0].text[:40]!r} starts no deal: expected deal "
            "numbers, 52 cards, a position, or a Solvitaire, PySolFC or Klondike-Solver deal; "
            "put # before a comment"
        )
    pending: list[WrittenCard] = []
    for line in lines:
        is_numbers = not in_digits and _NUMBERS.fullmatch(line.text)
        cards = [] if is_numbers else _read_digits(line) if in_digits else _read_cards(line)
        # A deck may be wrapped over lines. One that lacks a card does not borrow from the next.
        if pending and (is_numbers or len(pending) + len(cards) > CARDS):
            yield _deck(pending, in_digits)
            pending = []
        pending += cards
        if is_numbers:
            with at_line(line.number):
                yield from [check_deal(int(word.text)) for word in line.words()]
    if pending:
        yield _deck(pending, in_digits)


def write_cards(deck: Deck) -> str:
    return " ".join(CARD_TEXTS[card] for card in deck)


def write_digits(deck: Deck) -> str:
    return "".join(_DIGITS[deck[index]] for index in _BY_ROWS)


def _read_cards(line: SourceLine) -> list[WrittenCard]:
    return [read_card(word) for word in line.words()]


def _read_digits(line: SourceLine) -> list[WrittenCard]:
    groups = re.findall(".{1,3}", "".join(word.text for word in line.words()))
    for place, group in enumerate(groups, start=1):
        if group not in _CARD_OF_DIGITS:
            raise ValueError(
                f"line {line.number}: group {place}, {group!r}, is not a card: Klondike-Solver "
                "has a rank from 01 to 13 and a suit from 1 to 4 (a deal number has at most "
                "20 digits, and no zero in front)"
            )
    return [WrittenCard(_CARD_OF_DIGITS[group], line.number) for group in groups]


def _deck(cards: list[WrittenCard], by_rows: bool) -> Deck:
    deck = plain(cards)
    check_cards("a deal", deck, cards, cards[0].line)
    return [card for _, card in sorted(zip(_BY_ROWS, deck, strict=True))] if by_rows else list(deck)
