"""The latest values of one network, so that a position which is met again costs nothing.

`lookahead` often meets one again: two lines that turn the same card soon lead to the same places.
"""

from typing import Annotated

from klondike_agents.network.features import CARD_SETS, Features
from klondike_agents.network.small import Activations, Parameters, evaluate
from klondike_env.compiler.bits import widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int64s, Record
from klondike_env.engine.cards import CARDS
from klondike_env.engine.shuffle import scramble

_SLOTS = 1 << 14


class Memo(Record):
    """For one thread, and weights that do not change."""

    keys: Annotated[Int64s, _SLOTS]
    values: Annotated[Floats, _SLOTS]


@kernel
def recall_or_evaluate(
    memo: Memo, weights: Parameters, work: Activations, features: Features
) -> float:
    key = _key_of(features)
    slot = key & _SLOTS - 1
    if memo.keys[slot] != key:
        memo.keys[slot], memo.values[slot] = key, evaluate(weights, work, features)
    return float(memo.values[slot])


@kernel
def _key_of(features: Features) -> int:
    """A Zobrist hash. Each set and each talon card has its number in the bits above the cards."""
    key = scramble(scramble(features.facts))
    for index in range(CARD_SETS):
        key ^= scramble(index << CARDS | features.card_sets[index])
    for index in range(features.ordered):
        key ^= scramble((CARD_SETS + index) << CARDS | widen(features.order[index]))
    return key
