"""Random actions for whole batches, which Gymnasium's spaces would sample one by one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..checks import InputError
from ..compiler.bits import count_bits, lowest_bit, unsigned_shift, without_lowest_bit
from ..compiler.jit import kernel
from ..compiler.records import Int8s, Int64s
from ..compiler.simd import WORD, equal_bits
from ..engine.actions import ACTIONS, CONCEDE


def sample_actions(masks: ArrayLike, rng: np.random.Generator | int | None = None) -> Int64s:
    """Sample one action for each mask, uniformly among the actions that it allows.

    Args:
        masks: One action mask or an array of them, with 158 entries on the last axis.
        rng: A NumPy generator or a seed.

    Returns:
        The actions, in the shape of `masks` without its last axis. An empty mask gives `CONCEDE`.

    Example:
        >>> from klondike_env import Game
        >>> mask = Game.deal(0).action_mask()
        >>> bool(mask[sample_actions(mask, 0)])
        True
    """
    allowed = np.asarray(masks)
    if allowed.shape[-1:] != (ACTIONS,):
        raise InputError(f"masks must have {ACTIONS} entries each, not shape {allowed.shape}")
    bytewise = allowed.dtype.itemsize == 1 and allowed.flags.c_contiguous
    rows = (allowed if bytewise else np.ascontiguousarray(allowed != 0)).view(np.int8)
    rows = rows.reshape(-1, ACTIONS)
    actions = np.empty(len(rows), np.int64)
    _choose(rows, np.random.default_rng(rng).random(len(rows)), actions)
    return actions.reshape(allowed.shape[:-1])


@kernel
def _choose(masks: Int8s, chances: NDArray[np.float64], out: Int64s) -> None:
    """Pick each mask's action by its random number, reading the mask as three words of bits."""
    for row in range(len(masks)):
        mask = masks[row]
        low, middle = ~equal_bits(mask, 0, 0), ~equal_bits(mask, WORD, 0)
        high = unsigned_shift(~equal_bits(mask, ACTIONS - WORD, 0), 3 * WORD - ACTIONS)
        in_low, in_middle = count_bits(low), count_bits(middle)
        place = int(chances[row] * (in_low + in_middle + count_bits(high)))
        if place < in_low:
            out[row] = _nth_bit(low, place)
        elif place < in_low + in_middle:
            out[row] = WORD + _nth_bit(middle, place - in_low)
        else:
            out[row] = 2 * WORD + _nth_bit(high, place - in_low - in_middle) if high else CONCEDE


@kernel
def _nth_bit(bits: int, place: int) -> int:
    for _ in range(place):
        bits = without_lowest_bit(bits)
    return lowest_bit(bits)
