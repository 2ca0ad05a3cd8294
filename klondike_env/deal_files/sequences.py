"""Deals without piles: lists of deal numbers and decks, and tables with a `deal` column."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby, islice
from typing import NamedTuple

from ..checks import InputError, quoted
from ..deals import check_deal, check_deck
from ..engine.cards import CARDS
from ..notation import CARD_TEXTS
from .klondike_solver import read_digits
from .written import Deck, SourceLine, at_line, checked_deck, lines_by_deal, read_card, within

_CARD_FIRST = re.compile(r'[\s,;"]*(10|[2-9ATJQK])[^\s,;"0-9.]{1,2}([\s,;"]|$)', re.IGNORECASE)
_CELL_FIRST = re.compile(r'[\s,;]*(("[^"]{8})|"?[-+]?[0-9]++([\s,;".]|e\+|$))', re.IGNORECASE)
_ALL_DIGITS = re.compile(r"[0-9]{21}|([0-9]{3}[\s,;]+){21}")


def read(lines: Sequence[SourceLine]) -> list[int | Deck]:
    first = lines[0]
    if not (_CARD_FIRST.match(first.text) or _holds_cells(first)):
        raise InputError(
            f"line {first.number}: {quoted(first.text)} starts no deal: expected deal numbers, "
            f"52 cards, a position or another program's deal; {_TABLE_ADVICE}, and a comment a #"
        )
    deals: list[int | Deck] = []
    for holds_cells, group in groupby(lines, _holds_cells):
        stretch = list(group)
        if holds_cells or _is_stray_word(stretch[0]):
            deals += (deal for line in stretch for deal in _read_row(line, len(lines) == 1))
        else:
            deals += map(_read_deck, lines_by_deal(stretch, _count_words, CARDS))
    with at_line(first.number):
        check_not_decks([deal for deal in deals if isinstance(deal, int)])
        if first.text == "0" and deals[1:2] not in ([], [1]):
            raise InputError(
                "0 could be a deal, or the header that pandas gives a column with no name; "
                "make the first line the header `deal`"
            )
    return deals


def _read_row(line: SourceLine, is_whole_file: bool) -> list[int | Deck]:
    """Without a header, a file has one deal on each line, or else all of them on one."""
    cells = list(line.words())
    with at_line(line.number):
        check_not_decks([int(each.text) for each in cells if _INTEGER.fullmatch(each.text)])
    is_list = is_whole_file and not _GROUPED.fullmatch(line.text.replace(" ", ","))
    if (len(cells) > 1 and not is_list) or any(_ZERO_FIRST.fullmatch(cell.text) for cell in cells):
        raise InputError(
            f"line {line.number}: {quoted(line.text)} could have columns or thousands separators; "
            f"write one deal on each line, in digits with no zero in front; {_TABLE_ADVICE}"
        )
    with within(_TABLE_ADVICE if len(cells) > 1 else ""):
        return list(map(read_cell, cells))


def read_cell(cell: SourceLine) -> int | Deck:
    """A number, or a deck: as cards, as Klondike-Solver's digits, or as Python prints a list."""
    if _ALL_DIGITS.match(cell.text):
        return next(read_digits([cell]))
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


def _count_words(text: str) -> int:
    return len(list(islice(SourceLine(0, text).words(), CARDS + 1)))  # more make no difference


def _read_deck(lines: Sequence[SourceLine]) -> Deck:
    cards = (read_card(word) for line in lines for word in line.words())
    return checked_deck(cards, lines[0].number)


_TABLE_ADVICE = "a table needs a header that names its `deal` column"
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # a failed formula, and no comment

_LARGEST_EXACT_FLOAT = 2**53 - 1

_ZERO_FIRST = re.compile(r"0[0-9]{2}")  # a group of thousands, or a card of Klondike-Solver's
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,.'\u2019\xa0\u202f])[0-9]{3}(\1[0-9]{3}){0,8}")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9][0-9]{0,2}[,.][0-9]{3}")
_FLOAT = re.compile(r"[0-9]{1,30}([,.][0-9]{1,30})?(e\+?[0-9]{1,3})?", re.IGNORECASE)


def read_number(text: str) -> int:
    """The deal that is written as `7`, `7.0`, `7,0`, `7.00e+00` or `1,000,000,007`."""
    if _INTEGER.fullmatch(text):
        return check_deal(int(text))
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise InputError(
            f"{quoted(text)} could have thousands or decimals; write it with digits alone"
        )
    if grouped := _GROUPED.fullmatch(text):
        return check_deal(int(text.replace(grouped[1], "")))
    if not _FLOAT.fullmatch(text) or not float(text.replace(",", ".")).is_integer():
        raise InputError(f"{quoted(text)} is not a deal number or a deck")
    number = Decimal(text.replace(",", "."))
    lacks_digits = int(number.as_tuple().exponent) > 0  # as in 1E+09
    if lacks_digits or number > _LARGEST_EXACT_FLOAT or number != int(number):
        raise InputError(
            f"{quoted(text)} may have been rounded; export the deals as text, with every digit"
        )
    return int(number)


