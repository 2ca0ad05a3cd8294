"""Sets of cards as arrays of 52 bools, where `engine.cards` has bits.

A card is `4 * rank + suit`. Its *twin* has the same rank and colour. Its *hosts* are the two cards
that it can lie on, and its *guests* are the two that can lie on it.
"""

from typing import TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array

from ..engine.cards import CARDS, KING, RANKS, SUITS

CardSet: TypeAlias = Array

CARD = np.arange(CARDS, dtype=np.int8)
KINGS = CARD // SUITS == KING


def _lower(cards: CardSet, ranks: int) -> CardSet:
    """For each card, whether the one so many ranks lower is in the set, or does not exist."""
    return jnp.pad(cards[: -SUITS * ranks], (SUITS * ranks, 0), constant_values=True)


def _higher(cards: CardSet) -> CardSet:
    """For each card, whether the next of its suit is in the set."""
    return jnp.pad(cards[SUITS:], (0, SUITS))


def twins(cards: CardSet) -> CardSet:
    """The cards whose twin is in the set."""
    return cards.reshape(RANKS, 2, 2)[:, :, ::-1].ravel()


def _swap_colours(cards: CardSet) -> CardSet:
    return cards.reshape(RANKS, 2, 2)[:, ::-1].ravel()


def guests(cards: CardSet) -> tuple[CardSet, CardSet]:
    """The cards whose first host is in the set, and those whose second is."""
    first, second = _swap_colours(_higher(cards)).reshape(-1, 2).T
    return first.repeat(2), second.repeat(2)


def of_guests(values: Array) -> tuple[Array, Array]:
    """For each card, the value of its first guest and that of its second. An ace gets zeros."""
    first, second = _swap_colours(jnp.pad(values[:-SUITS], (SUITS, 0))).reshape(-1, 2).T
    return first.repeat(2), second.repeat(2)


def foundation_tops(foundations: CardSet) -> CardSet:
    """The top card of each foundation."""
    return foundations & ~_higher(foundations)


def next_up(foundations: CardSet) -> CardSet:
    """The cards that the foundations take next."""
    return _lower(foundations, 1) & ~foundations


def safe_cards(foundations: CardSet) -> CardSet:
    """The cards that no win needs back from the foundations.

    Both cards of the other colour two ranks lower are up, and so is the twin three ranks lower.
    """
    two_lower_is_up = _lower(foundations, 2)
    return _swap_colours(two_lower_is_up & twins(two_lower_is_up)) & twins(_lower(foundations, 3))
