"""The card features as tensors."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from klondike_agents.network.features import CARD_SETS, FACTS, Features
from klondike_env.compiler.records import Records
from klondike_env.engine.cards import CARDS
from klondike_env.engine.state import DEALT_TO_STOCK

WORDS = Features.array(1).itemsize // 8  # of 64 bits, in one position's packed features


class CardFeatures(NamedTuple):
    """What a network is told about a batch of positions, as floats that are 0 or 1.

    A card's index is `4 * rank + suit`. Nothing here depends on where an unseen card lies.

    Attributes:
        cards: `[batch, 52, 56]`: the sets that each card is in. The first is of the unseen cards.
        facts: `[batch, 60]`: facts of the whole position.
        order: `[batch, 24, 52]`: the card at each place of the talon, where its order matters.
    """

    cards: Tensor
    facts: Tensor
    order: Tensor


def pack(features: Records) -> Tensor:
    """An array of `Features` as integers `[batch, WORDS]`, which is how they reach a device."""
    return torch.from_numpy(np.ascontiguousarray(features).view(np.int64).reshape(-1, WORDS))


def as_features(packed: Tensor) -> Records:
    """The way back from `pack`."""
    return packed.contiguous().numpy().view(Features.array(0).dtype)[:, 0]


def unpack(packed: Tensor) -> CardFeatures:
    sets, facts, ordered, order = packed.split([CARD_SETS, 1, 1, DEALT_TO_STOCK // 8], 1)
    count = torch.arange(64, device=packed.device)
    talon = (order[..., None] >> 8 * count[:8] & 0xFF).flatten(1)
    is_filled = count[:DEALT_TO_STOCK] < ordered
    return CardFeatures(
        (sets[:, None] >> count[:CARDS, None] & 1).float(),
        (facts >> count[:FACTS] & 1).float(),
        ((talon[..., None] == count[:CARDS]) & is_filled[..., None]).float(),
    )
