"""Large arrays for callers to keep, without asking the system for fresh pages at every step."""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np

from klondike_env.compiler.records import Floats

_LARGE = 1 << 19  # floats; below this the allocator keeps freed memory at hand by itself


class Recycler:
    """Makes arrays of one shape. Memory is used again only once nothing refers to it any more."""

    def __init__(self, *shape: int) -> None:
        self._shape, self._size = shape, math.prod(shape)
        self._spare: deque[Floats] = deque(maxlen=2)

    def empty(self) -> Floats:
        if self._size < _LARGE:
            return np.empty(self._shape, np.float32)
        memory = self._spare.pop() if self._spare else np.empty(self._size, np.float32)
        loan = np.frombuffer(memory.data, np.float32)  # the base of every view that is made of it
        weakref.finalize(loan, self._spare.append, memory)
        return loan.reshape(self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, self._shape
