"""Where the cards lie, and how they are dealt.

Each card has a pile and a place, so that a move is a few comparisons over all 52.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from ..encoders.cards import WASTE
from ..engine.cards import CARDS
from ..engine.state import COLUMNS, DEALT_TO_COLUMNS, DEALT_TO_STOCK
from .cards import CARD, CardSet

COLUMN = np.arange(1, COLUMNS + 1, dtype=np.int8)  # the columns' numbers as piles
TALON = WASTE  # the waste and the stock as one pile, in drawing order


class Position(NamedTuple):
    """Where every card lies, including the face-down ones. The engine's `State` holds the same."""

    pile: Array  # int8[52]: a column from 1 to 7, FOUNDATION or TALON
    place: Array  # int8[52], from 1 at a pile's bottom; 0 on a foundation
    foundations: CardSet
    face_up: CardSet  # in columns
    heads: CardSet  # the first face-up card of each column
    tops: CardSet  # the last card of each column
    heights: Array  # int8[7], the number of cards in each column
    face_down: Array  # int8[7], how many of those are face down
    talon_size: Array
    waste_size: Array
    never_drawn: Array  # the cards at the end of the talon that have not been seen
    recycles: Array  # how often the waste has been turned over

    @property
    def seen_talon(self) -> CardSet:
        return (self.pile == TALON) & (self.place <= self.talon_size - self.never_drawn)

    @property
    def waste(self) -> CardSet:
        return (self.pile == TALON) & (self.place <= self.waste_size)

    @property
    def waste_top(self) -> CardSet:
        return (self.pile == TALON) & (self.place == self.waste_size)

    @property
    def unseen(self) -> CardSet:
        return ~(self.face_up | self.foundations | self.seen_talon)


def lay_out(index: Array) -> Position:
    """Return the start of a game, given each card's index in the deck."""
    starts = (COLUMN * (COLUMN - 1) // 2).tolist()[1:]  # of the columns after the first
    column = 1 + sum((index >= start).astype(jnp.int8) for start in starts)
    in_stock = index >= DEALT_TO_COLUMNS
    place = 1 + index - jnp.where(in_stock, DEALT_TO_COLUMNS, column * (column - 1) >> 1)
    shown, stock = ~in_stock & (place == column), jnp.int8(DEALT_TO_STOCK)
    return Position(
        pile=jnp.where(in_stock, TALON, column),
        place=place,
        foundations=jnp.zeros_like(shown),
        face_up=shown,
        heads=shown,
        tops=shown,
        heights=jnp.asarray(COLUMN),
        face_down=jnp.asarray(COLUMN - 1),
        talon_size=stock,
        waste_size=jnp.int8(0),
        never_drawn=stock,
        recycles=jnp.int32(0),
    )


def shuffle(key: Array) -> Array:
    """Return each card's index in a uniformly shuffled deck.

    Each card in turn is inserted at a random index among the cards before it. Unlike sorting by
    random numbers, this cannot tie. One 32-bit random word serves two cards, which leaves a bias of
    less than one part in a million.
    """
    words = jax.random.bits(key, (CARDS // 2,), jnp.uint32)
    few, many = np.split(np.arange(1, CARDS + 1, dtype=np.uint32), 2)
    first, rest = _times(words, few)
    slots = jnp.concatenate([first, _times(rest, many)[0]])

    def slide_in(later: Array, index: Array) -> Array:
        return index + ((later > CARD) & (index >= slots[later]))

    # If the loop were unrolled completely, XLA would shuffle again wherever the result is read.
    shuffled: Array = jax.lax.fori_loop(np.int8(1), np.int8(CARDS), slide_in, slots, unroll=17)
    return shuffled


def _times(fractions: Array, counts: NDArray[np.uint32]) -> tuple[Array, Array]:
    """Return the whole and the fractional part of each product. Fractions are out of 2**32."""
    whole = (fractions >> 16) * counts + ((fractions & 0xFFFF) * counts >> 16) >> 16
    return whole.astype(jnp.int8), fractions * counts
