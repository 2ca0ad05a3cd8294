"""PySolFC's text for a deal: `Talon:` with the stock in drawing order, then a line for each column.

Angle brackets mark the face-down cards, and may be left out.
"""

import re
from collections.abc import Iterator, Sequence

from ..checks import InputError
from ..engine.cards import Card
from ..engine.state import COLUMNS
from ..notation import CARD_TEXTS, parse_card
from ..piles import Piles
from .layouts import Deck, as_deck, count_face_down, dealt_piles
from .lines import Line, at_line, words_of

FIRST_LINE = re.compile(r"talon\s*:", re.IGNORECASE)


def read(lines: Sequence[Line]) -> Iterator[Deck]:
    """Yields each deck of a file whose first line matches `FIRST_LINE`."""
    starts = [index for index, line in enumerate(lines) if FIRST_LINE.match(line.text)]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        (stock, _), *columns = map(_read_pile, lines[start:stop])
        with at_line(lines[start].number):
            if len(columns) != COLUMNS:
                raise InputError(f"'Talon:' is followed by {len(columns)} lines, not by 7 columns")
            cards, marks = zip(*columns, strict=True)
            face_down = count_face_down(marks) if any(map(any, marks)) else range(COLUMNS)
            yield as_deck(Piles(cards, tuple(face_down), stock=stock))


def write(deck: Deck) -> str:
    piles = dealt_piles(deck)
    lines = [["Talon:", *(CARD_TEXTS[card] for card in piles.stock)]]
    for *face_down, top in piles.columns:
        lines.append([*(f"<{CARD_TEXTS[card]}>" for card in face_down), CARD_TEXTS[top]])
    return "\n".join(map(" ".join, lines))


def _read_pile(line: Line) -> tuple[tuple[Card, ...], list[bool]]:
    """Returns a line's cards, and which of them are marked as face down."""
    words = words_of(line.text.rpartition(":")[2])
    with at_line(line.number):
        cards = tuple(parse_card(word.strip("<>")) for word in words)
    return cards, ["<" in word for word in words]
