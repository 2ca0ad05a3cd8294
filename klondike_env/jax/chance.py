"""The unseen cards: dealing them again, and hiding or choosing the one that a move shows.

The places that hold unseen cards are called slots. They are numbered from 0: the face-down cards of
each column from the bottom up, and then the cards of the stock that were never drawn.
"""

import jax.numpy as jnp
from jax import Array

from .cards import CARD, CardSet
from .position import COLUMN, TALON, Position, shuffle


def resample(position: Position, key: Array) -> Position:
    """Shuffle the unseen cards among their slots. Where they were leaves no trace."""
    return _fill_slots(position, _random_ranks(position.unseen, key))


def sort_unseen(position: Position) -> Position:
    """Put the unseen cards into the slots in the order of their numbers, to forget the truth."""
    return _fill_slots(position, _sorted_ranks(position.unseen))


def slot_shown(before: Position, after: Position) -> Array:
    """Return the slot of the card that a move left on top, or -1 if the move showed no card.

    `before` comes from `sort_unseen`, and `after` is the position that the move made from it.
    """
    shown = before.unseen & (after.face_up | after.waste_top)
    return jnp.where(shown, _sorted_ranks(before.unseen), -1).max()


def hide_shown(before: Position, after: Position) -> Position:
    """Return the position after a move, with any cards that the move showed still unseen."""
    seen = ~before.unseen
    return after._replace(
        face_up=after.face_up & seen,
        heads=after.heads & seen,
        tops=after.tops & seen,
        face_down=before.face_down,
        never_drawn=before.never_drawn,
    )


def resample_around(position: Position, card: Array, slot: Array, key: Array) -> Position:
    """Put `card` into `slot`, and shuffle the other unseen cards among the other slots.

    If `card` is not unseen or `slot` is -1, all the unseen cards are shuffled.
    """
    is_placed = (card == CARD) & position.unseen & (slot >= 0)
    ranks = _random_ranks(position.unseen & ~is_placed, key)
    slots = jnp.where(is_placed, slot, ranks + (is_placed.any() & (ranks >= slot)))
    return _fill_slots(position, slots)


def _sorted_ranks(cards: CardSet) -> Array:
    return cards.cumsum(dtype=jnp.int8) - 1


def _random_ranks(cards: CardSet, key: Array) -> Array:
    """Number the cards of a set from 0, in a uniformly random order."""
    index = shuffle(key)
    return (cards & (index < index[:, None])).sum(1, dtype=jnp.int8)


def _fill_slots(position: Position, slots: Array) -> Position:
    """Move each unseen card to its entry of `slots`."""
    counts, unseen = position.face_down, position.unseen
    is_past = slots[:, None] >= counts.cumsum(dtype=jnp.int8)  # the end of each column's slots
    in_stock = is_past[:, -1]
    pile = jnp.where(in_stock, TALON, COLUMN[0] + is_past.sum(1, dtype=jnp.int8))
    place = 1 + slots - (is_past * counts).sum(1, dtype=jnp.int8)
    place += in_stock * (position.talon_size - position.never_drawn)
    return position._replace(
        pile=jnp.where(unseen, pile, position.pile), place=jnp.where(unseen, place, position.place)
    )
