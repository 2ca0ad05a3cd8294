"""Positions for the eye. Cards that have not been seen stay hidden unless asked for."""

from typing import Any

import numpy as np

from klondike_env.piles import Piles
from klondike_env.rendering.layout import picture
from klondike_env.rendering.terminal import ansi

__all__ = ["ansi", "picture", "render"]


def render(piles: Piles, draw: int, mode: str | None) -> Any:
    """What an environment's `render` returns in this `render_mode`."""
    if mode == "rgb_array":
        return np.array(picture(piles, draw))
    if mode == "ansi":
        return ansi(piles, draw)
    if mode == "human":
        print(ansi(piles, draw), end="\n\n", flush=True)
    return None
