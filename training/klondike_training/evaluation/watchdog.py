"""Running users' code so that it cannot hang a run."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from klondike_training.evaluation.clock import is_compiling
from klondike_training.evaluation.faults import AgentError
from klondike_training.runs.workers import abandon_on, stop_if_abandoned

Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.05


def watch(work: Callable[[], Result], place: Callable[[], str], seconds: float) -> Result:
    """Do `work` on a thread of its own, and give up if `place()` stays the same for `seconds`.

    The thread is never killed. Once given up on, it ends at its next `stop_if_abandoned`, or else
    with the process.
    """
    outcome: Future[Result] = Future()
    abandoned = threading.Event()
    thread = threading.Thread(
        target=_run, args=(work, outcome, abandoned), name="klondike-agent", daemon=True
    )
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
        abandoned.set()


def _run(work: Callable[[], Result], outcome: Future[Result], abandoned: threading.Event) -> None:
    abandon_on(abandoned)
    try:
        outcome.set_result(work())
    except (Exception, KeyboardInterrupt) as error:
        outcome.set_exception(error)
