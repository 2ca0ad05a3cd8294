"""The time that a training run has spent, not counting the time that it spent compiling."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..runs.clocks import compiling_cpu_seconds, compiling_seconds


class Clock:
    """Counts wall-clock and CPU seconds, and stands still while Numba compiles.

    Compiling depends on the state of a cache rather than on the method, so it would distort a
    comparison of learning curves over seconds.
    """

    def __init__(self, seconds: float = 0, cpu_seconds: float = 0) -> None:
        self._latest = np.array([seconds, cpu_seconds], float)
        self._origin = _now() - self._latest

    def read(self) -> tuple[float, float]:
        """Return the seconds and the CPU seconds so far. Neither ever falls."""
        self._latest = np.maximum(_now() - self._origin, self._latest)
        seconds, cpu_seconds = self._latest.tolist()
        return seconds, cpu_seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out the time of a block that runs another compiler, such as `torch.compile`."""
        before = self.read()
        try:
            yield
        finally:
            self._origin = _now() - before


def _now() -> np.ndarray:
    wall, cpu = time.perf_counter(), time.process_time()
    return np.array([wall - compiling_seconds(), cpu - compiling_cpu_seconds()])
