"""The card network in PyTorch. `klondike_agents.network.small` describes it, and runs it fast."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from klondike_agents.network.features import CARD_SETS, FACTS, UNSEEN
from klondike_agents.network.small import SOURCES, SUM_SCALE, TALON_SCALE, build_network, forward
from klondike_agents.network.weights import TENSOR_ALIASES, Weights
from klondike_env.compiler.records import Floats, Records
from klondike_env.compiler.vectors import WIDTH, aligned
from klondike_env.engine.actions import ACTIONS
from klondike_env.engine.cards import CARDS, RANKS, SUITS
from klondike_env.engine.state import DEALT_TO_STOCK
from klondike_training.runs.folder import StrPath
from klondike_training.train import gradients

MATRICES = ("message_weights", "pool", "policy_context")


class CardNetwork(nn.Module):
    """Maps an array of `Features` to values `[batch]` and logits `[batch, actions]`.

    Without `policy`, the logits have no columns.
    """

    def __init__(self, layers: int, policy: bool = False) -> None:
        super().__init__()
        self.rank_embeddings = _rows(RANKS, scale=0.2)
        self.set_embeddings = _rows(CARD_SETS, scale=0.25)
        self.fact_embeddings = _rows(FACTS, scale=0.05)
        self.message_weights = _rows(layers, WIDTH, scale=0.06)
        self.message_biases = _rows(layers, scale=0)
        self.pool = _rows(2, WIDTH, scale=0.04)
        self.pool_fact_embeddings = _rows(FACTS, scale=0.05)
        self.value_head = _rows(1, scale=0.02)
        self.actions = ACTIONS if policy else 0
        if policy:
            self.policy_context = _rows(WIDTH, scale=0.05)
            self.policy_head = _rows(3, scale=0.01)
        self.register_load_state_dict_pre_hook(_rename_aliases)  # type: ignore[no-untyped-call]

    def start_from(self, path: StrPath) -> None:
        """Take over from a weights file what this network has too: a value has no policy."""
        start = Weights.read(Path(path))
        if start.layers != len(self.message_weights):
            raise ValueError(
                f"{path} has layers={start.layers}, not {len(self.message_weights)}; "
                f"add --set layers={start.layers}"
            )
        tensors = {name: torch.tensor(rows) for name, rows in start.arrays.items()}
        self.load_state_dict(tensors, strict=False)

    def weights(self) -> dict[str, Floats]:
        return {name: rows.detach().cpu().numpy().copy() for name, rows in self.named_parameters()}

    def forward(self, features: Records) -> tuple[Tensor, Tensor]:
        if self.value_head.device.type != "cpu":
            return self.forward_in_torch(features)
        values, logits = _Compiled.apply(self, features, *self.parameters())  # type: ignore[no-untyped-call]
        return values, logits

    def forward_in_torch(self, features: Records) -> tuple[Tensor, Tensor]:
        """The network's definition, which runs on any device."""
        sets, facts, order = _unpack(features, self.value_head.device)
        cards = sets @ self.set_embeddings + self.rank_embeddings.repeat_interleave(SUITS, 0)
        cards = (cards + (facts @ self.fact_embeddings)[:, None]).relu()  # [batch, cards, units]
        for matrix, bias in zip(self.message_weights, self.message_biases, strict=True):
            cards = (cards + _gather_messages(cards, order) @ matrix + bias).relu()
        unseen = sets[..., UNSEEN, None]
        unseen_mean = (cards * unseen).sum(1) / unseen.sum(1).clamp(min=1)
        sums = torch.cat([cards.sum(1) * SUM_SCALE, unseen_mean], 1)
        context = (sums @ self.pool.flatten(0, 1) + facts @ self.pool_fact_embeddings).relu()
        logits = self._logits(cards, context) if self.actions else context[:, :0]
        return context @ self.value_head[0], logits

    def _logits(self, cards: Tensor, context: Tensor) -> Tensor:
        policy_hidden = (cards + (context @ self.policy_context)[:, None]).relu()
        moves = policy_hidden @ self.policy_head[[0, 1, 1]].T  # the two hosts are twins, so alike
        draw = context @ self.policy_head[2:].T
        return torch.cat([moves.flatten(1), draw, torch.zeros_like(draw)], 1)


def _rename_aliases(_: nn.Module, state: dict[str, Tensor], prefix: str, *__: Any) -> None:
    for alias, name in TENSOR_ALIASES.items():
        if prefix + alias in state:
            state[prefix + name] = state.pop(prefix + alias)


def _rows(*shape: int, scale: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(*shape, WIDTH) * scale)


def _unpack(features: Records, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Sets `[batch, cards, sets]`, facts `[batch, facts]`, and order `[batch, talon, cards]`."""

    def field(name: str) -> Tensor:
        return torch.tensor(np.ascontiguousarray(features[name]), device=device)

    count = torch.arange(CARDS, device=device)
    sets = field("card_sets")[:, None] >> count[:, None] & 1
    facts = field("facts")[:, None] >> count[:FACTS] & 1
    is_filled = count[:DEALT_TO_STOCK] < field("ordered")[:, None]
    order = (field("order")[..., None] == count) & is_filled[..., None]
    return sets.float(), facts.float(), order.float()


def _gather_messages(cards: Tensor, order: Tensor) -> Tensor:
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


class _Compiled(torch.autograd.Function):
    """`CardNetwork.forward_in_torch` by way of kernels, for the CPU."""

    @staticmethod
    def forward(ctx: Any, model: CardNetwork, features: Records, *_: Tensor) -> Any:
        ctx.weights, ctx.features = model.weights(), np.ascontiguousarray(features)
        ctx.network = build_network(ctx.weights)
        values = np.empty(len(features), np.float32)
        logits = np.empty((len(features), model.actions), np.float32)
        forward(ctx.network, ctx.features, values, logits)
        return torch.from_numpy(values), torch.from_numpy(logits)

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        transposed = {name: rows.mT for name, rows in ctx.weights.items() if name in MATRICES}
        d_network = build_network({})
        trio = ctx.network, build_network(transposed), d_network
        d_values, d_logits = (d.contiguous().numpy() for d in d_outputs)
        gradients.backward(trio, aligned(gradients.Tape), ctx.features, d_values, d_logits)
        d_weights = [d_network[name][0, : len(rows)] for name, rows in ctx.weights.items()]
        return None, None, *map(torch.from_numpy, d_weights)
