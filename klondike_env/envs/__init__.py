"""The Gymnasium environments. Importing this package registers their four ids."""

from types import MappingProxyType

import gymnasium

from ..rules import Rules
from .options import STEP_LIMIT
from .single import KlondikeEnv as KlondikeEnv
from .vector import KlondikeVectorEnv as KlondikeVectorEnv


def env_id(draw: int, *, planning: bool = False) -> str:
    """Return one of the four Gymnasium ids.

    Args:
        draw: How many cards a draw turns, 1 or 3.
        planning: Whether a step is a planning move, which includes the draws that its card needs,
            rather than a table move.

    Example:
        >>> env_id(1, planning=True)
        'KlondikePlanning-Draw1-v0'
    """
    return f"Klondike{'Planning' if planning else ''}-Draw{Rules(draw).draw}-v0"


ID_KEYWORDS = MappingProxyType(
    {
        env_id(draw, planning=planning): {"draw": draw, "planning": planning}
        for planning in (False, True)
        for draw in (1, 3)
    }
)
ENV_IDS = tuple(ID_KEYWORDS)
"""The four Gymnasium ids: the table ids for draw-1 and draw-3, and then the planning ids."""

for _id, _keywords in ID_KEYWORDS.items():
    gymnasium.register(
        _id,
        entry_point="klondike_env.envs:KlondikeEnv",
        vector_entry_point="klondike_env.envs:KlondikeVectorEnv",
        max_episode_steps=STEP_LIMIT,
        kwargs=dict(_keywords),
    )
