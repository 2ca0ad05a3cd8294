"""Our two networks. Hidden units are `[batch, cards, units]`."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, rms_norm

from klondike_env.engine.cards import RANKS, SUITS
from ..arrays import CardFeatures
from ..features import UNSEEN
from ..layers import SOURCES, SUM_SCALE, TALON_SCALE
from ..small import CompiledSmall
from ..wide import EPSILON, CompiledWide


class _CardNetwork(nn.Module):
    """All 52 cards share the weights."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Tensor: ...

    def __init__(self, shapes: dict[str, tuple[int, ...]], scales: dict[str, float]) -> None:
        super().__init__()
        for name, shape in shapes.items():
            self.register_parameter(name, nn.Parameter(torch.randn(shape) * scales[name]))

    def _embed(self, features: CardFeatures[Tensor]) -> Tensor:
        """For each card, the sum of the embeddings of its rank, its sets and the facts."""
        ranks = self.rank_embeddings.repeat_interleave(SUITS, 0)
        own = features.cards @ self.set_embeddings + ranks
        return own + (features.facts @ self.fact_embeddings)[:, None]


def pool_cards(cards: Tensor, features: CardFeatures[Tensor]) -> Tensor:
    """The scaled sum over all cards, beside the mean over the unseen ones."""
    unseen = features.cards[..., UNSEEN, None]
    unseen_mean = (cards * unseen).sum(1) / unseen.sum(1).clamp(min=1)
    return torch.cat([cards.sum(1) * SUM_SCALE, unseen_mean], 1)


def action_logits(cards: Tensor, head: Tensor, draw: Tensor) -> Tensor:
    """`head` has rows for going up and to a column, and `draw` is a logit. Conceding gets 0."""
    moves = cards @ torch.cat([head[:2], head[1:2]]).T  # the two hosts are twins, so alike
    return torch.cat([moves.flatten(1), draw, torch.zeros_like(draw)], 1)


def gather_messages(cards: Tensor, order: Tensor) -> Tensor:
    """Each card's messages: an eighth of the hidden units of each of its sources."""
    own, twin, host, guest, lower, higher, later, earlier = cards.chunk(SOURCES, 2)
    in_order = order @ earlier
    outside_talon = 1 - order.sum(1)[..., None]
    drawn_before = order.mT @ (in_order.cumsum(1) - in_order)
    messages = [
        own,
        twin.unflatten(1, (-1, 2)).flip(2).flatten(1, 2),
        _from_ranks_up(_other_colour(host), 1),
        _from_ranks_up(_other_colour(guest), -1),
        _from_ranks_up(lower, -1),
        _from_ranks_up(higher, 1),
        order[:, :-1].mT @ (order[:, 1:] @ later),
        (drawn_before + outside_talon * in_order.sum(1, keepdim=True)) * TALON_SCALE,
    ]
    return torch.cat(messages, 2)


def _other_colour(cards: Tensor) -> Tensor:
    """For each card, the sum of the two of its rank in the other colour."""
    pairs = cards.unflatten(1, (RANKS, 2, 2))
    return torch.flatten(pairs.sum(3, keepdim=True).flip(2).expand_as(pairs), 1, 3)


def _from_ranks_up(cards: Tensor, ranks: int) -> Tensor:
    return pad(cards, (0, 0, -ranks * SUITS, ranks * SUITS))


def full_precision(cards: Tensor) -> torch.autocast:
    """For the heads: bfloat16 would move a value by a fifth of the trainer's temperature."""
    return torch.autocast(cards.device.type, enabled=False)


_SMALL_SCALES = {
    "rank_embeddings": 0.2,
    "set_embeddings": 0.25,
    "fact_embeddings": 0.05,
    "message_weights": 0.06,
    "message_biases": 0.0,
    "summary_weights": 0.0,
    "pool": 0.04,
    "pool_fact_embeddings": 0.05,
    "value_head": 0.02,
    "policy_context": 0.05,
    "policy_head": 0.01,
}


class SmallNetwork(_CardNetwork):
    """64 units a card, and one matrix for each layer, which also sees the cards' sum."""

    def __init__(self, policy: bool, layers: int) -> None:
        super().__init__(CompiledSmall.shapes(policy, layers), _SMALL_SCALES)
        self.policy = policy

    def forward(self, features: CardFeatures[Tensor]) -> Tensor | tuple[Tensor, Tensor]:
        cards = self._embed(features).relu()
        for layer, bias in enumerate(self.message_biases):
            bias = bias + cards.sum(1, keepdim=True) * SUM_SCALE @ self.summary_weights[layer]
            messages = gather_messages(cards, features.order)
            cards = (cards + messages @ self.message_weights[layer] + bias).relu()
        with full_precision(cards):
            return self._heads(cards.float(), features)

    def _heads(
        self, cards: Tensor, features: CardFeatures[Tensor]
    ) -> Tensor | tuple[Tensor, Tensor]:
        pooled = pool_cards(cards, features) @ self.pool.flatten(0, 1)
        context = (pooled + features.facts @ self.pool_fact_embeddings).relu()
        values = context @ self.value_head[0]
        if not self.policy:
            return values
        cards = (cards + (context @ self.policy_context)[:, None]).relu()
        return values, action_logits(cards, self.policy_head, context @ self.policy_head[2:].T)


class WideNetwork(_CardNetwork):
    """`layers` residual blocks of two matrices, with `width` units a card."""

    def __init__(self, policy: bool, layers: int, width: int) -> None:
        unit = width**-0.5
        scales = {
            "rank_embeddings": 0.2,
            "set_embeddings": 0.25,
            "fact_embeddings": 0.05,
            "message_weights": 0.7 * unit,
            "summary_weights": 0.1 * unit,
            "biases": 0.0,
            "output_weights": 0.5 * unit,
            "pool": 0.3 * unit,
            "pool_fact_embeddings": 0.05,
            "value_head": 0.15 * unit,
            "policy_head": 0.05 * unit,
            "draw_head": 0.05 * unit,
        }
        super().__init__(CompiledWide.shapes(policy, layers, width), scales)
        self.policy = policy

    def forward(self, features: CardFeatures[Tensor]) -> Tensor | tuple[Tensor, Tensor]:
        cards = self._embed(features)
        for layer, bias in enumerate(self.biases):
            normalised = _normalise(cards)
            summary = pool_cards(normalised, features) @ self.summary_weights[layer] + bias
            hidden = gather_messages(normalised, features.order) @ self.message_weights[layer]
            cards = cards + (hidden + summary[:, None]).relu() @ self.output_weights[layer]
        with full_precision(cards):
            return self._heads(_normalise(cards.float()), features)

    def _heads(
        self, cards: Tensor, features: CardFeatures[Tensor]
    ) -> Tensor | tuple[Tensor, Tensor]:
        pooled = pool_cards(cards.relu(), features) @ self.pool
        context = (pooled + features.facts @ self.pool_fact_embeddings).relu()
        values = context @ self.value_head[0]
        if not self.policy:
            return values
        return values, action_logits(cards, self.policy_head, context @ self.draw_head.T)


def _normalise(cards: Tensor) -> Tensor:
    return rms_norm(cards, [cards.shape[-1]], eps=EPSILON)
