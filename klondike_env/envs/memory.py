"""Large arrays for callers to keep, without asking the system for fresh pages at every step."""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from klondike_env.compiler.vectors import aligned_bytes

_LARGE = 1 << 17  # bytes; a smaller array is quicker to make than to recycle


class Recycler:
    """Makes arrays of one kind. Memory is used again only once nothing refers to it any more.

    It begins a cache line, so that the encoders' wide stores straddle none.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        self._bytes = math.prod(shape) * self._dtype.itemsize
        self._recycles = self._bytes >= _LARGE and not self._dtype.hasobject
        self._loans: deque[tuple[memoryview, weakref.ref[Any]]] = deque(maxlen=3)

    def empty(self) -> NDArray[Any]:
        if not self._recycles:
            return np.empty(self._shape, self._dtype)
        memory = self._free_memory()
        loan = np.frombuffer(memory, self._dtype)  # the base of every view that is made of it
        self._loans.appendleft((memory, weakref.ref(loan)))
        return loan.reshape(self._shape)

    def _free_memory(self) -> memoryview:
        for index, (memory, loan) in enumerate(self._loans):
            if loan() is None:
                del self._loans[index]
                return memory
        return aligned_bytes(self._bytes).data

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self._shape, self._dtype)
