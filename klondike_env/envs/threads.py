"""Ordinary threads that share a batch. Numba's own pool would upset torch's, and break `fork`."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

from klondike_env.checks import check_integer

Result = TypeVar("Result")

MOST_THREADS = 1024


class Threads:
    """Runs a job on equal parts of `range(size)`. The caller's own thread takes one of them."""

    def __init__(self, count: int, size: int) -> None:
        self.count = min(check_integer("threads", count, 1, MOST_THREADS), size)
        edges = [size * part // self.count for part in range(self.count + 1)]
        self._parts = [slice(*pair) for pair in pairwise(edges)]
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def run(self, job: Callable[[slice], Result]) -> list[Result]:
        if self._pool is None or self._process != os.getpid():  # threads do not survive a fork
            self._pool, self._process = ThreadPoolExecutor(self.count - 1), os.getpid()
        others = [self._pool.submit(job, part) for part in self._parts[1:]]
        return [job(self._parts[0]), *(other.result() for other in others)]

    def close(self) -> None:
        self._pool = None  # its threads end once it is collected

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}
