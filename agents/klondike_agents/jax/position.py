"""What the card features need to know of a position, read from a `"features"` observation."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from klondike_env.engine.state import COLUMNS, DEALT_TO_STOCK
from klondike_env.jax.cards import CardSet, guests, of_guests
from klondike_env.jax.decoding import read_counts, read_flags, read_reciprocal
from klondike_env.rules import RuleKeywords


class Position(NamedTuple):
    """The seen cards of a position or an afterstate, and the rules of its game.

    The talon is the waste and the stock as one pile, in drawing order.
    """

    unseen: CardSet
    foundations: CardSet
    face_up: CardSet  # in columns
    heads: CardSet  # the first face-up card of each column
    uncoverable: CardSet  # on top of a column, or the cards on it can move to its twin
    fitting: CardSet  # some column has a place for it
    talon: CardSet  # only the cards that have been seen
    column: Array  # [52], from 1; 0 unless face up in a column
    depth: Array  # [52], the face-down cards under each face-up card
    place: Array  # [52], from 1 at the start of the talon; 0 unless seen in the talon

    face_down: Array  # the number in all columns
    turning: Array  # the face-down cards of the column that is about to turn one, or else 0
    gaps: Array
    talon_size: Array  # with the unseen cards
    waste_size: Array
    never_drawn: Array
    passes_left: Array  # including this one; 0 if unlimited

    draw_three: Array
    is_limited: Array  # whether the passes through the stock are limited
    worry_back: Array
    split_runs: Array

    @property
    def covering(self) -> CardSet:
        """The face-up cards that lie directly on a face-down card."""
        return self.heads & (self.depth > 0)

    @property
    def floor(self) -> CardSet:
        """The face-up cards with nothing under them."""
        return self.heads & (self.depth == 0)


def read_position(observation: Array, rules: RuleKeywords) -> tuple[Position, Array]:
    """Return the position in an observation, and whether the observation agrees with `rules`.

    The rules that are given become constants, so the compiler drops the work that they rule out.
    """
    flags = partial(read_flags, observation)

    def counts(name: str, whole: int) -> Array:
        return read_counts(observation, name, whole).astype(jnp.int32)

    shown = {name: flags(name)[0] for name in ("draw_three", "worry_back", "split_runs")}
    shown["is_limited"] = flags("passes_left")[0]
    given = {
        flag: jnp.bool_(value)
        for rule, flag, value in (
            ("draw", "draw_three", rules.get("draw") == 3),
            ("passes", "is_limited", rules.get("passes") is not None),
            ("worry_back", "worry_back", rules.get("worry_back")),
            ("split_runs", "split_runs", rules.get("split_runs")),
        )
        if rule in rules
    }
    heads, depth = flags("heads_run"), counts("face_down_below", COLUMNS - 1)
    face_down = counts("face_down", COLUMNS - 1).sum()
    waste_size = counts("waste_size", DEALT_TO_STOCK)[0]
    position = Position(
        unseen=flags("unseen"),
        foundations=flags("on_foundation"),
        face_up=flags("in_column"),
        heads=heads,
        uncoverable=flags("uncoverable"),
        fitting=flags("fits_column"),
        talon=flags("talon_place"),
        column=counts("column", COLUMNS),
        depth=depth,
        place=counts("talon_place", DEALT_TO_STOCK),
        face_down=face_down,
        turning=face_down - (heads * depth).sum(),
        gaps=counts("gaps", COLUMNS)[0],
        talon_size=waste_size + counts("stock_size", DEALT_TO_STOCK)[0],
        waste_size=waste_size,
        never_drawn=counts("never_drawn", DEALT_TO_STOCK)[0],
        passes_left=read_reciprocal(observation, "passes_left"),
        **shown | given,
    )
    return position, jnp.array([shown[flag] == given[flag] for flag in given]).all()


def reachable_cards(position: Position, recycle: Array) -> CardSet:
    """The seen cards that drawing brings to the top: in this pass, or with `recycle` the next."""

    def is_whole_draws(cards: Array) -> Array:
        return ~position.draw_three | (cards % 3 == 0)

    ahead = position.place - position.waste_size
    this_pass = (ahead >= 0) & is_whole_draws(ahead) | (position.place == position.talon_size)
    return position.talon & (this_pass | recycle & is_whole_draws(position.place))


def guests_of_either(cards: CardSet) -> CardSet:
    """The cards that can lie on one of `cards`."""
    return jnp.logical_or(*guests(cards))


def cards_under(position: Position, cards: CardSet) -> CardSet:
    """The face-up cards that one of `cards` lies on or, where runs can be split, can move to."""
    loads = jnp.where(cards & position.face_up & ~position.heads, position.column, 0)
    first, second = of_guests(loads)
    carries_one = (first == position.column) | (second == position.column)
    return position.face_up & jnp.where(position.split_runs, first + second > 0, carries_one)
