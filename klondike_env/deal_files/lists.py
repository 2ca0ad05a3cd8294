"""Plain lists of deals, in which each deal is a number or a deck of 52 cards."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby

from ..checks import InputError, quoted
from ..deals import DEAL_SETS, check_deal, check_deck
from ..engine.cards import CARDS
from ..notation import CARD_TEXTS
from .klondike_solver import DIGITS_START, deck_from_digits
from .layouts import Deck
from .lines import Line, at_line, lines_by_deal, words_of

CARD_FIRST = re.compile(r'[\s,;"]*(10|[2-9ATJQK])[^\s,;"0-9.]{1,2}([\s,;"]|$)', re.IGNORECASE)

_ADD_A_HEADER = "a table needs a header that names its `deal` column"
_LARGEST_EXACT_FLOAT = 2**53 - 1
_NUMBER_OR_CELL_FIRST = re.compile(r'[\s,;]*[-+"0-9]')
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_FLOAT = re.compile(r"[0-9]{1,30}([,.][0-9]{1,30})?(e\+?[0-9]{1,3})?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([,.'\u2019\xa0\u202f])[0-9]{3}(\1[0-9]{3}){0,8}")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9][0-9]{0,2}[,.][0-9]{3}")
_GROUP_OF_THOUSANDS = re.compile(r"0[0-9]{2}")


def read(lines: Sequence[Line]) -> list[int | Deck]:
    """Returns the deals of a file without a header: one on each line, or all on one line."""
    first = lines[0]
    if not (_holds_cards(first) or _NUMBER_OR_CELL_FIRST.match(first.text)):
        raise InputError(
            f"line {first.number}: {quoted(first.text)} starts no deal: expected deal numbers, "
            f"52 cards, a position or another program's deal; {_ADD_A_HEADER}, and a comment a #"
        )
    deals: list[int | Deck] = []
    for holds_cards, group in groupby(lines, _holds_cards):
        if holds_cards:
            wrapped = lines_by_deal(group, lambda text: len(words_of(text)), CARDS)
            deals += map(_read_deck, wrapped)
        else:
            deals += (deal for line in group for deal in _read_row(line, len(lines) == 1))
    numbers = [deal for deal in deals if isinstance(deal, int)]
    with at_line(first.number):
        check_not_decks(numbers)
        # Evaluations play deals from a billion up, and pandas names an unnamed column 0.
        if first.text == "0" and min(numbers[1:], default=0) >= DEAL_SETS["validation"].start:
            raise InputError(
                "0 could be a deal, or the header that pandas gives a column with no name; "
                "make the first line the header `deal`"
            )
    return deals


def write(deck: Deck) -> str:
    return " ".join(CARD_TEXTS[card] for card in deck)


def _holds_cards(line: Line) -> bool:
    return any(len(word) < CARDS and CARD_FIRST.match(word) for word in words_of(line.text)[:2])


def _read_deck(lines: Sequence[Line]) -> Deck:
    with at_line(lines[0].number):
        return list(check_deck(word for line in lines for word in words_of(line.text)).tolist())


def _read_row(line: Line, is_whole_file: bool) -> list[int | Deck]:
    cells = words_of(line.text)
    is_list = is_whole_file and not _THOUSANDS.fullmatch(line.text)
    with at_line(line.number):
        if DIGITS_START.match(line.text):
            return [deck_from_digits(line.text)]
        if (len(cells) > 1 and not is_list) or any(map(_GROUP_OF_THOUSANDS.fullmatch, cells)):
            raise InputError(
                f"{quoted(line.text)} could have columns or thousands separators; write one deal "
                f"on each line, in digits with no zero in front; {_ADD_A_HEADER}"
            )
        return list(map(read_deal, cells))


def read_deal(cell: str) -> int | Deck:
    """Returns a number, or a deck: as cards, as Klondike-Solver's digits, or as a Python list."""
    if DIGITS_START.match(cell):
        return deck_from_digits(cell)
    if cell.startswith("[") or (CARD_FIRST.match(cell) and len(cell) > CARDS):
        words = re.findall(r"[^\s,;'\"\[\]]{1,30}", cell)
        return list(check_deck(int(word) if word.isdecimal() else word for word in words).tolist())
    return _read_number(cell)


def _read_number(text: str) -> int:
    """Returns the deal that is written as `7`, `7.0`, `7,0`, `7.00e+00` or `1,000,000,007`."""
    if _INTEGER.fullmatch(text):
        return check_deal(int(text))
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise InputError(f"{quoted(text)} could have thousands or decimals; write digits alone")
    if thousands := _THOUSANDS.fullmatch(text):
        return check_deal(int(text.replace(thousands[1], "")))
    if not _FLOAT.fullmatch(text) or (number := Decimal(text.replace(",", "."))) != int(number):
        raise InputError(f"{quoted(text)} is not a deal number or a deck")
    lacks_digits = int(number.as_tuple().exponent) > 0  # as in 1E+09
    if lacks_digits or number > _LARGEST_EXACT_FLOAT:
        raise InputError(
            f"{quoted(text)} may have been rounded; export the deals as text, with every digit"
        )
    return int(number)


def check_not_decks(numbers: Sequence[int]) -> None:
    """Refuses numbers that are shuffles of 0 to 51, or of 1 to 52, since they may be cards."""
    decks = (list(numbers[start : start + CARDS]) for start in range(0, len(numbers), CARDS))
    in_order = [list(range(CARDS)), list(range(1, CARDS + 1))]
    if numbers and all(deck not in in_order and sorted(deck) in in_order for deck in decks):
        raise InputError(
            f"{CARDS} of these numbers could be one deck or {CARDS} deals: write a deck with its "
            "cards' names, as in QC TH 3H, or the deals one on each line under the header `deal`"
        )
