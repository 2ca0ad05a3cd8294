"""A thread pool that can be abandoned, so that it delays neither Ctrl-C nor the process's exit."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")


_this_thread = threading.local()


def stop_if_abandoned() -> None:
    """Raise `CancelledError` if this thread's pool has shut down. Long tasks call this often."""
    abandoned = getattr(_this_thread, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError


class DaemonThreads(Executor):
    """A thread pool that does not hold up the end of the process.

    Python joins a `ThreadPoolExecutor` at exit, so Ctrl-C would wait for a long search or for
    the compiler.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._abandoned = threading.Event()
        self._latest: dict[threading.Thread, Future[Any]] = {}
        for _ in range(count):
            thread = threading.Thread(target=self._work, name="klondike-worker", daemon=True)
            self._latest[thread] = Future()
            thread.start()

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = Future()
        self._calls.put((future, lambda: fn(*args, **kwargs)))
        return future

    def shutdown(self, wait: bool = False, *, cancel_futures: bool = True) -> None:
        """Abandon the running tasks, and wait only for the idle threads to end.

        Those are waited for because a thread that frees a tensor while Python exits aborts it.
        """
        self._abandoned.set()
        for _ in range(self.count):
            self._calls.put(None)
        for thread, future in self._latest.items():
            if not future.running():
                thread.join()

    def _work(self) -> None:
        _this_thread.abandoned = self._abandoned
        for future, call in iter(self._calls.get, None):
            self._latest[threading.current_thread()] = future
            if future.set_running_or_notify_cancel():
                try:
                    stop_if_abandoned()
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
