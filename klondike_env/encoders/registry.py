"""The observations by name."""

from types import MappingProxyType

from ..checks import InputError, check_choice
from . import cards, features, pixels, text
from .encoder import Encoder

ENCODERS = MappingProxyType(
    {
        "features": features.ENCODER,
        "cards": cards.ENCODER,
        "visible": cards.VISIBLE,
        "pixels": pixels.ENCODER,
        "text": text.encoder(),
        "thoughtful": cards.THOUGHTFUL,
    }
)


def encoder_for(
    observation: str, *, planning: bool = False, patience: int | None = None
) -> Encoder:
    """Return the encoder with this name, or raise if the planning game cannot use it."""
    check_choice("observation", observation, ENCODERS)
    if planning and not ENCODERS[observation].remembers_stock:
        raise InputError(
            f"observation={observation!r} hides the stock, which the mask of the planning game "
            "gives away: play a table id, such as 'Klondike-Draw3-v0'"
        )
    return text.encoder(planning, patience) if observation == "text" else ENCODERS[observation]


def sees_every_card(observation: object) -> bool:
    """Return whether the observation with this name shows unseen cards, which no player may see."""
    return (
        isinstance(observation, str)
        and observation in ENCODERS
        and ENCODERS[observation].sees_every_card
    )
