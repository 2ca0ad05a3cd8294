"""Deal numbers as spreadsheets and NumPy write them, and numbers that may be no deals at all."""

import re
from collections.abc import Sequence
from decimal import Decimal

from klondike_env.checks import quoted
from klondike_env.deals import check_deal
from klondike_env.engine.cards import CARDS

TABLE_ADVICE = "a table needs a header that names its `deal` column"
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # a failed formula, and no comment

_LARGEST_EXACT_FLOAT = 2**53 - 1
_FAR_APART = 100  # times: the ratio between two columns that cannot both hold deals

_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,.'\u2019\xa0\u202f])[0-9]{3}(\1[0-9]{3}){0,8}")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9][0-9]{0,2}[,.][0-9]{3}")
_FLOAT = re.compile(r"[0-9]{1,30}([,.][0-9]{1,30})?(e\+?[0-9]{1,3})?", re.IGNORECASE)


def read_number(text: str) -> int:
    """The deal that is written as `7`, `7.0`, `7,0`, `7.00e+00` or `1,000,000,007`."""
    if _INTEGER.fullmatch(text):
        return check_deal(int(text))
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise ValueError(
            f"{quoted(text)} could have thousands or decimals; write it with digits alone"
        )
    if grouped := _GROUPED.fullmatch(text):
        return check_deal(int(text.replace(grouped[1], "")))
    if not _FLOAT.fullmatch(text) or not float(text.replace(",", ".")).is_integer():
        raise ValueError(f"{quoted(text)} is not a deal number or a deck")
    number = Decimal(text.replace(",", "."))
    lacks_digits = int(number.as_tuple().exponent) > 0  # as in 1E+09
    if lacks_digits or number > _LARGEST_EXACT_FLOAT or number != int(number):
        raise ValueError(
            f"{quoted(text)} may have been rounded; export the deals as text, with every digit"
        )
    return int(number)


def check_not_a_table(rows: Sequence[Sequence[int]]) -> None:
    """Refuse rows of numbers whose columns seem to hold different things."""
    wide = [row for row in rows if len(row) > 1]
    if len(wide) < 2 or len(set(map(len, wide))) > 1:
        return
    columns = list(zip(*wide, strict=True))
    start = columns[0][0]
    counts_up = columns[0] == tuple(range(start, start + len(wide)))
    is_index = counts_up and (start <= 1 or len(wide) > 2)
    if is_index or _FAR_APART * min(map(max, columns)) < max(map(min, columns)):
        raise ValueError(
            f"these numbers seem to be a table with {'an index' if is_index else 'other columns'}: "
            f"{TABLE_ADVICE}; if they are all deals, write one on each line"
        )


def check_not_decks(numbers: Sequence[int]) -> None:
    """Refuse numbers that are shuffles of 0 to 51, or of 1 to 52."""
    decks = (list(numbers[start : start + CARDS]) for start in range(0, len(numbers), CARDS))
    in_order = [list(range(CARDS)), list(range(1, CARDS + 1))]
    if numbers and all(deck not in in_order and sorted(deck) in in_order for deck in decks):
        raise ValueError(
            f"{CARDS} of these numbers could be one deck or {CARDS} deals: write a deck with its "
            "cards' names, as in QC TH 3H, or the deals one on each line under the header `deal`"
        )
