"""Large arrays that callers may keep, whose memory is used again once they let go of it.

A new array at every step would ask the operating system for fresh pages, which is slow.
"""

import math
import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..compiler.vectors import aligned_bytes

_LARGE = 1 << 17  # bytes; a smaller array is quicker to make than to recycle


def recycling_maker(shape: tuple[int, ...], dtype: DTypeLike) -> Callable[[], NDArray[Any]]:
    """Return a function that makes an uninitialised array of this shape and dtype at each call.

    Large arrays reuse the memory of earlier ones. Only one thread may call the function.
    """
    dtype = np.dtype(dtype)
    if math.prod(shape) * dtype.itemsize < _LARGE or dtype.hasobject:
        return partial(np.empty, shape, dtype)
    return _Recycler(shape, dtype).empty


class _Recycler:
    """Makes arrays of one kind. Memory is used again only once nothing refers to it any more.

    Each array starts on a cache line, so that the encoders' wide stores never straddle two.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._shape, self._dtype = shape, dtype
        self._bytes = math.prod(shape) * self._dtype.itemsize
        self._loans: deque[tuple[memoryview, weakref.ref[Any]]] = deque(maxlen=3)

    def empty(self) -> NDArray[Any]:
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
        return _Recycler, (self._shape, self._dtype)
