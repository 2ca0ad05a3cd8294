"""The card features as arrays, for a network in any framework."""

from typing import Generic, NamedTuple, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from klondike_env import CARDS, Floats, Int64s
from klondike_env.checks import InputError, check_choice
from klondike_env.compiler.records import Records
from klondike_env.engine.state import DEALT_TO_STOCK
from .features import FACTS, Kind, features_of

_Array = TypeVar("_Array")


class CardFeatures(NamedTuple, Generic[_Array]):
    """What a network is told about a batch of positions, as floats that are 0 or 1.

    A card's index is `4 * rank + suit`. Nothing here depends on where an unseen card lies. The JAX
    functions are for one position, so their arrays have no batch axis.

    Attributes:
        cards: `[batch, 52, 56]`: for each card, which of 56 sets it is in, such as the cards that
            can move now. Set 0 holds the unseen cards.
        facts: `[batch, 60]`: facts about the whole position, such as how many columns are empty.
        order: `[batch, 24, 52]`: the card at each place of the talon, which is the waste and the
            stock in drawing order. It is all zeros in draw-1 with unlimited passes, where the order
            does not matter.
    """

    cards: _Array
    facts: _Array
    order: _Array


def card_features(observations: ArrayLike, kind: Kind = "policy") -> CardFeatures[Floats]:
    """Return the input of the package's own networks, for a batch of positions.

    Args:
        observations: `"features"` observations, or afterstates from `klondike_env.afterstates`,
            in shape (n, 848).
        kind: `"policy"` or `"value"`: the kind of network that the features are for. With
            unlimited passes, only a policy is told which cards are in the waste and whether the
            stock is empty or has unseen cards. With limited passes the two kinds are equal.

    Returns:
        Three float32 arrays with a row for each observation.

    Example:
        >>> from klondike_env import Game
        >>> card_features([Game.deal(0).observation()], kind="value").cards.shape
        (1, 52, 56)
    """
    check_choice("kind", kind, get_args(Kind))
    given = np.asarray(observations)
    if given.ndim != 2:
        raise InputError(f'expected a batch of "features" observations, not shape {given.shape}')
    return unpack_features(features_of(given, kind))


def unpack_features(features: Records) -> CardFeatures[Floats]:
    """Return an array of `Features`, whose sets are bits, as arrays of zeros and ones."""
    is_filled = np.arange(DEALT_TO_STOCK) < features["ordered"][:, None]
    arrays = (
        _bits(features["card_sets"], CARDS).swapaxes(1, 2),
        _bits(features["facts"], FACTS),
        (features["order"][..., None] == np.arange(CARDS)) & is_filled[..., None],
    )
    return CardFeatures(*(array.astype(np.float32, order="C") for array in arrays))


def _bits(words: Int64s, count: int) -> np.ndarray:
    octets = words[..., None].astype("<i8").view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little")
