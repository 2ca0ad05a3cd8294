"""The way back from a `"features"` observation to the position that it shows."""

import jax.numpy as jnp
from jax import Array

from ..encoders.cards import FOUNDATION
from ..encoders.decoding import OBSERVATION_SLICES
from ..engine.cards import SUITS
from ..engine.state import COLUMNS, DEALT_TO_STOCK
from .cards import CARD
from .position import COLUMN, TALON, Position


def read_flags(observation: Array, name: str) -> Array:
    """Return whether each entry of a part of the observation is above zero."""
    return observation[OBSERVATION_SLICES[name]] > 0


def read_counts(observation: Array, name: str, whole: int) -> Array:
    """Return the integers that a part of the observation holds as shares of `whole`."""
    return (observation[OBSERVATION_SLICES[name]] * whole + 0.5).astype(jnp.int8)


def read_reciprocal(observation: Array, name: str) -> Array:
    """Return the integer that the observation holds the reciprocal of, or 0 for a zero."""
    share = observation[OBSERVATION_SLICES[name]][0]
    return jnp.where(share > 0, 1 / share + 0.5, 0).astype(jnp.int32)


def read_position(observation: Array) -> Position:
    """Return the position in an observation. The unseen cards are in no pile until resampled."""
    face_up, heads = read_flags(observation, "in_column"), read_flags(observation, "heads_run")
    column = read_counts(observation, "column", COLUMNS)
    face_down = read_counts(observation, "face_down", COLUMNS - 1)
    talon_place = read_counts(observation, "talon_place", DEALT_TO_STOCK)
    waste_size, stock_size, never_drawn = (
        read_counts(observation, name, DEALT_TO_STOCK)[0]
        for name in ("waste_size", "stock_size", "never_drawn")
    )
    is_in, rank = column == COLUMN[:, None], CARD // SUITS  # is_in is [7, 52]
    # A run falls by one rank with each card, so place plus rank is the same all along it.
    place_and_rank = face_down + 1 + (is_in * heads * rank).max(1)
    column_place = (is_in * place_and_rank[:, None]).max(0) - rank
    is_up = read_flags(observation, "on_foundation")
    return Position(
        pile=jnp.where(is_up, FOUNDATION, jnp.where(talon_place > 0, TALON, column)),
        place=jnp.where(face_up, column_place, talon_place),
        foundations=is_up,
        face_up=face_up,
        heads=heads,
        tops=face_up & read_flags(observation, "on_top"),
        heights=face_down + is_in.sum(1, dtype=jnp.int8),
        face_down=face_down,
        talon_size=waste_size + stock_size,
        waste_size=waste_size,
        never_drawn=never_drawn,
        recycles=read_reciprocal(observation, "recycles") - 1,
    )
