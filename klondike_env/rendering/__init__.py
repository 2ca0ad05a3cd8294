"""Positions drawn for people. Cards that have not been seen stay hidden unless asked for."""

import sys
from typing import Any

import numpy as np

from ..piles import Piles
from .layout import picture
from .terminal import ansi

__all__ = ["ansi", "picture", "render"]


def render(piles: Piles, draw: int, mode: str | None) -> Any:
    """Return what an environment's `render` returns in this mode. `"human"` prints instead."""
    if mode == "rgb_array":
        return np.array(picture(piles, draw))
    if mode == "ansi":
        return ansi(piles, draw)
    if mode == "human":
        encoding = sys.stdout.encoding or "utf-8"  # a pipe on Windows has no suit symbols
        text = ansi(piles, draw).encode(encoding, "replace").decode(encoding)
        print(text, end="\n\n", flush=True)
    return None
