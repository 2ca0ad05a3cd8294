"""Pictures of single cards. Each is cached for its scale, so callers must not change it."""

import functools
import math
from collections.abc import Iterable
from typing import TypeAlias

from PIL import Image, ImageDraw, ImageFont

from ..engine.cards import KING, SUITS, Card
from ..notation import RANK_LETTERS, is_red

Point: TypeAlias = tuple[float, float]
Box: TypeAlias = tuple[float, float, float, float]  # left, top, right, bottom

_OVERSAMPLING = 4
_HEARTS, _DIAMONDS, _CLUBS, _SPADES = range(4)
_ANGLES = [2 * math.pi * step / 72 for step in range(72)]


def _circle(x: float, y: float, radius: float) -> list[Point]:
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in _ANGLES]


def _heart(angle: float) -> Point:
    waves = zip((13, -4.2, -1.7, -0.7), (1, 2, 3, 4), strict=True)
    height = sum(size * math.cos(count * angle) for size, count in waves)
    return 0.48 * math.copysign(abs(math.sin(angle)) ** 2.4, math.sin(angle)), -(height + 2) / 28


def _diamond(angle: float) -> Point:
    x, y = (math.copysign(abs(side) ** 2.3, side) for side in (math.cos(angle), math.sin(angle)))
    return 0.42 * x, 0.54 * y


_STEM = [(0.03, 0.05), (0.07, 0.35), (0.2, 0.52), (-0.2, 0.52), (-0.07, 0.35), (-0.03, 0.05)]

# Polygons about the origin, one unit high.
_SUIT_SHAPES = {
    _HEARTS: [[_heart(angle) for angle in _ANGLES]],
    _DIAMONDS: [[_diamond(angle) for angle in _ANGLES]],
    _CLUBS: [
        *(_circle(x, y, 0.235) for x, y in ((0, -0.27), (-0.26, 0.1), (0.26, 0.1))),
        _circle(0, 0, 0.12),
        _STEM,
    ],
    _SPADES: [[(0.94 * x, -0.84 * y - 0.09) for x, y in map(_heart, _ANGLES)], _STEM],
}


class Pen:
    """Draws smooth shapes on a transparent sheet. One unit of length becomes `scale` pixels."""

    def __init__(self, width: int, height: int, scale: float) -> None:
        size = round(width * scale) * _OVERSAMPLING, round(height * scale) * _OVERSAMPLING
        self._unit = scale * _OVERSAMPLING
        self._sheet = Image.new("RGBA", size)
        self._draw = ImageDraw.Draw(self._sheet)

    def finish(self) -> Image.Image:
        return self._sheet.reduce(_OVERSAMPLING)

    def turn(self) -> None:
        """Turn the sheet upside down."""
        self._sheet.paste(self._sheet.rotate(180))

    def panel(
        self, box: Box, radius: float, fill: str | None, edge: str | None = None, width: float = 1
    ) -> None:
        left, top, right, bottom = (round(side * self._unit) for side in box)
        self._draw.rounded_rectangle(
            (left, top, right - 1, bottom - 1),
            round(radius * self._unit),
            fill,
            edge,
            round(width * self._unit),
        )

    def polygon(self, points: Iterable[Point], fill: str) -> None:
        self._draw.polygon([(x * self._unit, y * self._unit) for x, y in points], fill)

    def disc(self, x: float, y: float, radius: float, fill: str) -> None:
        self.polygon(_circle(x, y, radius), fill)

    def suit(self, suit: int, x: float, y: float, size: float, fill: str) -> None:
        """Draw a suit's symbol centred on (x, y). A negative size turns it upside down."""
        for shape in _SUIT_SHAPES[suit]:
            self.polygon(((x + size * dx, y + size * dy) for dx, dy in shape), fill)

    def text(self, text: str, x: float, y: float, size: float, fill: str) -> None:
        """Draw bold text centred on (x, y), in the font that comes with Pillow."""
        self._draw.text(
            (x * self._unit, y * self._unit),
            text,
            fill,
            ImageFont.load_default(size * self._unit),
            anchor="mm",
            stroke_width=round(size * self._unit / 32),
        )


WIDTH, HEIGHT = 72, 100
PAPER, SHADED_PAPER, LIT_PAPER = "#fffefa", "#b9c6d8", "#ffe792"

_RED, _BLACK, _BLUE, _GOLD = "#c8202f", "#1c1f26", "#27508f", "#e0a526"
_EDGE, _OUTLINE, _SKIN = "#59636b", "#5aa07c", "#f7d9b8"
_WHOLE, _CORNER = (0, 0, WIDTH, HEIGHT), 6
_MIDDLE = WIDTH / 2
_JACK, _QUEEN = KING - 2, KING - 1

# The pips of the two to the ten: their heights in each side column, and in the middle one.
_PIPS = (
    ((), (-1, 1)),
    ((), (-1, 0, 1)),
    ((-1, 1), ()),
    ((-1, 1), (0,)),
    ((-1, 0, 1), ()),
    ((-1, 0, 1), (-0.5,)),
    ((-1, 0, 1), (-0.5, 0.5)),
    ((-1, -1 / 3, 1 / 3, 1), (0,)),
    ((-1, -1 / 3, 1 / 3, 1), (-2 / 3, 2 / 3)),
)
_BEARD = ((27.5, 48), (32, 52), (36, 50.5), (40, 52), (44.5, 48), (42, 57), (36, 62), (30, 57))

