"""A time limit on each move, so that a user's agent cannot hang a run."""

from collections.abc import Callable
from concurrent.futures import wait
from typing import TypeVar

from ..runs.clocks import is_compiling
from ..runs.daemon_threads import DaemonThreads, stop_if_abandoned
from .agent_errors import AgentError

Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.05


def watch(work: Callable[[], Result], place: Callable[[], str], seconds: float) -> Result:
    """Do `work` on a thread of its own, and give up if `place()` stays the same for `seconds`.

    The thread is never killed. Once given up on, it ends at its next `stop_if_abandoned`, or else
    with the process.
    """
    helper = DaemonThreads(1)
    outcome = helper.submit(work)
    # Counting checks, rather than reading a clock, keeps a suspended process from seeming stalled.
    last, looks = place(), 0
    try:
        while looks * _SECONDS_BETWEEN_LOOKS < seconds:
            if wait([outcome], _SECONDS_BETWEEN_LOOKS).done:
                return outcome.result()
            stop_if_abandoned()
            now = place()
            last, looks = now, looks + 1 if now == last and not is_compiling() else 0
        raise AgentError(f"{last}: no answer in {seconds:g} s; --move-seconds allows longer")
    finally:
        helper.shutdown()
