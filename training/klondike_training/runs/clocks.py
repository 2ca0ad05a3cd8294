"""Clocks that stop while Numba compiles, so that a first run is timed like any later one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event


class _ThreadCompiling(threading.local):
    """What one thread has spent on compiling, or on waiting for another thread to do so."""

    depth = 0  # compiling a kernel compiles those that it calls
    began = 0.0  # the thread's CPU time when the outermost began
    cpu = 0.0
    wall = 0.0


class _Stopwatch:
    """Measures the wall-clock time during which at least one thread is busy with something."""

    def __init__(self) -> None:
        self.busy_threads = 0
        self._lock, self._read_at = threading.Lock(), time.perf_counter()
        self._elapsed = self._shared = 0.0

    def read(self, joining: int = 0) -> tuple[float, float]:
        """The time so far, and the same with each moment divided among the busy threads."""
        with self._lock:
            self._read_at, before = time.perf_counter(), self._read_at
            if self.busy_threads:
                self._elapsed += self._read_at - before
                self._shared += (self._read_at - before) / self.busy_threads
            self.busy_threads += joining
            return self._elapsed, self._shared


_this_thread = _ThreadCompiling()
_compiling, _sharing = _Stopwatch(), _Stopwatch()
_compilations: list[float] = []  # the CPU time of each


def is_compiling() -> bool:
    """Whether any thread of this process is compiling a kernel."""
    return _compiling.busy_threads > 0


def compiling_seconds() -> float:
    """The wall-clock time during which any thread of this process has been compiling."""
    return _compiling.read()[0]


def compiling_cpu_seconds() -> float:
    """The CPU time that the threads of this process have spent on compiling."""
    return sum(_compilations)


def thread_seconds() -> float:
    """This thread's CPU time, which other work on the machine does not add to."""
    return time.thread_time() - _this_thread.cpu


def wall_seconds() -> float:
    """Wall-clock time, as this thread has seen it."""
    return time.perf_counter() - _this_thread.wall


@contextmanager
def sharing_the_clock() -> Iterator[None]:
    """Count this thread among those that `shared_seconds` divides the time by."""
    _sharing.read(joining=1)
    try:
        yield
    finally:
        _sharing.read(joining=-1)


def shared_seconds() -> float:
    """This thread's share of the wall-clock time, inside `sharing_the_clock`.

    A thread's CPU time misses what it waits for: JAX's own threads, a GPU or a server. Plain
    wall-clock time would charge each of several Python threads for the others' turns.
    """
    return _sharing.read()[1] - _this_thread.wall


class _Listener(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        if _this_thread.depth == 0:
            _compiling.read(joining=1)
            _this_thread.began = time.thread_time()
            _this_thread.wall -= time.perf_counter()
        _this_thread.depth += 1

    def on_end(self, _: Any) -> None:
        if _this_thread.depth == 1:
            _compiling.read(joining=-1)
            _compilations.append(spent := time.thread_time() - _this_thread.began)
            _this_thread.cpu += spent
            _this_thread.wall += time.perf_counter()
        _this_thread.depth = max(0, _this_thread.depth - 1)


event.register("numba:compiler_lock", _Listener())
