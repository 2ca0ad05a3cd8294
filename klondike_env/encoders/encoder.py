"""What the environments need to know of an observation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..compiler.records import Int8s, Records
from ..engine.actions import ACTIONS
from ..engine.state import State

_STATE = State.array(0).dtype


@dataclass(frozen=True)
class Encoder:
    """One way to show positions to an agent. Unseen cards must leave no trace in it.

    Attributes:
        space: Makes the space of one observation. No two encoders have equal spaces.
        write: `write(states, masks, out)` fills all of `out[row]` for each state. It is usually a
            kernel, and trusts its input.
        shape, dtype: Of one row of `out`. Text is `()` and `object`.
        remembers_stock: Whether it shows the stock cards that have been seen. A planning mask
            gives those away, so the planning game takes no observation that hides them.
    """

    space: Callable[[], spaces.Space[Any]]
    write: Callable[[Records, Int8s, NDArray[Any]], None]
    shape: tuple[int, ...]
    dtype: type
    remembers_stock: bool = True

    def empty(self, count: int) -> NDArray[Any]:
        """An array for `write` to fill."""
        return np.empty((count, *self.shape), self.dtype)

    def encode(self, states: Records, masks: NDArray[Any]) -> NDArray[Any]:
        """New observations of states that the engine made, each with its action mask."""
        if states.dtype != _STATE or states.ndim != 1 or masks.shape != (len(states), ACTIONS):
            raise ValueError(
                f"expected a row of `State`s and a mask of {ACTIONS} entries for each, "
                f"not {states.dtype.name} in shape {states.shape} and masks in shape {masks.shape}"
            )
        out = self.empty(len(states))
        self.write(np.ascontiguousarray(states), masks.astype(np.int8, order="C"), out)
        return out
