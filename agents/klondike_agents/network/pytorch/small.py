"""The small network: 64 units a card, and one matrix for each layer of message passing."""

from typing import Any

from torch import Tensor, nn

from klondike_agents.network.features import NETWORK_VERSION
from klondike_agents.network.messages import SUM_SCALE
from klondike_agents.network.pytorch.inputs import CardFeatures
from klondike_agents.network.pytorch.layers import (
    action_logits,
    embed_cards,
    embed_facts,
    gather_messages,
    pool_cards,
    random_parameter,
)
from klondike_agents.network.small import CompiledSmall
from klondike_agents.network.weights import TENSOR_ALIASES

_SCALES = {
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


class SmallNetwork(nn.Module):
    """All 52 cards share the weights. From version 2 on, each layer also sees their sum."""

    rank_embeddings: Tensor
    set_embeddings: Tensor
    fact_embeddings: Tensor
    message_weights: Tensor
    message_biases: Tensor
    summary_weights: Tensor
    pool: Tensor
    pool_fact_embeddings: Tensor
    value_head: Tensor
    policy_context: Tensor
    policy_head: Tensor

    def __init__(self, policy: bool, layers: int, version: int = NETWORK_VERSION) -> None:
        super().__init__()
        self.policy, self.version = policy, version
        for name, shape in CompiledSmall.shapes(policy, version, layers).items():
            self.register_parameter(name, random_parameter(shape, _SCALES[name]))
        self.register_load_state_dict_pre_hook(_rename_aliases)  # type: ignore[no-untyped-call]

    def forward(self, features: CardFeatures) -> Tensor | tuple[Tensor, Tensor]:
        embeddings = self.rank_embeddings, self.set_embeddings, self.fact_embeddings
        cards = embed_cards(features, *embeddings).relu()
        for layer, bias in enumerate(self.message_biases):
            if self.version > 1:
                bias = bias + cards.sum(1, keepdim=True) * SUM_SCALE @ self.summary_weights[layer]
            messages = gather_messages(cards, features.order)
            cards = (cards + messages @ self.message_weights[layer] + bias).relu()
        pooled = pool_cards(cards, features) @ self.pool.flatten(0, 1)
        context = (pooled + embed_facts(features, self.pool_fact_embeddings)).relu()
        values = context @ self.value_head[0]
        if not self.policy:
            return values
        cards = (cards + (context @ self.policy_context)[:, None]).relu()
        return values, action_logits(cards, self.policy_head, context @ self.policy_head[2:].T)


def _rename_aliases(_: nn.Module, state: dict[str, Tensor], prefix: str, *__: Any) -> None:
    for alias, name in TENSOR_ALIASES.items():
        if prefix + alias in state:
            state[prefix + name] = state.pop(prefix + alias)
