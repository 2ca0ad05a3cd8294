"""`Encoder`, which is all that the environments need to know about one kind of observation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..checks import InputError
from ..compiler.records import Int8s, Records
from ..engine.actions import ACTIONS
from ..engine.cards import NO_CARD
from ..engine.state import DEALT_TO_STOCK, TALLEST_COLUMN, State

_STATE = State.array(0).dtype


@dataclass(frozen=True)
class Encoder:
    """One way to show positions to an agent.

    Attributes:
        space: Makes the space of one observation. No two encoders have equal spaces.
        write: `write(states, masks, out)` fills all of `out[row]` for each state. It is usually a
            kernel, and trusts its input.
        shape, dtype: Those of one row of `out`. For text they are `()` and `object`.
        remembers_stock: Whether it shows the stock cards that have been seen. A planning mask
            gives those away, so the planning game takes no observation that hides them.
        sees_every_card: Whether it shows unseen cards. If not, they must leave no trace in it.
    """

    space: Callable[[], spaces.Space[Any]]
    write: Callable[[Records, Int8s, NDArray[Any]], None]
    shape: tuple[int, ...]
    dtype: type
    remembers_stock: bool = True
    sees_every_card: bool = False

    def empty(self, count: int) -> NDArray[Any]:
        """Return an uninitialised array of `count` observations, for `write` to fill."""
        return np.empty((count, *self.shape), self.dtype)

    def encode(self, states: Records, masks: NDArray[Any]) -> NDArray[Any]:
        """Return new observations of some engine states, given the action mask of each."""
        if states.dtype != _STATE or states.ndim != 1 or masks.shape != (len(states), ACTIONS):
            raise InputError(
                f"expected a row of `State`s and a mask of {ACTIONS} entries for each, "
                f"not {states.dtype.name} in shape {states.shape} and masks in shape {masks.shape}"
            )
        if self.sees_every_card and _has_unknown_cards(states):
            raise InputError(
                "this observation shows every card, and the position has unknown ones: take it "
                "from an environment or from evaluate, or call resample_hidden first"
            )
        out = self.empty(len(states))
        self.write(np.ascontiguousarray(states), masks.astype(np.int8, order="C"), out)
        return out


def _has_unknown_cards(states: Records) -> bool:
    in_columns = states["columns"][np.arange(TALLEST_COLUMN) < states["heights"][..., None]]
    in_talon = states["talon"][np.arange(DEALT_TO_STOCK) < states["talon_size"][:, None]]
    return NO_CARD in in_columns or NO_CARD in in_talon
