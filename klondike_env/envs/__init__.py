"""The environments, and their four ids, which importing this registers with Gymnasium."""

from types import MappingProxyType

import gymnasium

from ..rules import Rules
from .options import STEP_LIMIT
from .single import KlondikeEnv as KlondikeEnv
from .vector import KlondikeVectorEnv as KlondikeVectorEnv


def env_id(draw: int, *, planning: bool = False) -> str:
    """The id of the table game, or the planning game, with this draw."""
    return f"Klondike{'Planning' if planning else ''}-Draw{Rules(draw).draw}-v0"


ID_KEYWORDS = MappingProxyType(
    {
        env_id(draw, planning=planning): {"draw": draw, "planning": planning}
        for planning in (False, True)
        for draw in (1, 3)
    }
)
ENV_IDS = tuple(ID_KEYWORDS)

for _id, _keywords in ID_KEYWORDS.items():
    gymnasium.register(
        _id,
        entry_point="klondike_env.envs:KlondikeEnv",
        vector_entry_point="klondike_env.envs:KlondikeVectorEnv",
        max_episode_steps=STEP_LIMIT,
        kwargs=dict(_keywords),
    )
