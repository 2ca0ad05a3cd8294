"""The grey tiles that `"pixels"` is made of: a face for each card, and the digits."""

import numpy as np

from klondike_env.compiler.records import Bools, Bytes
from klondike_env.engine.cards import CARDS, SUITS, Card
from klondike_env.notation import is_red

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
    """From drawings that stand side by side, by drawing, row and column."""
    rows = [[list(word) for word in line.split()] for line in art.strip().splitlines()]
    return np.asarray(np.array(rows).swapaxes(0, 1) == "#")


def _face(card: Card) -> Bytes:
    """Red cards are light on dark, and black cards dark on light."""
    paper, ink = (RED_PAPER, WHITE) if is_red(card) else (WHITE, TABLE)
    tile = np.full((TILE_HEIGHT, TILE_WIDTH), paper, np.uint8)
    tile[0], tile[:, -1] = EDGE, TABLE
    tile[1:6, 1:4][_glyphs(_RANKS)[card // SUITS]] = ink
    tile[1:6, 5:10][_glyphs(_SUITS)[card % SUITS]] = ink
    return tile


FACES = np.stack([_face(card) for card in range(CARDS)])
CARD_BACK = np.array([[shade] * (TILE_WIDTH - 1) + [TABLE] for shade in (EDGE, BACK)], np.uint8)
DIGITS = np.concatenate([_glyphs(_ZERO_AND_ONE), _glyphs(_RANKS)[1:9]]).astype(np.uint8) * WHITE
