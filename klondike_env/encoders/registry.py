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
    """The encoder of this name, if the game can have it."""
    check_choice("observation", observation, ENCODERS)
    if planning and not ENCODERS[observation].remembers_stock:
        raise InputError(
            f"observation={observation!r} hides the stock, which the mask of the planning game "
            "gives away: play a table id, such as 'Klondike-Draw3-v0'"
        )
    return text.encoder(planning, patience) if observation == "text" else ENCODERS[observation]


def sees_every_card(observation: object) -> bool:
    """Whether an agent that takes the observation of this name is no player."""
    return (
        isinstance(observation, str)
        and observation in ENCODERS
        and ENCODERS[observation].sees_every_card
    )
