"""A position as coloured text."""

from itertools import zip_longest

from ..engine.cards import NO_CARD, SUITS, Card
from ..engine.state import COLUMNS
from ..notation import CARD_TEXTS, SUIT_SYMBOLS, is_red
from ..piles import Piles

_CELL = 4
_EMPTY = " " * _CELL

# From the 256-colour palette, which looks the same under light and dark themes.
_RED, _BLACK = 160, 16
_FACE, _REVEALED, _HIGHLIGHT = 231, 250, 221
_BACK, _BACK_PATTERN = 25, 111
_FAINT = 244


def ansi(piles: Piles, draw: int, reveal: bool = False, highlight: Card = NO_CARD) -> str:
    """Return a position as coloured text: the stock, waste and foundations above the columns."""
    stock = _paint(f"{len(piles.stock):^{_CELL}}", _FACE, _BACK) if piles.stock else _outline("  ")
    fan = [_face(card, _FACE, highlight) for card in piles.waste[-draw:]] or [_outline("  ")]
    foundations = [
        _outline(f"{symbol} ") if card == NO_CARD else _face(card, _FACE, highlight)
        for card, symbol in zip(piles.foundation_tops, SUIT_SYMBOLS, strict=True)
    ]
    columns = [
        _column(cards, face_down, reveal, highlight)
        for cards, face_down in zip(piles.columns, piles.face_down, strict=True)
    ]
    waste = "".join(fan) + _EMPTY * (3 - len(fan))
    numbers = [_paint(f"{number:^{_CELL}}", _FAINT) for number in range(1, COLUMNS + 1)]
    rows = [numbers, *zip_longest(*columns, fillvalue=_EMPTY)]
    top = f"{stock} {waste} {'  '.join(foundations)}"
    return "\n".join([top, "", *("  ".join(row).rstrip() for row in rows)])


def _column(cards: tuple[Card, ...], face_down: int, reveal: bool, highlight: Card) -> list[str]:
    hidden = [
        _face(card, _REVEALED, highlight)
        if reveal and card != NO_CARD
        else _paint("░" * _CELL, _BACK_PATTERN, _BACK)
        for card in cards[:face_down]
    ]
    shown = [_face(card, _FACE, highlight) for card in cards[face_down:]]
    return hidden + shown or [_outline("  ")]


def _face(card: Card, background: int, highlight: Card) -> str:
    name = CARD_TEXTS[card][0] + SUIT_SYMBOLS[card % SUITS]
    text = f"<{name}>" if background == _REVEALED else f" {name} "
    ink = _RED if is_red(card) else _BLACK
    return _paint(text, ink, _HIGHLIGHT if card == highlight else background)


def _outline(text: str) -> str:
    return _paint(f"[{text}]", _FAINT)


def _paint(text: str, ink: int, background: int | None = None) -> str:
    behind = "" if background is None else f";48;5;{background}"
    return f"\x1b[38;5;{ink}{behind}m{text}\x1b[0m"
