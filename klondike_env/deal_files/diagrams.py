"""The diagram that Klondike-Solver prints by default: 13 numbered piles, each from the top down.

They are the waste, the columns, the stock and the foundations. `-3C` is face down.
"""

import re
from collections.abc import Iterator, Sequence

from klondike_env.deal_files.written import (
    SourceLine,
    WrittenCard,
    WrittenPosition,
    count_face_down,
    few_written,
    position_of,
    read_card,
)
from klondike_env.engine.cards import SUITS
from klondike_env.engine.state import COLUMNS

FIRST_LINE = re.compile(r"0 ?:")

_STOCK = COLUMNS + 1
_PILES = _STOCK + 1 + SUITS


def read(lines: Sequence[SourceLine]) -> Iterator[WrittenPosition]:
    for start in range(0, len(lines), _PILES):
        diagram = lines[start : start + _PILES]
        piles = [_read_pile(line, number) for number, line in enumerate(diagram)]
        if len(piles) < _PILES:
            raise ValueError(f"line {diagram[-1].number}: the diagram ends before its last pile")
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
        raise ValueError(
            f"line {line.number}: expected pile {number} of Klondike-Solver's diagram, which "
            "starts at '0:'; the columns of our own positions start at '1:'"
        )
    cards = (
        read_card(SourceLine(line.number, word[2]), face_down=bool(word[1]))
        for word in re.finditer(r"(-?)([^\s-]+)", text)
    )
    return few_written(cards, line.number)[::-1]
