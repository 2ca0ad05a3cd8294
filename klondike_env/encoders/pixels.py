"""The `"pixels"` observation, which is `"visible"` drawn as a small grey picture.

The top row has the sizes of the stock and the waste, and the passes left if they are limited. The
next has the fanned cards of the waste and the foundations' top cards. Below are the columns.
"""

import numpy as np
from gymnasium import spaces

from ..compiler.jit import kernel
from ..compiler.records import Bools, Bytes, Int8s, Records
from ..engine.cards import CARDS, SUITS, Card, foundation_height
from ..engine.state import COLUMNS, State, card_at, talon_card
from ..notation import is_red
from .cards import buried_in_waste, passes_left
from .encoder import Encoder

TILE_HEIGHT, TILE_WIDTH = 7, 12
TABLE, BACK, RED_PAPER, EDGE, WHITE = 0, 64, 96, 160, 255

_RANKS = """
.#. ##. ##. #.# ### .## ### ### ### ### ..# .#. #.#
#.# ..# ..# #.# #.. #.. ..# #.# #.# .#. ..# #.# ##.
### .#. .#. ### ##. ### .#. ### ### .#. ..# #.# #..
#.# #.. ..# ..# ..# #.# .#. #.# ..# .#. #.# ##. ##.
#.# ### ##. ..# ##. ### .#. ### ##. .#. .#. .## #.#
"""
_ZERO_AND_ONE = """
### .#.
#.# ##.
#.# .#.
#.# .#.
### ###
"""
_SUITS = """
##.## ..#.. .###. ..#..
##### .#.#. .###. .###.
##### #...# #.#.# #####
.###. .#.#. ##### #####
..#.. ..#.. ..#.. #.#.#
"""


def _glyphs(art: str) -> Bools:
    """Parse drawings that stand side by side into bools, indexed by drawing, row and column."""
    rows = [[list(word) for word in line.split()] for line in art.strip().splitlines()]
    return np.asarray(np.array(rows).swapaxes(0, 1) == "#")


def _face(card: Card) -> Bytes:
    """Draw a card's tile. Red cards are light on dark, and black cards are dark on light."""
    paper, ink = (RED_PAPER, WHITE) if is_red(card) else (WHITE, TABLE)
    tile = np.full((TILE_HEIGHT, TILE_WIDTH), paper, np.uint8)
    tile[0], tile[:, -1] = EDGE, TABLE
    tile[1:6, 1:4][_glyphs(_RANKS)[card // SUITS]] = ink
    tile[1:6, 5:10][_glyphs(_SUITS)[card % SUITS]] = ink
    return tile


FACES = np.stack([_face(card) for card in range(CARDS)])
CARD_BACK = np.array([[shade] * (TILE_WIDTH - 1) + [TABLE] for shade in (EDGE, BACK)], np.uint8)
DIGITS = np.concatenate([_glyphs(_ZERO_AND_ONE), _glyphs(_RANKS)[1:9]]).astype(np.uint8) * WHITE


# The tallest column fits, and the strides of the Nature CNN leave no pixel out.
HEIGHT, WIDTH = 124, COLUMNS * TILE_WIDTH
SHAPE = (HEIGHT, WIDTH, 1)

_COUNTS_TOP, _PILES_TOP, _COLUMNS_TOP = 1, 8, 19
_COUNT_WIDTH, _DIGIT_WIDTH = 2 * TILE_WIDTH, 4
_FIRST_FOUNDATION = COLUMNS - SUITS


@kernel
def _write(states: Records, masks: Int8s, out: Bytes) -> None:
    for row in range(len(states)):
        state, picture = states[row], out[row]
        _clear(picture)
        _draw_counts(state, picture)
        _draw_piles(state, picture)
        for column in range(COLUMNS):
            _draw_column(state, column, picture)


ENCODER = Encoder(
    lambda: spaces.Box(TABLE, WHITE, SHAPE, np.uint8),
    _write,
    SHAPE,
    np.uint8,
    remembers_stock=False,
)


@kernel
def _clear(out: Bytes) -> None:
    pixels = out.flat
    for index in range(HEIGHT * WIDTH):
        pixels[index] = TABLE


@kernel
def _draw_counts(state: State, out: Bytes) -> None:
    _draw_number(state.talon_size - state.waste_size, 0, out)
    _draw_number(state.waste_size, 1, out)
    if passes_left(state):
        _draw_number(passes_left(state), 2, out)


@kernel
def _draw_number(number: int, place: int, out: Bytes) -> None:
    """Draw one of the three counts, with its last digit always in the same spot."""
    left = place * _COUNT_WIDTH + 2 * _DIGIT_WIDTH
    while True:
        _stamp(DIGITS[number % 10], _COUNTS_TOP, left, out)
        number, left = number // 10, left - _DIGIT_WIDTH
        if number == 0:
            return


@kernel
def _draw_piles(state: State, out: Bytes) -> None:
    """Draw the waste and the foundations. The waste's top card is always next to the latter."""
    for index in range(buried_in_waste(state), state.waste_size):
        spot = _FIRST_FOUNDATION - (state.waste_size - index)
        _stamp(FACES[talon_card(state, index)], _PILES_TOP, spot * TILE_WIDTH, out)
    for suit in range(SUITS):
        height = foundation_height(state.foundations, suit)
        if height:
            left = (_FIRST_FOUNDATION + suit) * TILE_WIDTH
            _stamp(FACES[SUITS * (height - 1) + suit], _PILES_TOP, left, out)


@kernel
def _draw_column(state: State, column: int, out: Bytes) -> None:
    top = _COLUMNS_TOP
    for row in range(int(state.heights[column])):
        tile = CARD_BACK if row < state.face_down[column] else FACES[card_at(state, column, row)]
        _stamp(tile, top, column * TILE_WIDTH, out)
        top += len(tile)


@kernel
def _stamp(tile: Bytes, top: int, left: int, out: Bytes) -> None:
    for y in range(tile.shape[0]):
        for x in range(tile.shape[1]):
            out[top + y, left + x, 0] = tile[y, x]
