"""The card features in JAX. `network/features.py` defines them and says where each one goes."""

from typing import Unpack, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from klondike_env import Rules
from klondike_env.checks import InputError, check_choice
from klondike_env.encoders.features import OBSERVATION_SIZE
from klondike_env.engine.cards import RANKS, SUITS
from klondike_env.engine.state import DEALT_TO_STOCK
from klondike_env.jax.cards import CARD, CardSet, foundation_tops, safe_cards
from klondike_env.rules import RuleKeywords
from ..network import features as at
from ..network.arrays import CardFeatures
from .position import Position, read_position
from .relaxation import relax

# Features by their number. A group is one entry, with a last axis over its consecutive numbers.
_Numbered = dict[int, Array]


def card_features(
    observation: ArrayLike, kind: at.Kind = "policy", **rules: Unpack[RuleKeywords]
) -> CardFeatures[Array]:
    """Return the input of the card networks for one position.

    The result equals the position's row of `klondike_agents.card_features`.

    Args:
        observation: One `"features"` observation or afterstate, in shape (848,).
        kind: `"policy"` or `"value"`: the kind of network that the features are for.
        **rules: Any of `draw`, `passes`, `worry_back` and `split_runs`. A rule that is left out is
            read from the observation, and one that is given saves a little work. Compiled code
            cannot raise, so `facts` is NaN if the observation contradicts a given rule.

    Returns:
        The float32 arrays `cards` (52, 56), `facts` (60,) and `order` (24, 52).

    Example:
        >>> from klondike_env import Game
        >>> card_features(Game.deal(0).observation(), draw=3).cards.shape
        (52, 56)
    """
    check_choice("kind", kind, get_args(at.Kind))
    Rules(**rules)
    if np.shape(observation) != (OBSERVATION_SIZE,):
        raise InputError(
            f'expected one "features" observation in shape ({OBSERVATION_SIZE},), not shape '
            f"{np.shape(observation)}; for a batch, use jax.vmap"
        )
    position, agrees = read_position(jnp.asarray(observation), rules)
    sets, facts = _describe_relaxation(position)
    sets |= _describe_places(position) | _describe_suits(position)
    facts |= _count_piles(position)

    # In draw-1 with unlimited passes, any talon card can be played at any time.
    ordered = position.talon & (position.draw_three | position.is_limited)
    sets |= _describe_order(position, ordered, sets[at.MOVES_NOW])
    order = ordered & (position.place == 1 + np.arange(DEALT_TO_STOCK)[:, None])

    for more_sets, more_facts in (_describe_waste(position, kind), _describe_this_pass(position)):
        sets, facts = sets | more_sets, facts | more_facts
    return CardFeatures(
        _in_order(sets, len(CARD)).astype(jnp.float32),
        jnp.where(agrees, _in_order(facts).astype(jnp.float32), jnp.nan),
        order.astype(jnp.float32),
    )


def _in_order(features: _Numbered, *shape: int) -> Array:
    return jnp.concatenate([features[first].reshape(*shape, -1) for first in sorted(features)], -1)


def _group(values: Array, size: int, where: ArrayLike = True) -> Array:
    """Return a one-hot group for the values from 0 to `size - 1`. Other values give all zeros."""
    return jnp.where(where, values, -1)[..., None] == np.arange(size, dtype=np.int8)


def _count(cards: CardSet, most: int) -> Array:
    return jnp.minimum(cards.sum(), most)


def _describe_places(position: Position) -> _Numbered:
    return {
        at.UNSEEN: position.unseen,
        at.ON_FOUNDATION: position.foundations,
        at.FACE_UP: position.face_up,
        at.ON_FLOOR: position.floor,
        at.FACE_DOWN_BELOW: _group(position.depth - 1, 6, position.heads),
        at.IN_TALON: position.talon,
        at.UNCOVERABLE: position.uncoverable,
    }


