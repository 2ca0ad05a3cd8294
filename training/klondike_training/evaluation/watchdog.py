"""Running users' code so that it cannot hang a run."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from klondike_training.evaluation.clock import is_compiling
from klondike_training.evaluation.referee import AgentError
from klondike_training.runs.workers import stop_if_abandoned

Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.05


class _Dismissed(BaseException):
    """Ends a thread that nobody waits for. `except Exception` does not catch it."""


def watch(work: Callable[[], Result], place: Callable[[], str], seconds: float) -> Result:
    """Do `work` on a thread of its own, and give up if `place()` stays the same for `seconds`."""
    outcome: Future[Result] = Future()
    thread = threading.Thread(target=_run, args=(work, outcome), name="klondike-agent", daemon=True)
    thread.start()
    # Looks are counted, rather than time read, so that a suspended process has not stalled.
    last, looks = place(), 0
    try:
        while looks * _SECONDS_BETWEEN_LOOKS < seconds:
            thread.join(_SECONDS_BETWEEN_LOOKS)
            if outcome.done():
                return outcome.result()
            stop_if_abandoned()
            now = place()
            last, looks = now, looks + 1 if now == last and not is_compiling(thread) else 0
        raise AgentError(f"{last}: no answer in {seconds:g} s; --move-seconds allows longer")
    finally:
        if not outcome.done():
            _dismiss(thread)


def _run(work: Callable[[], Result], outcome: Future[Result]) -> None:
    with suppress(_Dismissed):
        try:
            outcome.set_result(work())
        except (Exception, KeyboardInterrupt) as error:
            outcome.set_exception(error)


def _dismiss(thread: threading.Thread) -> None:
    """Raise in `thread` as soon as it runs Python, so that an endless loop does not spin on."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_Dismissed)
    )
