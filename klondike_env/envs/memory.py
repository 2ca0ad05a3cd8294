"""Large arrays for callers to keep, without asking the system for fresh pages at every step."""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_LARGE = 1 << 21  # bytes; below this the allocator keeps freed memory at hand by itself


class Recycler:
    """Makes arrays of one kind. Memory is used again only once nothing refers to it any more."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape, self._dtype, self._size = shape, np.dtype(dtype), math.prod(shape)
        self._recycles = self._size * self._dtype.itemsize >= _LARGE and not self._dtype.hasobject
        self._spare: deque[NDArray[Any]] = deque(maxlen=2)

    def empty(self) -> NDArray[Any]:
        if not self._recycles:
            return np.empty(self._shape, self._dtype)
        memory = self._spare.pop() if self._spare else np.empty(self._size, self._dtype)
        loan = np.frombuffer(memory.data, self._dtype)  # the base of every view that is made of it
        weakref.finalize(loan, self._spare.append, memory)
        return loan.reshape(self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self._shape, self._dtype)
