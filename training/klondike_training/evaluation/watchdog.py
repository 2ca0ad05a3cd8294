"""Timing agents, so that users' code cannot hang a run. The clocks stop while kernels compile."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any, TypeVar

from numba.core import event

from klondike_env.checks import InputError
from ..runs.daemon_threads import DaemonThreads, stop_if_abandoned

Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.05


def watch(work: Callable[[], Result], place: Callable[[], str], seconds: float) -> Result:
    """Do `work` on a thread of its own, and give up if `place()` stays the same for `seconds`.

    The thread is never killed. Once given up on, it ends at its next `stop_if_abandoned`, or else
    with the process.
    """
    helper = DaemonThreads(1)
    outcome = helper.submit(work)
    # Looks are counted, rather than time read, so that a suspended process has not stalled.
    last, looks = place(), 0
    try:
        while looks * _SECONDS_BETWEEN_LOOKS < seconds:
            if wait([outcome], _SECONDS_BETWEEN_LOOKS).done:
                return outcome.result()
            stop_if_abandoned()
            now = place()
            last, looks = now, looks + 1 if now == last and not _compiling_now else 0
        raise AgentError(f"{last}: no answer in {seconds:g} s; --move-seconds allows longer")
    finally:
        helper.shutdown()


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


class AgentError(InputError):
    """An agent raised, returned something other than a legal action, or did not answer."""
