"""Our two networks, which pass messages between related cards.

Each card has a vector of hidden units, so the hidden tensors are `[batch, 52, units]`. The networks
take `CardFeatures`, and return the values as logits. A policy also returns the actions' logits.
"""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, rms_norm

from klondike_env.engine.cards import RANKS, SUITS
from ..arrays import CardFeatures
from ..features import UNSEEN
from ..layers import SOURCES, SUM_SCALE, TALON_SCALE
from ..scales import SMALL_SCALES, wide_scales
from ..small import CompiledSmall
from ..wide import EPSILON, CompiledWide


class _CardNetwork(nn.Module):
    """What the two networks have in common. All 52 cards share the same weights."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Tensor: ...

    def __init__(self, shapes: dict[str, tuple[int, ...]], scales: dict[str, float]) -> None:
        super().__init__()
        for name, shape in shapes.items():
            self.register_parameter(name, nn.Parameter(torch.randn(shape) * scales[name]))

    def _embed(self, features: CardFeatures[Tensor]) -> Tensor:
        """Return for each card the summed embeddings of its rank, its sets and the global facts."""
        ranks = self.rank_embeddings.repeat_interleave(SUITS, 0)
        own = features.cards @ self.set_embeddings + ranks
        return own + (features.facts @ self.fact_embeddings)[:, None]


def pool_cards(cards: Tensor, features: CardFeatures[Tensor]) -> Tensor:
    """Return the scaled sum over all cards, concatenated with the mean over the unseen cards."""
    unseen = features.cards[..., UNSEEN, None]
    unseen_mean = (cards * unseen).sum(1) / unseen.sum(1).clamp(min=1)
    return torch.cat([cards.sum(1) * SUM_SCALE, unseen_mean], 1)


def action_logits(cards: Tensor, head: Tensor, draw: Tensor) -> Tensor:
    """Return the logits of all actions: three for each card, then drawing, then conceding.

    `head` has one row for a move to a foundation and one for a move to a column. `draw` is the
    logit of drawing, and that of conceding is 0.
    """
    moves = cards @ torch.cat([head[:2], head[1:2]]).T  # both moves to a column share one row
    return torch.cat([moves.flatten(1), draw, torch.zeros_like(draw)], 1)


def gather_messages(cards: Tensor, order: Tensor) -> Tensor:
    """Return each card's incoming messages: an eighth of the hidden units from each of 8 sources.

    The sources are the card itself, its twin (the same rank and colour), the two cards that it can
    lie on, the two that can lie on it, the next lower and higher cards of its suit, the next card
    in the talon (the stock and the waste), and the sum of the cards before it in the talon.
    """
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
    """Return for each card the sum of the two cards of its rank in the other colour."""
    pairs = cards.unflatten(1, (RANKS, 2, 2))
    return torch.flatten(pairs.sum(3, keepdim=True).flip(2).expand_as(pairs), 1, 3)


def _from_ranks_up(cards: Tensor, ranks: int) -> Tensor:
    """Return for each card the vector of the card so many ranks higher, or else zeros."""
    return pad(cards, (0, 0, -ranks * SUITS, ranks * SUITS))


def full_precision(cards: Tensor) -> torch.autocast:
    """Return a context that turns autocast off, for the output heads.

    In bfloat16, rounding would move a value's logit by a fifth of the trainer's softmax
    temperature.
    """
    return torch.autocast(cards.device.type, enabled=False)


class SmallNetwork(_CardNetwork):
    """The default network, with 64 units for each card. It is fast enough for a search on a CPU.

    Each layer applies one matrix to a card's messages, and another to the sum over all cards.

    Args:
        policy: Whether it also returns action logits.
        layers: The number of message-passing layers, from 1 to 8.
    """

    def __init__(self, policy: bool, layers: int) -> None:
        super().__init__(CompiledSmall.shapes(policy, layers), SMALL_SCALES)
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
    """A larger network for training on a GPU, made of residual blocks with two matrices each.

    Args:
        policy: Whether it also returns action logits.
        layers: The number of residual blocks, from 1 to 16.
        width: The number of units for each card, which is a multiple of 64.
    """

    def __init__(self, policy: bool, layers: int, width: int) -> None:
        super().__init__(CompiledWide.shapes(policy, layers, width), wide_scales(width))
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
