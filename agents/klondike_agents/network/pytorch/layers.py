"""What the card networks share. Hidden units are `[batch, cards, units]`."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from klondike_agents.network.features import UNSEEN
from klondike_agents.network.messages import SOURCES, SUM_SCALE, TALON_SCALE
from klondike_agents.network.pytorch.inputs import CardFeatures
from klondike_env.engine.cards import RANKS, SUITS


def random_parameter(shape: tuple[int, ...], scale: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * scale)


def embed_cards(features: CardFeatures, ranks: Tensor, sets: Tensor, facts: Tensor) -> Tensor:
    """For each card, the sum of the embeddings of its rank, its sets and the position's facts."""
    own = features.cards[..., : len(sets)] @ sets + ranks.repeat_interleave(SUITS, 0)
    return own + embed_facts(features, facts)[:, None]


def embed_facts(features: CardFeatures, facts: Tensor) -> Tensor:
    return features.facts[:, : len(facts)] @ facts


def pool_cards(cards: Tensor, features: CardFeatures) -> Tensor:
    """The scaled sum over all cards, beside the mean over the unseen ones."""
    unseen = features.cards[..., UNSEEN, None]
    unseen_mean = (cards * unseen).sum(1) / unseen.sum(1).clamp(min=1)
    return torch.cat([cards.sum(1) * SUM_SCALE, unseen_mean], 1)


def action_logits(cards: Tensor, head: Tensor, draw: Tensor) -> Tensor:
    """`head` has rows for going up and to a column, and `draw` is a logit. Conceding gets 0."""
    moves = cards @ head[[0, 1, 1]].T  # the two hosts are twins, so alike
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
