"""The one place where work is split: over threads, a Dask cluster, or any `Executor`."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

from klondike_env.checks import check_integer

Task = TypeVar("Task")
Result = TypeVar("Result")
_InParts: TypeAlias = Callable[[Task, Callable[[Result], None]], None]

_MOST_JOBS = 1024
_SECONDS_BETWEEN_WAKINGS = 0.2  # not every platform interrupts a wait for Ctrl-C
_this_thread = threading.local()


@dataclass(frozen=True)
class Workers:
    """An executor, and how many tasks it runs at once."""

    executor: Executor
    slots: int

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield `function(task)` for every task, in the order in which they finish.

        Tasks are taken from the iterable only as workers need them, so memory stays flat.
        On a cluster, a task may run twice if its worker dies, but gives one result.
        """
        with closing(self._rounds(function, tasks)) as rounds:
            for done in rounds:
                yield from (future.result() for future in done)

    def stream(
        self, function: _InParts[Task, Result], tasks: Iterable[Task]
    ) -> Generator[list[Result], None, None]:
        """As `map`, for a `function(task, send)` that sends its results in parts.

        Each list holds the parts that have come since the last. Threads deliver them while a task
        runs, and begin no task after a failure. A cluster delivers them when the task has ended.
        """
        sent: SimpleQueue[Result] = SimpleQueue()
        run = partial(_collect_parts, function)
        if isinstance(self.executor, _DaemonThreads):
            run = partial(_send_parts, function, sent.put, threading.Event())
        with closing(self._rounds(run, tasks)) as rounds:
            for done in rounds:
                yield [sent.get() for _ in range(sent.qsize())]
                yield from (future.result() for future in done)

    def _rounds(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Generator[list[Future[Result]], None, None]:
        """The tasks that have finished, several times a second."""
        waiting = iter(tasks)
        running: list[Future[Result]] = []
        try:
            while True:
                for task in islice(waiting, 2 * self.slots - len(running)):
                    running.append(self.executor.submit(function, task))
                if not running:
                    return
                ended, _ = wait(running, _SECONDS_BETWEEN_WAKINGS, FIRST_COMPLETED)
                done = [future for future in running if future in ended]
                running = [future for future in running if future not in ended]
                # Results come before the earliest failure, so that the caller can keep them.
                yield sorted(done, key=lambda future: future.exception() is not None)
        finally:
            for future in running:
                future.cancel()


def _collect_parts(function: _InParts[Task, Result], task: Task) -> list[Result]:
    parts: list[Result] = []
    function(task, parts.append)
    return parts


def _send_parts(
    function: _InParts[Task, Result],
    send: Callable[[Result], None],
    failed: threading.Event,
    task: Task,
) -> list[Result]:
    try:
        if not failed.is_set():
            function(task, send)
    except BaseException:
        failed.set()
        raise
    return []


@contextmanager
def open_workers(
    jobs: int | None = None, cluster: str | Executor | None = None
) -> Iterator[Workers]:
    """`jobs` threads (by default one for each core), or the workers of `cluster`.

    `cluster` is the address of a Dask scheduler, or an executor that stays the caller's and is
    taken to run `jobs` tasks at once. Leaving the block never waits for a running task.
    """
    jobs = count_jobs(jobs)
    if isinstance(cluster, str):
        from klondike_training.runs.cluster import connect

        with connect(cluster) as (executor, slots):
            yield Workers(executor, slots)
    elif cluster is not None:
        yield Workers(cluster, jobs)
    else:
        threads = _DaemonThreads(jobs)
        try:
            yield Workers(threads, threads.count)
        finally:
            threads.shutdown()


def count_jobs(jobs: int | None) -> int:
    """`jobs`, checked, or by default one for each core."""
    return count_cores() if jobs is None else check_integer("jobs", jobs, 1, _MOST_JOBS)


def count_cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def abandon_on(event: threading.Event) -> None:
    """Let `event` tell `stop_if_abandoned` that nobody waits for this thread any more."""
    _this_thread.abandoned = event


def stop_if_abandoned() -> None:
    """End a task on a thread if nobody waits for it any more. Long tasks call this often."""
    abandoned = getattr(_this_thread, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError


class _DaemonThreads(Executor):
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
        """Waits for the idle threads alone. One that frees a tensor as Python exits aborts it."""
        self._abandoned.set()
        for _ in range(self.count):
            self._calls.put(None)
        for thread, future in self._latest.items():
            if not future.running():
                thread.join()

    def _work(self) -> None:
        abandon_on(self._abandoned)
        for future, call in iter(self._calls.get, None):
            self._latest[threading.current_thread()] = future
            if future.set_running_or_notify_cancel():
                try:
                    stop_if_abandoned()
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
