"""Tables with a `deal` column, as spreadsheets and pandas export them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from klondike_env.checks import quoted
from klondike_env.deal_files.deal_numbers import SPREADSHEET_ERROR
from klondike_env.deal_files.sequences import read_cell
from klondike_env.deal_files.written import Deck, SourceLine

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
    """The first line with a cell that says `deal`, if there is one. Lines keep their ends."""
    for number, line in enumerate(lines, start=1):
        if not _DEAL.search(_CLOSING_COMMENT.sub("", line)):
            continue
        for delimiter in _DELIMITERS:
            row = _row_by_itself(number, line, delimiter)
            if row.deal_columns and (not row.is_comment or _fits(row, lines, delimiter)):
                return Header(number, delimiter)
        _check_not_spaced(number, lines)
    return None


def read(lines: Sequence[str], header: Header) -> Iterator[int | Deck]:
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
        raise ValueError(f"line {line}: not CSV: {error}; check the row's quotes") from None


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


def _check_not_spaced(number: int, lines: Sequence[str]) -> None:
    """Refuse `# deal score` over pairs of numbers, as NumPy writes them. It could be a remark."""
    names = lines[number - 1].lstrip("#/ ").lower().split()
    rows = [cells for line in lines[number : number + _ROWS_TO_TRY] if (cells := line.split())]
    is_table = len(rows) > 1 and {len(cells) for cells in rows} == {len(names)}
    if is_table and len(names) > 1 and "deal" in names:
        column = names.index("deal")
        if all(_is_deal(cells[column]) for cells in rows):
            raise ValueError(
                f"line {number}: this seems to head a table with spaces between its columns; "
                "put commas or tabs between them, or if every number is a deal, remove the line"
            )


def _is_deal(cell: str) -> bool:
    try:
        read_cell(SourceLine(0, cell))
    except ValueError:
        return False
    return True


def _check_title(row: _Row) -> None:
    """What stands above the header is left out, so it must not be a deal."""
    if row.width and all(_is_deal(cell) for cell in row.cells if cell):
        raise ValueError(
            f"line {row.line}: this could be a deal or a title; "
            "move it below the `deal` header, or put # before it"
        )


def _deal_column(names: _Row) -> int:
    column, *others = names.deal_columns
    if others:
        raise ValueError(f"line {names.line}: several columns are named `deal`; rename all but one")
    return column


def _is_header(row: _Row, names: _Row) -> bool:
    """Whether it starts another table, as in files that were joined. A note can say `deal` too."""
    if row.is_comment:
        return row.cells == names.cells
    return bool(row.deal_columns) and not any(map(_is_deal, row.cells))


def _is_remark(row: _Row, column: int) -> bool:
    """Refuses `#1,7` under `rank,deal`, which could be a row or one that was put aside."""
    if row.is_comment and 0 < column < row.width and _is_deal(row.cells[column]):
        raise ValueError(
            f"line {row.line}: {quoted(row.cells[0])} could start a comment or a row; "
            "remove the row, or its first character"
        )
    return row.is_comment


def _deal_cell(row: _Row, names: _Row, column: int) -> SourceLine:
    if row.width > len(names.cells):
        raise ValueError(
            f"line {row.line}: the row has {row.width} cells, and the header {len(names.cells)}; "
            "write one deal in each row, and put quotes around a cell with commas"
        )
    if _SUMMARY.fullmatch(label := row.cells[0]):
        raise ValueError(f"line {row.line}: {quoted(label)} seems to sum up the rows; remove it")
    cell = _COMMENT.split(row.cells[column])[0].strip() if column < row.width else ""
    if not cell:
        raise ValueError(f"line {row.line}: the row has no deal; give it one, or remove it")
    return SourceLine(row.line, cell)
