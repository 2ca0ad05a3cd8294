"""The wide network: residual blocks of two matrices, in which each card also sees the whole."""

from torch import Tensor, nn
from torch.nn.functional import rms_norm

from klondike_agents.network.features import NETWORK_VERSION
from klondike_agents.network.pytorch.inputs import CardFeatures
from klondike_agents.network.pytorch.layers import (
    action_logits,
    embed_cards,
    embed_facts,
    gather_messages,
    pool_cards,
    random_parameter,
)
from klondike_agents.network.wide import EPSILON, CompiledWide


class WideNetwork(nn.Module):
    """`layers` blocks, of `width` units a card."""

    rank_embeddings: Tensor
    set_embeddings: Tensor
    fact_embeddings: Tensor
    message_weights: Tensor
    summary_weights: Tensor
    biases: Tensor
    output_weights: Tensor
    pool: Tensor
    pool_fact_embeddings: Tensor
    value_head: Tensor
    policy_head: Tensor
    draw_head: Tensor

    def __init__(self, policy: bool, layers: int, width: int) -> None:
        super().__init__()
        self.policy, unit = policy, width**-0.5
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
        for name, shape in CompiledWide.shapes(policy, NETWORK_VERSION, layers, width).items():
            self.register_parameter(name, random_parameter(shape, scales[name]))

    def forward(self, features: CardFeatures) -> Tensor | tuple[Tensor, Tensor]:
        embeddings = self.rank_embeddings, self.set_embeddings, self.fact_embeddings
        cards = embed_cards(features, *embeddings)
        for layer, bias in enumerate(self.biases):
            normalised = _normalise(cards)
            summary = pool_cards(normalised, features) @ self.summary_weights[layer] + bias
            hidden = gather_messages(normalised, features.order) @ self.message_weights[layer]
            cards = cards + (hidden + summary[:, None]).relu() @ self.output_weights[layer]
        cards = _normalise(cards)
        pooled = pool_cards(cards.relu(), features) @ self.pool
        context = (pooled + embed_facts(features, self.pool_fact_embeddings)).relu()
        values = context @ self.value_head[0]
        if not self.policy:
            return values
        return values, action_logits(cards, self.policy_head, context @ self.draw_head.T)


def _normalise(cards: Tensor) -> Tensor:
    return rms_norm(cards, [cards.shape[-1]], eps=EPSILON)
