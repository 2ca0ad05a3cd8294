"""Deals without piles: plain lists of deal numbers and decks, and one such deal in a cell."""

import re
from collections.abc import Sequence
from itertools import groupby, islice

from klondike_env.checks import quoted
from klondike_env.deal_files import digits
from klondike_env.deal_files.deal_numbers import (
    TABLE_ADVICE,
    check_not_a_table,
    check_not_decks,
    read_number,
)
from klondike_env.deal_files.written import (
    Deck,
    SourceLine,
    at_line,
    checked_deck,
    lines_by_deal,
    read_card,
    within,
)
from klondike_env.deals import check_deck
from klondike_env.engine.cards import CARDS
from klondike_env.notation import CARD_TEXTS

_CARD_FIRST = re.compile(r'[\s,;"]*(10|[2-9ATJQK])[^\s,;"0-9.]{1,2}([\s,;"]|$)', re.IGNORECASE)
_CELL_FIRST = re.compile(r'[\s,;]*(("[^"]{8})|"?[-+]?[0-9]++([\s,;".]|e\+|$))', re.IGNORECASE)
_ALL_DIGITS = re.compile(r"[0-9]{21}|([0-9]{3}[\s,;]+){21}")


def read(lines: Sequence[SourceLine]) -> list[int | Deck]:
    first = lines[0]
    if not (_CARD_FIRST.match(first.text) or _holds_cells(first)):
        raise ValueError(
            f"line {first.number}: {quoted(first.text)} starts no deal: expected deal numbers, "
            f"52 cards, a position or another program's deal; {TABLE_ADVICE}, and a comment a #"
        )
    deals: list[int | Deck] = []
    rows: list[list[int]] = []
    for holds_cells, group in groupby(lines, _holds_cells):
        stretch = list(group)
        if not holds_cells and not _is_stray_word(stretch[0]):
            deals += map(_read_deck, lines_by_deal(stretch, _count_words, CARDS))
            continue
        for row in map(_read_row, stretch):
            deals += row
            rows.append([deal for deal in row if isinstance(deal, int)])
    with at_line(first.number):
        check_not_decks([number for row in rows for number in row])
        check_not_a_table(rows)
    return deals


def read_cell(cell: SourceLine) -> int | Deck:
    """A number, or a deck: as cards, as Klondike-Solver's digits, or as Python prints a list."""
    if _ALL_DIGITS.match(cell.text):
        return next(digits.read([cell]))
    if _CARD_FIRST.match(cell.text) and len(cell.text) > CARDS:
        return _read_deck([cell])
    with at_line(cell.number):
        if not cell.text.startswith("["):
            return read_number(cell.text)
        words = (word[0] for word in re.finditer(r"[^\s,'\"\[\]]+", cell.text))
        return list(check_deck(int(word) if word.isdecimal() else word for word in words).tolist())


def write(deck: Deck) -> str:
    return " ".join(CARD_TEXTS[card] for card in deck)


def _holds_cells(line: SourceLine) -> bool:
    """Whether it starts with a number, or with more in quotes than one card."""
    return bool(_CELL_FIRST.match(line.text))


def _is_stray_word(line: SourceLine) -> bool:
    """Such as `NaN` among numbers, which should not be blamed for being no card."""
    return _count_words(line.text) == 1 and not _CARD_FIRST.match(line.text)


def _read_row(line: SourceLine) -> list[int | Deck]:
    cells = line.words()
    deals = [read_cell(cell) for cell in islice(cells, 1)]
    with within(TABLE_ADVICE):
        return [*deals, *map(read_cell, cells)]


def _count_words(text: str) -> int:
    return len(list(islice(SourceLine(0, text).words(), CARDS + 1)))  # more make no difference


def _read_deck(lines: Sequence[SourceLine]) -> Deck:
    cards = (read_card(word) for line in lines for word in line.words())
    return checked_deck(cards, lines[0].number)
