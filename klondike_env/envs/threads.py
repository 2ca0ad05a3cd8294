"""Ordinary Python threads that share the work on a batch.

Numba's own thread pool is not used, because it would interfere with PyTorch's and break `fork`.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

Result = TypeVar("Result")

MOST_THREADS = 1024


class Threads:
    """Runs a job on equal parts of a batch, on `count` threads of which the caller's is one.

    By default there is one part for each thread. Give a fixed number of `parts` if floating-point
    sums must round in the same way whatever the number of threads.
    """

    def __init__(self, count: int = 1, parts: int | None = None) -> None:
        self._parts = parts or count
        self.count = min(count, self._parts)
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def map(self, job: Callable[[slice], Result], rows: int) -> list[Result]:
        """Call `job` with a slice for each part of `rows` rows, and return the results in order."""
        count = max(min(self._parts, rows), 1)
        parts = [slice(*pair) for pair in pairwise(rows * n // count for n in range(count + 1))]
        if self.count == 1:
            return list(map(job, parts))
        if self._pool is None or self._process != os.getpid():  # threads do not survive a fork
            self._pool, self._process = ThreadPoolExecutor(self.count - 1), os.getpid()
        own = max(count // self.count, 1)
        others = [self._pool.submit(job, part) for part in parts[own:]]
        return [*map(job, parts[:own]), *(other.result() for other in others)]

    def close(self) -> None:
        self._pool = None  # its threads end once it is collected

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}
