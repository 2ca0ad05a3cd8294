"""CSV files with a `deal` column. Other columns, and any title above the header, are skipped."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..checks import InputError, quoted
from .layouts import Deck
from .lines import SPREADSHEET_ERROR, at_line
from .lists import read_deal

_COMMENT = re.compile(r"#|//")
_CLOSING_COMMENT = re.compile(r"(?<=\S) +(#|//) ?\w.*")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)


class Header(NamedTuple):
    start: int  # the number of lines above it
    delimiter: str


def find_header(lines: Sequence[str]) -> Header | None:
    """Returns the first line with a cell that says `deal`, if there is one.

    NumPy writes its header as a comment, which counts if it is as wide as the row below it.
    """
    for index, line in enumerate(lines):
        for delimiter in ",;\t" if "deal" in line.lower() else "":
            names, below = (each.split(delimiter) for each in [*lines[index : index + 2], ""][:2])
            is_comment = _COMMENT.match(line.strip()) and not 1 < len(names) == len(below)
            if _deal_columns(_CLOSING_COMMENT.sub("", line).split(delimiter)) and not is_comment:
                return Header(index, delimiter)
    return None


def read(lines: Sequence[str], header: Header) -> Iterator[int | Deck]:
    """Yields each row's deal. A header may come again, as it does in files that were joined."""
    for number, title in enumerate(lines[: header.start], start=1):
        if _is_deal(title.strip(f' "{header.delimiter}')):
            raise InputError(
                f"line {number}: this could be a deal or a title; "
                "move it below the `deal` header, or put # before it"
            )
    names: list[str] = []
    for number, cells in _rows(lines, header):
        with at_line(number):
            if not names or (_deal_columns(cells) and not _holds_a_deal_or_comment(cells)):
                names = cells
                if len(_deal_columns(names)) > 1:
                    raise InputError("several columns are named `deal`; rename all but one")
            elif any(cells) and (cell := _deal_cell(cells, names)):
                yield read_deal(cell)


def _rows(lines: Sequence[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    """Yields the number of each row's first line, with its cells."""
    # Unless the reader is strict, a quote that is never closed takes in the rows after it.
    reader = csv.reader(
        lines[header.start :], delimiter=header.delimiter, skipinitialspace=True, strict=True
    )
    number = header.start + 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = header.start + 1 + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {number}: not CSV: {error}; check the row's quotes") from None


def _deal_columns(cells: Sequence[str]) -> list[int]:
    names = (cell.strip().strip('#/" ').lower() for cell in cells)
    return [index for index, name in enumerate(names) if name == "deal"]


def _is_deal(cell: str) -> bool:
    with suppress(InputError):
        read_deal(cell)
        return True
    return False


def _holds_a_deal_or_comment(cells: Sequence[str]) -> bool:
    return bool(_COMMENT.match(cells[0])) or any(map(_is_deal, cells))


def _deal_cell(cells: Sequence[str], names: Sequence[str]) -> str | None:
    """Returns the cell of a row that holds its deal, or None if the row is a comment."""
    (column,) = _deal_columns(names)
    cell = _COMMENT.split(cells[column])[0].strip() if column < len(cells) else ""
    if _COMMENT.match(cells[0]) and not SPREADSHEET_ERROR.fullmatch(cells[0]):
        if _is_deal(cell):
            raise InputError(
                f"{quoted(cells[0])} could start a comment or a row; "
                "remove the row, or its first character"
            )
        return None
    if any(cells[len(names) :]):
        raise InputError(
            f"the row has {len(cells)} cells, and the header {len(names)}; "
            "write one deal in each row, and put quotes around a cell with commas"
        )
    if _SUMMARY.fullmatch(cells[0]):
        raise InputError(f"{quoted(cells[0])} seems to sum up the rows; remove that row")
    if not cell:
        raise InputError("the row has no deal; give it one, or remove it")
    return cell
