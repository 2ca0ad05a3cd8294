"""The observations by name."""

from types import MappingProxyType

from ..checks import check_choice
from . import cards, features, pixels, text
from .encoder import Encoder

ENCODERS = MappingProxyType(
    {
        "features": features.ENCODER,
        "cards": cards.ENCODER,
        "visible": cards.VISIBLE,
        "pixels": pixels.ENCODER,
        "text": text.ENCODER,
    }
)


def encoder_for(observation: str, *, planning: bool = False) -> Encoder:
    """The encoder of this name, if the game can have it."""
    check_choice("observation", observation, ENCODERS)
    if planning and not ENCODERS[observation].remembers_stock:
        raise ValueError(
            f"observation={observation!r} hides the stock, which the mask of the planning game "
            "gives away: play a table id, such as 'Klondike-Draw3-v0'"
        )
    return ENCODERS[observation]