def _describe_suits(position: Position) -> _Numbered:
    up, safe = position.foundations, safe_cards(position.foundations)
    heights = jnp.tile(up.reshape(RANKS, SUITS).sum(0), RANKS)
    unseen_lower = position.unseen.reshape(RANKS, SUITS).cumsum(0).ravel() - position.unseen
    return {
        at.CAN_WORRY_BACK: foundation_tops(up) & ~safe,
        at.STEPS_FROM_UP: _group(jnp.subtract(CARD // SUITS, heights), 3),
        at.SAFE: safe & ~up,
        at.UNSEEN_LOWER_IN_SUIT: _group(unseen_lower, 2, ~up),
    }


def _count_piles(position: Position) -> _Numbered:
    is_drawing = position.waste_size > position.talon_size - position.never_drawn
    return {
        at.TURNING: _group(position.turning, 7, ~is_drawing),
        at.FACE_DOWN: _group(position.face_down // 2, 11),
        at.GAPS: _group(jnp.minimum(position.gaps, 2), 3),
        at.TALON_PHASE: _group(position.talon_size % 3, 3),
        at.TALON_SIZE: _group((position.talon_size + 3) // 4, 7),
        at.DRAWING: is_drawing,
    }


def _describe_relaxation(position: Position) -> tuple[_Numbered, _Numbered]:
    def by_round(rounds: Array, ever: CardSet) -> Array:
        """Rounds 0, 1 and 2, then 3 or 4, then any later one."""
        return _group(jnp.minimum(rounds - (rounds >= 4), 4), 5, ever)

    recycle = ~position.is_limited | (position.passes_left > 1)
    first, last, rounds = relax(position, recycle, jnp.bool_(True))
    now, ever = first.moving(position), last.moving(position)
    sets = {
        at.FITS_IN_ROUND: by_round(rounds.fitting, last.fitting),
        at.RISES_IN_ROUND: by_round(rounds.rising, last.rising & ~position.foundations),
        at.REACHED_IN_ROUND: by_round(rounds.reachable, last.reachable),
        at.MOVES_NOW: now,
        at.NEVER_MOVES: (position.talon | position.covering) & ~ever,
    }
    facts = {
        at.TURNS_NOW: _group(_count(now & position.covering, 2), 3),
        at.TURNS_EVER: _group(_count(ever & position.covering, 3), 4),
        at.TALON_CLEARS: ~(position.talon & ~ever).any(),
    }
    return sets, facts


def _describe_order(position: Position, ordered: CardSet, moves_now: CardSet) -> _Numbered:
    place, waste_size, in_threes = position.place, position.waste_size, position.draw_three
    # With unlimited passes and every card seen, a waste that ends on a whole draw tells nothing.
    is_plain = ~position.is_limited & (position.never_drawn == 0)
    is_in_step = is_plain & ((waste_size % 3 == 0) | (waste_size == position.talon_size))
    has_waste_phase = in_threes & ~is_in_step & (waste_size > 0) & (waste_size <= place)
    playable = ((moves_now & ordered) << place).sum()  # a bit for each place
    playable_before = jax.lax.population_count(playable & (1 << place) - 1)
    return {
        at.PHASE: _group((place - 1) % 3, 3, ordered & in_threes),
        at.WASTE_PHASE: _group((place - waste_size) % 3, 3, ordered & has_waste_phase),
        at.FROM_TALON_END: _group(position.talon_size - position.never_drawn - place, 2, ordered),
        at.IN_FIRST_DRAWS: _group((place - 1) // 3, 2, ordered),
        at.PLAYABLE_BEFORE: _group(jnp.minimum(playable_before, 2) - 1, 2, ordered),
    }


def _describe_waste(position: Position, kind: at.Kind) -> tuple[_Numbered, _Numbered]:
    limited, stock_size = position.is_limited, position.talon_size - position.waste_size
    is_told, under_top = limited | (kind == "policy"), position.waste_size - position.place
    sets = {
        at.WASTE_TOP: position.talon & (under_top == 0) & is_told,
        at.IN_WASTE: position.talon & (under_top >= 0) & is_told,
        at.UNDER_WASTE_TOP: _group(under_top - 1, 3, position.talon & limited),
    }
    pass_code = jnp.take(np.array(at.PASS_CODES), position.passes_left - 1, mode="clip")
    facts = {
        at.STOCK_UNSEEN: (position.never_drawn > 0) & is_told,
        at.STOCK_EMPTY: (stock_size == 0) & is_told,
        at.PASSES_LEFT: (pass_code >> np.arange(3) & 1 == 1) & limited,
        at.STOCK_SIZE: _group((stock_size - 1) // 2, 12, limited),
        at.STOCK_ODD: (stock_size % 2 == 1) & limited,
    }
    return sets, facts


def _describe_this_pass(position: Position) -> tuple[_Numbered, _Numbered]:
    limited = position.is_limited
    first, last, _ = relax(position, jnp.bool_(False), limited)
    moving = last.moving(position) & limited
    sets = {
        at.REACHED_THIS_PASS: _group(jnp.where(first.reachable, 0, 1), 2, last.reachable & limited),
        at.MOVES_THIS_PASS: moving,
    }
    return sets, {at.TURNS_THIS_PASS: _group(_count(moving & position.covering, 2) - 1, 2)}
