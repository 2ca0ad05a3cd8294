"""Clocks for timing games. They stop while this thread compiles kernels or loads them."""

import threading
import time
from typing import Any

from numba.core import event


class _Compiling(threading.local):
    """What one thread has spent on compiling."""

    depth = 0
    cpu = 0.0
    wall = 0.0


_compiling = _Compiling()
_compiling_now: set[threading.Thread] = set()


def cpu_seconds() -> float:
    """This thread's CPU time, which other work on the machine does not add to."""
    return time.thread_time() - _compiling.cpu


def wall_seconds() -> float:
    return time.perf_counter() - _compiling.wall


def is_compiling(thread: threading.Thread) -> bool:
    return thread in _compiling_now


class _Listener(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        if _compiling.depth == 0:
            _compiling_now.add(threading.current_thread())
            _compiling.cpu -= time.thread_time()
            _compiling.wall -= time.perf_counter()
        _compiling.depth += 1

    def on_end(self, _: Any) -> None:
        if _compiling.depth == 1:
            _compiling_now.discard(threading.current_thread())
            _compiling.cpu += time.thread_time()
            _compiling.wall += time.perf_counter()
        _compiling.depth = max(0, _compiling.depth - 1)


event.register("numba:compiler_lock", _Listener())