_cached = functools.lru_cache(maxsize=512)


@_cached
def face(card: Card, paper: str, scale: float) -> Image.Image:
    rank, suit = divmod(card, SUITS)
    ink = _RED if is_red(card) else _BLACK
    pen = Pen(WIDTH, HEIGHT, scale)
    pen.panel(_WHOLE, _CORNER, paper, _EDGE, 0.75)
    for _ in range(2):
        _draw_index(pen, rank, suit, ink)
        pen.turn()
    if rank == 0:
        pen.suit(suit, _MIDDLE, HEIGHT / 2, 38, ink)
    elif rank < _JACK:
        _draw_pips(pen, rank, suit, ink)
    else:
        _draw_court(pen, rank, suit, _RED if is_red(card) else _BLUE)
    return pen.finish()


@_cached
def back(scale: float, label: str = "") -> Image.Image:
    pen = Pen(WIDTH, HEIGHT, scale)
    pen.panel(_WHOLE, _CORNER, PAPER, _EDGE, 0.75)
    pen.panel((3, 3, WIDTH - 3, HEIGHT - 3), 4, _BLUE)
    for x in range(12, WIDTH - 8, 8):
        for y in range(10, HEIGHT - 8, 10):
            pen.polygon([(x - 4, y), (x, y - 5), (x + 4, y), (x, y + 5)], "#4673b8")
    if label:
        pen.disc(_MIDDLE, HEIGHT / 2, 16, PAPER)
        pen.text(label, _MIDDLE, HEIGHT / 2, 17, _BLUE)
    return pen.finish()


@_cached
def empty_place(scale: float, suit: int | None = None) -> Image.Image:
    pen = Pen(WIDTH, HEIGHT, scale)
    pen.panel(_WHOLE, _CORNER, None, _OUTLINE, 1.5)
    if suit is not None:
        pen.suit(suit, _MIDDLE, HEIGHT / 2, 30, _OUTLINE)
    return pen.finish()


def _draw_index(pen: Pen, rank: int, suit: int, ink: str) -> None:
    """Draw rank and suit side by side, so that both show in a column and in the waste's fan."""
    if RANK_LETTERS[rank] == "T":
        pen.text("1", 7, 10.5, 15, ink)
        pen.text("0", 14.5, 10.5, 15, ink)
    else:
        pen.text(RANK_LETTERS[rank], 11, 10.5, 15, ink)
    pen.suit(suit, 26, 10.5, 11.5, ink)


def _draw_pips(pen: Pen, rank: int, suit: int, ink: str) -> None:
    sides, middle = _PIPS[rank - 1]
    size = 12.5 if len(sides) == 4 else 14.5
    for x, heights in ((_MIDDLE - 17, sides), (_MIDDLE, middle), (_MIDDLE + 17, sides)):
        for height in heights:
            pen.suit(suit, x, HEIGHT / 2 + 21.5 * height, -size if height > 0 else size, ink)


def _draw_court(pen: Pen, rank: int, suit: int, robe: str) -> None:
    """Draw a framed bust: a bearded king, a long-haired queen, or a jack in a feathered cap."""
    hair = {_JACK: "#7a4a21", _QUEEN: "#b5651d", KING: "#9aa0a8"}[rank]
    pen.panel((10, 21, 62, 79), 3, "#fbf0d2")
    pen.panel((24.5, 36, 47.5, 64 if rank == _QUEEN else 53), 7, hair)
    pen.polygon([(14, 79), (17, 64), (29, 57), (43, 57), (55, 64), (58, 79)], robe)
    pen.polygon([(26, 58), (36, 54), (46, 58), (36, 65)], _GOLD)
    pen.disc(_MIDDLE, 47, 8.5, _SKIN)
    if rank == KING:
        pen.polygon(_BEARD, hair)
    for x in (32.7, 39.3):
        pen.disc(x, 46, 1, _BLACK)
    pen.panel((34, 51.4, 38, 52.8), 0.5, _RED)
    _draw_headwear(pen, rank, robe)
    pen.suit(suit, _MIDDLE, 71.5, 10, PAPER)
    pen.panel((10, 21, 62, 79), 3, None, robe)


def _draw_headwear(pen: Pen, rank: int, robe: str) -> None:
    if rank == _JACK:
        pen.polygon([(38, 35), (44, 26), (54, 25), (48, 32)], _GOLD)
        pen.panel((23, 32, 48, 41), 4, robe)
        return
    tips = [(24, 29), (36, 26), (48, 29)] if rank == KING else [(27, 33), (36, 29), (45, 33)]
    left, middle, right = tips
    pen.polygon([(27.5, 41), left, (31.5, 35), middle, (40.5, 35), right, (44.5, 41)], _GOLD)
    for x, y in tips:
        pen.disc(x, y, 1.8, robe)
