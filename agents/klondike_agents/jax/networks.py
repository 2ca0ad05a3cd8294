"""The small and the wide card network in JAX, as `network/pytorch/modules.py` defines them.

Each of the 52 cards has a row of hidden units, and all cards share the weights. In each layer a
card gets messages from the cards that it is related to, and a summary of all the cards.
"""

from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import relu
from jax.typing import DTypeLike

from klondike_env.checks import InputError
from klondike_env.engine.cards import CARDS, RANKS, SUITS
from ..network.arrays import CardFeatures
from ..network.features import CARD_SETS, UNSEEN
from ..network.layers import SOURCES, SUM_SCALE, TALON_SCALE
from ..network.wide import EPSILON

Parameters: TypeAlias = Mapping[str, Array]
_Messages: TypeAlias = Callable[[Array], Array]
_Tree = TypeVar("_Tree")


def apply(
    weights: Parameters, features: CardFeatures[Array], dtype: DTypeLike = jnp.float32
) -> Array | tuple[Array, Array]:
    """Run a card network on one position.

    Args:
        weights: The arrays from `load_weights` or `init_weights`, which say what network it is.
        features: The result of `card_features`, with the `kind` of these weights.
        dtype: The type of the hidden layers. `jnp.bfloat16` is faster on a GPU. The heads always
            compute in float32.

    Returns:
        For a value network, the logit of its estimate. For a policy, the pair `(value, logits)`:
        the expected return, and a logit for each of the 158 actions, before any mask.

    Example:
        >>> from klondike_agents.jax import card_features, load_weights
        >>> from klondike_env import Game
        >>> value, logits = apply(load_weights("ppo"), card_features(Game.deal(0).observation()))
        >>> logits.shape
        (158,)
    """
    if np.shape(features.cards) != (CARDS, CARD_SETS):
        raise InputError(
            f"expected the features of one position, with cards in shape ({CARDS}, {CARD_SETS}), "
            f"not {np.shape(features.cards)}; for a batch, use jax.vmap"
        )
    trunk, heads = (_wide, _wide_heads) if is_wide(weights) else (_small, _small_heads)
    cards = trunk(_cast(weights, dtype), _cast(features, dtype))
    return heads(
        _cast(weights, jnp.float32), _cast(features, jnp.float32), cards.astype(jnp.float32)
    )


def is_wide(weights: Parameters) -> bool:
    return "output_weights" in weights


def is_policy(weights: Parameters) -> bool:
    return "policy_head" in weights


def _cast(tree: _Tree, dtype: DTypeLike) -> _Tree:
    converted: _Tree = jax.tree.map(lambda array: jnp.asarray(array, dtype), tree)
    return converted


def _small(weights: Parameters, features: CardFeatures[Array]) -> Array:
    cards, messages = relu(_embed(weights, features)), _messages(features.order)
    for layer, bias in enumerate(weights["message_biases"]):
        summary = cards.sum(0) * SUM_SCALE @ weights["summary_weights"][layer] + bias
        cards = relu(cards + messages(cards) @ weights["message_weights"][layer] + summary)
    return cards


def _small_heads(
    weights: Parameters, features: CardFeatures[Array], cards: Array
) -> Array | tuple[Array, Array]:
    value, context = _value_head(weights, features, cards)
    if not is_policy(weights):
        return value
    cards, head = relu(cards + context @ weights["policy_context"]), weights["policy_head"]
    return value, _action_logits(cards @ head[:2].T, context @ head[2])


def _wide(weights: Parameters, features: CardFeatures[Array]) -> Array:
    cards, messages = _embed(weights, features), _messages(features.order)
    for layer, bias in enumerate(weights["biases"]):
        normalised = _normalise(cards)
        summary = _pool(normalised, features) @ weights["summary_weights"][layer] + bias
        hidden = relu(messages(normalised) @ weights["message_weights"][layer] + summary)
        cards += hidden @ weights["output_weights"][layer]
    return cards


