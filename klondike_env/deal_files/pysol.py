"""PySolFC's text: `Talon:` with the stock in drawing order, then a line for each column."""

import re
from collections.abc import Iterator, Sequence

from klondike_env.deal_files.written import (
    Deck,
    SourceLine,
    WrittenCard,
    WrittenPosition,
    all_but_the_tops,
    as_deck,
    count_face_down,
    dealt_piles,
    plain,
    read_card,
)
from klondike_env.engine.state import COLUMNS
from klondike_env.notation import CARD_TEXTS
from klondike_env.piles import Piles

TALON = re.compile(r"talon\s*:", re.IGNORECASE)

_WORD = re.compile(r"<[^<>]*>|[^\s,;<]+|<")


def read(lines: Sequence[SourceLine]) -> Iterator[Deck]:
    starts = [index for index, line in enumerate(lines) if TALON.match(line.text)]
    if starts[0] > 0:
        raise ValueError(
            f"line {lines[0].number}: a PySolFC deal starts with 'Talon:'; put # before a comment"
        )
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        yield _read_deal(lines[start], lines[start + 1 : stop])


def write(deck: Deck) -> str:
    piles = dealt_piles(deck)
    lines = [["Talon:", *(CARD_TEXTS[card] for card in piles.stock)]]
    for *face_down, top in piles.columns:
        lines.append([*(f"<{CARD_TEXTS[card]}>" for card in face_down), CARD_TEXTS[top]])
    return "\n".join(map(" ".join, lines))


def _read_deal(talon: SourceLine, column_lines: Sequence[SourceLine]) -> Deck:
    stock = _read_cards(SourceLine(talon.number, talon.text.partition(":")[2]))
    columns = [_read_cards(line) for line in column_lines]
    if len(columns) != COLUMNS:
        raise ValueError(
            f"line {talon.number}: 'Talon:' is followed by {len(columns)} lines, "
            f"but a deal has {COLUMNS} columns"
        )
    is_marked = any(written.face_down for column in columns for written in column)
    face_down = (count_face_down if is_marked else all_but_the_tops)(columns)
    piles = Piles(tuple(map(plain, columns)), face_down, stock=plain(stock))
    cards = [written for pile in (stock, *columns) for written in pile]
    pile_lines = [line.number for line in (*column_lines, talon)]
    return as_deck(WrittenPosition(piles, talon.number, cards, pile_lines))


def _read_cards(line: SourceLine) -> list[WrittenCard]:
    cards = []
    for word in _WORD.findall(line.text):
        face_down = word.startswith("<") and word.endswith(">")
        cards.append(
            read_card(SourceLine(line.number, word[1:-1] if face_down else word), face_down)
        )
    return cards