def check_not_decks(numbers: Sequence[int]) -> None:
    """Refuse numbers that are shuffles of 0 to 51, or of 1 to 52."""
    decks = (list(numbers[start : start + CARDS]) for start in range(0, len(numbers), CARDS))
    in_order = [list(range(CARDS)), list(range(1, CARDS + 1))]
    if numbers and all(deck not in in_order and sorted(deck) in in_order for deck in decks):
        raise InputError(
            f"{CARDS} of these numbers could be one deck or {CARDS} deals: write a deck with its "
            "cards' names, as in QC TH 3H, or the deals one on each line under the header `deal`"
        )


_DELIMITERS = ",;\t"
_ROWS_TO_TRY = 20
_COMMENT = re.compile(r"#|//")
_DEAL = re.compile(r"\bdeal\b", re.IGNORECASE)
_CLOSING_COMMENT = re.compile(r"(?<=\S) +(#|//) ?\w.*")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)


class Header(NamedTuple):
    line: int
    delimiter: str


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        """Spreadsheets pad rows with empty cells, which do not count."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    @property
    def is_comment(self) -> bool:
        first = self.cells[0] if self.cells else ""
        return bool(_COMMENT.match(first)) and not SPREADSHEET_ERROR.fullmatch(first)

    @property
    def deal_columns(self) -> list[int]:
        names = [first.lstrip("#/ ") for first in self.cells[:1]] + self.cells[1:]
        return [index for index, name in enumerate(names) if name.lower() == "deal"]


def find_header(lines: Sequence[str]) -> Header | None:
    """The first line with a cell that says `deal`, if there is one."""
    for number, line in enumerate(lines, start=1):
        if not _DEAL.search(_CLOSING_COMMENT.sub("", line)):
            continue
        for delimiter in _DELIMITERS:
            row = _row_by_itself(number, line, delimiter)
            if row.deal_columns and (not row.is_comment or _fits(row, lines, delimiter)):
                return Header(number, delimiter)
    return None


def read_table(lines: Sequence[str], header: Header) -> Iterator[int | Deck]:
    for number, line in enumerate(lines[: header.line - 1], start=1):
        _check_title(_row_by_itself(number, line, header.delimiter))
    rows = _rows(lines[header.line - 1 :], header)
    names = next(rows)
    column = _deal_column(names)
    for row in rows:
        if _is_header(row, names):
            names, column = row, _deal_column(row)
        elif row.width and not _is_remark(row, column):
            yield read_cell(_deal_cell(row, names, column))


def _rows(lines: Iterable[str], header: Header) -> Iterator[_Row]:
    # Unless it is strict, a quote that is never closed takes in the rows after it.
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.line
    try:
        for cells in reader:
            yield _Row(line, [cell.strip() for cell in cells])
            line = header.line + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line}: not CSV: {error}; check the row's quotes") from None


def _row_by_itself(number: int, line: str, delimiter: str) -> _Row:
    try:
        return next(_rows([line], Header(number, delimiter)))
    except ValueError:
        return _Row(number, [])


def _fits(comment: _Row, lines: Sequence[str], delimiter: str) -> bool:
    """Whether a comment such as `#deal,score` has the width of the rows below it."""
    below = lines[comment.line : comment.line + _ROWS_TO_TRY]
    rows = (_row_by_itself(comment.line, line, delimiter) for line in below)
    row = next((row for row in rows if row.width > 1 and not row.is_comment), None)
    return row is not None and row.width <= comment.width <= len(row.cells)


def _is_deal(cell: str) -> bool:
    try:
        read_cell(SourceLine(0, cell))
    except ValueError:
        return False
    return True


def _check_title(row: _Row) -> None:
    """What stands above the header is left out, so it must not be a deal."""
    if row.width and all(_is_deal(cell) for cell in row.cells if cell):
        raise InputError(
            f"line {row.line}: this could be a deal or a title; "
            "move it below the `deal` header, or put # before it"
        )


def _deal_column(names: _Row) -> int:
    column, *others = names.deal_columns
    if others:
        raise InputError(f"line {names.line}: several columns are named `deal`; rename all but one")
    return column


def _is_header(row: _Row, names: _Row) -> bool:
    """Whether it starts another table, as in files that were joined. A note can say `deal` too."""
    if row.is_comment:
        return row.cells == names.cells
    return bool(row.deal_columns) and not any(map(_is_deal, row.cells))


def _is_remark(row: _Row, column: int) -> bool:
    """Refuses `#1,7` under `rank,deal`, which could be a row or one that was put aside."""
    if row.is_comment and 0 < column < row.width and _is_deal(row.cells[column]):
        raise InputError(
            f"line {row.line}: {quoted(row.cells[0])} could start a comment or a row; "
            "remove the row, or its first character"
        )
    return row.is_comment


def _deal_cell(row: _Row, names: _Row, column: int) -> SourceLine:
    if row.width > len(names.cells):
        raise InputError(
            f"line {row.line}: the row has {row.width} cells, and the header {len(names.cells)}; "
            "write one deal in each row, and put quotes around a cell with commas"
        )
    if _SUMMARY.fullmatch(label := row.cells[0]):
        raise InputError(f"line {row.line}: {quoted(label)} seems to sum up the rows; remove it")
    cell = _COMMENT.split(row.cells[column])[0].strip() if column < row.width else ""
    if not cell:
        raise InputError(f"line {row.line}: the row has no deal; give it one, or remove it")
    return SourceLine(row.line, cell)
