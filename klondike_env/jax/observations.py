"""The three numeric observations, equal to those that `klondike_env.encoders` writes."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..encoders.cards import LARGEST_COUNT, UNKNOWN, Globals
from ..encoders.features import CardBlock, GlobalFeatures
from ..engine.state import COLUMNS, DEALT_TO_STOCK
from ..rules import Rules
from .cards import CardSet, foundation_tops, next_up, safe_cards
from .position import Position
from .rules import fitting_cards, reachable_cards, uncoverable_cards


def cards(position: Position, rules: Rules) -> Array:
    """Return `"cards"`: the pile and the place of each card that has been seen."""
    return _piles_and_places(position, rules, position.seen_talon, remembers=True)


def visible(position: Position, rules: Rules) -> Array:
    """Return `"visible"`: the same for only the cards that show now."""
    fanned = position.waste & (position.place > position.waste_size - rules.draw)
    return _piles_and_places(position, rules, fanned, remembers=False)


def _piles_and_places(position: Position, rules: Rules, talon: CardSet, remembers: bool) -> Array:
    is_known, in_stock = position.face_up | position.foundations | talon, talon & ~position.waste
    passes_left = rules.passes - position.recycles if rules.passes else 0
    counts = Globals(
        waste_size=position.waste_size,
        stock_size=position.talon_size - position.waste_size,
        never_drawn=position.never_drawn if remembers else 0,
        passes_left=jnp.minimum(passes_left, LARGEST_COUNT),
        recycles=jnp.minimum(position.recycles, LARGEST_COUNT) if remembers else 0,
        draw=rules.draw,
        worry_back=rules.worry_back,
        split_runs=rules.split_runs,
    )
    parts = (
        jnp.where(is_known, position.pile + in_stock, UNKNOWN),  # the stock follows the waste
        jnp.where(is_known, position.place - in_stock * position.waste_size, 0),
        position.face_down,
        jnp.array(counts, jnp.uint8),
    )
    return jnp.concatenate(parts, dtype=jnp.uint8)


def features(position: Position, rules: Rules) -> Array:
    """Return `"features"`: a block of floats for each card, and then the global ones."""
    foundations, face_up, talon = position.foundations, position.face_up, position.seen_talon
    column = jnp.where(face_up, position.pile, 0)
    blocks = CardBlock(
        unseen=position.unseen,
        on_foundation=foundations,
        in_column=face_up,
        in_waste=talon & position.waste,  # an afterstate's waste may hold unseen cards
        in_stock=talon & ~position.waste,
        on_top=position.tops | talon & position.waste_top | foundation_tops(foundations),
        uncoverable=uncoverable_cards(position, rules),
        heads_run=position.heads,
        reachable=reachable_cards(position, rules),
        next_up=next_up(foundations),
        fits_column=jnp.logical_or(*fitting_cards(position)),
        safe=safe_cards(foundations),
        column=_share(column, COLUMNS),
        face_down_below=_share(jnp.pad(position.face_down, (1, 0))[column], COLUMNS - 1),
        talon_place=_share(talon * position.place, DEALT_TO_STOCK),
        talon_phase=_share(talon * ((position.place - 1) % 3 + 1), 3),
    )
    whole = GlobalFeatures(
        waste_size=_share(position.waste_size, DEALT_TO_STOCK),
        stock_size=_share(position.talon_size - position.waste_size, DEALT_TO_STOCK),
        never_drawn=_share(position.never_drawn, DEALT_TO_STOCK),
        passes_left=1 / (rules.passes - position.recycles) if rules.passes else 0,
        recycles=1 / (1 + position.recycles),
        draw_three=rules.draw == 3,
        worry_back=rules.worry_back,
        split_runs=rules.split_runs,
        gaps=_share((position.heights == 0).sum(), COLUMNS),
    )
    parts = (
        jnp.stack(blocks, axis=1, dtype=jnp.float32).ravel(),
        _share(position.face_down, COLUMNS - 1),
        jnp.array(whole, jnp.float32),
    )
    return jnp.concatenate(parts)


def _share(count: ArrayLike, whole: int) -> Array:
    """Return `count / whole` from a table, since XLA's division can differ in the last bit."""
    return jnp.asarray(np.arange(whole + 1) / whole, jnp.float32)[count]


OBSERVATIONS = {"features": features, "cards": cards, "visible": visible}
