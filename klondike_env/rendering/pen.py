"""Smooth shapes, suit symbols and lettering, drawn large and then reduced."""

import math
from collections.abc import Iterable
from typing import TypeAlias

from PIL import Image, ImageDraw, ImageFont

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
    """Draws on a clear sheet, in units of which each becomes `scale` pixels."""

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
        """A suit's symbol about (x, y). A negative size turns it over."""
        for shape in _SUIT_SHAPES[suit]:
            self.polygon(((x + size * dx, y + size * dy) for dx, dy in shape), fill)

    def text(self, text: str, x: float, y: float, size: float, fill: str) -> None:
        """Bold letters about (x, y), in the font that Pillow carries."""
        self._draw.text(
            (x * self._unit, y * self._unit),
            text,
            fill,
            ImageFont.load_default(size * self._unit),
            anchor="mm",
            stroke_width=round(size * self._unit / 32),
        )
