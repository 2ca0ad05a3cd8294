"""A position as a picture, made without a display."""

from collections.abc import Iterator
from numbers import Real
from typing import NamedTuple

from PIL import Image

from ..checks import InputError, quoted
from ..engine.cards import NO_CARD, SUITS, Card
from ..engine.state import COLUMNS
from ..piles import Piles
from . import cards

WIDTH, HEIGHT = 600, 496  # at scale 1
SMALLEST_SCALE, LARGEST_SCALE = 0.25, 8

_FELT = "#1f6f4a"
_MARGIN = 18
_PITCH = (WIDTH - 2 * _MARGIN - cards.WIDTH) // (COLUMNS - 1)
_COLUMNS_TOP = 2 * _MARGIN + cards.HEIGHT
_LONGEST_SPREAD = HEIGHT - _COLUMNS_TOP - cards.HEIGHT - 8
_FACE_STEP, _BACK_STEP, _FAN_STEP = 20, 9, 34


class _Look(NamedTuple):
    reveal: bool
    highlight: Card
    scale: float

    def face(self, card: Card, paper: str = cards.PAPER) -> Image.Image:
        return cards.face(card, cards.LIT_PAPER if card == self.highlight else paper, self.scale)


_Layers = Iterator[tuple[Image.Image, float, float]]  # what to paste, and where


def picture(
    piles: Piles, draw: int, reveal: bool = False, highlight: Card = NO_CARD, scale: float = 1
) -> Image.Image:
    """Draw a position as an RGB image, whose sides are even and depend only on `scale`."""
    if not (isinstance(scale, Real) and SMALLEST_SCALE <= float(scale) <= LARGEST_SCALE):
        raise InputError(
            f"scale must be from {SMALLEST_SCALE} to {LARGEST_SCALE}, not {quoted(scale)}"
        )
    look = _Look(reveal, highlight, float(scale))
    size = 2 * round(WIDTH * look.scale / 2), 2 * round(HEIGHT * look.scale / 2)
    image = Image.new("RGB", size, _FELT)
    layers = [*_top_row(piles, draw, look)]
    for column in range(COLUMNS):
        layers += _column(piles, column, look)
    for layer, x, y in layers:
        image.paste(layer, (round(x * look.scale), round(y * look.scale)), layer)
    return image


def _left(column: int) -> int:
    return _MARGIN + column * _PITCH


def _top_row(piles: Piles, draw: int, look: _Look) -> _Layers:
    empty = cards.empty_place(look.scale)
    yield cards.back(look.scale, str(len(piles.stock))) if piles.stock else empty, _left(0), _MARGIN
    for index, layer in enumerate([look.face(card) for card in piles.waste[-draw:]] or [empty]):
        yield layer, _left(1) + index * _FAN_STEP, _MARGIN
    for suit, card in enumerate(piles.foundation_tops):
        layer = cards.empty_place(look.scale, suit) if card == NO_CARD else look.face(card)
        yield layer, _left(COLUMNS - SUITS + suit), _MARGIN


def _column(piles: Piles, column: int, look: _Look) -> _Layers:
    spread = []  # each card's picture, and how much of it the next leaves in sight
    for row, card in enumerate(piles.columns[column]):
        if row >= piles.face_down[column]:
            spread.append((look.face(card), _FACE_STEP))
        elif look.reveal and card != NO_CARD:
            spread.append((look.face(card, cards.SHADED_PAPER), _FACE_STEP))
        else:
            spread.append((cards.back(look.scale), _BACK_STEP))
    length = sum(step for _, step in spread[:-1])
    squeeze = _LONGEST_SPREAD / max(length, _LONGEST_SPREAD)
    y = float(_COLUMNS_TOP)
    for layer, step in spread or [(cards.empty_place(look.scale), 0)]:
        yield layer, _left(column), y
        y += step * squeeze
