"""The spaces of one game, and the observation with its mask inside, as `mask_key` asks."""

from typing import Any, cast

import numpy as np
from gymnasium import spaces

from klondike_env.compiler.records import Int8s
from klondike_env.encoders.registry import ENCODERS
from klondike_env.engine.actions import ACTIONS
from klondike_env.envs.options import OBSERVATION_KEY, Options


def action_space(options: Options) -> spaces.Space[Any]:
    space = spaces.Discrete(ACTIONS)
    # A saved model keeps its space, and so can say which moves it learned.
    vars(space)["planning"] = bool(options.planning)
    return space


def observation_space(options: Options) -> spaces.Space[Any]:
    space = ENCODERS[options.observation].space()
    if options.mask_key is None:
        return space
    # Not MultiBinary, which is int8: torch takes only bools as a mask.
    mask = spaces.Box(0, 1, (ACTIONS,), cast(Any, np.bool_))
    return spaces.Dict({OBSERVATION_KEY: space, options.mask_key: mask})


def with_mask(options: Options, observation: Any, mask: Int8s) -> Any:
    """An element of `observation_space`, or a batch of them."""
    if options.mask_key is None:
        return observation
    return {OBSERVATION_KEY: observation, options.mask_key: mask != 0}