def _wide_heads(
    weights: Parameters, features: CardFeatures[Array], cards: Array
) -> Array | tuple[Array, Array]:
    cards = _normalise(cards)
    value, context = _value_head(weights, features, relu(cards))
    if not is_policy(weights):
        return value
    draw = context @ weights["draw_head"][0]
    return value, _action_logits(cards @ weights["policy_head"].T, draw)


def _embed(weights: Parameters, features: CardFeatures[Array]) -> Array:
    """For each card, the sum of the embeddings of its sets, its rank and the facts."""
    ranks = weights["rank_embeddings"].repeat(SUITS, 0)
    facts = features.facts @ weights["fact_embeddings"]
    return features.cards @ weights["set_embeddings"] + ranks + facts


def _normalise(cards: Array) -> Array:
    exact = cards.astype(jnp.float32)
    scale = jax.lax.rsqrt(jnp.square(exact).mean(1, keepdims=True) + EPSILON)
    return (exact * scale).astype(cards.dtype)


def _pool(cards: Array, features: CardFeatures[Array]) -> Array:
    """The scaled sum over all cards, beside the mean over the unseen ones."""
    unseen = features.cards[:, UNSEEN, None]
    unseen_mean = (cards * unseen).sum(0) / jnp.maximum(unseen.sum(), 1)
    return jnp.concatenate([cards.sum(0) * SUM_SCALE, unseen_mean])


def _value_head(
    weights: Parameters, features: CardFeatures[Array], cards: Array
) -> tuple[Array, Array]:
    """Return the value, and the hidden units of the whole position from which it is read."""
    pooled = _pool(cards, features)
    facts = features.facts @ weights["pool_fact_embeddings"]
    context = relu(pooled @ weights["pool"].reshape(len(pooled), -1) + facts)
    return context @ weights["value_head"][0], context


def _action_logits(moves: Array, draw: Array) -> Array:
    """Lay out each card's logits for going up and to a column. Conceding has the logit 0."""
    both_hosts = jnp.concatenate([moves, moves[:, 1:]], 1)  # the two are twins, so alike
    return jnp.concatenate([both_hosts.ravel(), jnp.stack([draw, jnp.zeros_like(draw)])])


def _messages(order: Array) -> _Messages:
    """Return the function that gives each card an eighth of the units of each of its sources.

    The sources that depend on the talon are products with two matrices, which all layers share.
    The others are reshapes. There is no gather, since its gradient would be a slow scatter.
    """
    place = (order * np.arange(1, len(order) + 1, dtype=np.int8)[:, None]).sum(0)
    own, other = place[:, None], place[None, :]  # from 1, or 0 outside the talon
    is_next = ((own > 0) & (other == own + 1)).astype(order.dtype)
    is_earlier = ((other > 0) & ((other < own) | (own == 0))).astype(order.dtype)

    def messages(cards: Array) -> Array:
        itself, twin, host, guest, lower, higher, later, earlier = jnp.split(cards, SOURCES, 1)
        parts = [
            itself,
            twin.reshape(CARDS // 2, 2, -1)[:, ::-1].reshape(twin.shape),
            _from_next_rank(_other_colour(host)),
            _from_previous_rank(_other_colour(guest)),
            _from_previous_rank(lower),
            _from_next_rank(higher),
            is_next @ later,
            is_earlier @ earlier * TALON_SCALE,
        ]
        return jnp.concatenate(parts, 1)

    return messages


def _other_colour(cards: Array) -> Array:
    """For each card, the sum of the two of its rank in the other colour."""
    opposite = cards.reshape(RANKS, 2, 2, -1)[:, ::-1]
    return (opposite + opposite[:, :, ::-1]).reshape(cards.shape)


def _from_next_rank(cards: Array) -> Array:
    return jnp.pad(cards[SUITS:], ((0, SUITS), (0, 0)))


def _from_previous_rank(cards: Array) -> Array:
    return jnp.pad(cards[:-SUITS], ((SUITS, 0), (0, 0)))
