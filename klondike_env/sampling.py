"""Random actions for whole batches, which Gymnasium's spaces would sample one by one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klondike_env.engine.actions import ACTIONS, CONCEDE
from klondike_env.engine.jit import kernel
from klondike_env.engine.records import Bools, Int64s


def sample_actions(masks: ArrayLike, rng: np.random.Generator | int | None = None) -> Int64s:
    """One action for each mask, uniform among those that it allows.

    `masks` has 158 entries on its last axis, which the result lacks. An empty mask concedes.
    """
    allowed = np.asarray(masks)
    if allowed.shape[-1:] != (ACTIONS,):
        raise ValueError(f"masks must have {ACTIONS} entries each, not shape {allowed.shape}")
    bytewise = allowed.dtype.itemsize == 1 and allowed.flags.c_contiguous
    rows = (allowed if bytewise else np.ascontiguousarray(allowed != 0)).view(np.int8)
    rows = rows.reshape(-1, ACTIONS)
    actions = np.empty(len(rows), np.int64)
    _choose(rows, np.random.default_rng(rng).random(len(rows)), actions)
    return actions.reshape(allowed.shape[:-1])


@kernel
def _choose(masks: Bools, chances: NDArray[np.float64], out: Int64s) -> None:
    for row in range(len(masks)):
        mask = masks[row]
        count = 0
        for action in range(ACTIONS):
            count += mask[action] != 0
        skipped = int(chances[row] * count)
        out[row] = CONCEDE
        for action in range(ACTIONS):
            skipped -= mask[action] != 0
            if skipped < 0:
                out[row] = action
                break
