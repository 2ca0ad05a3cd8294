"""The one place where work is split: over threads, a Dask cluster, or any `Executor`."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import TypeAlias, TypeVar

from klondike_env.checks import check_integer
from .daemon_threads import DaemonThreads

Task = TypeVar("Task")
Result = TypeVar("Result")
_InParts: TypeAlias = Callable[[Task, Callable[[Result], None]], None]

_MOST_JOBS = 1024
_SECONDS_BETWEEN_WAKINGS = 0.2  # not every platform interrupts a wait for Ctrl-C


@dataclass(frozen=True)
class Workers:
    """An executor, and how many tasks it runs at once."""

    executor: Executor
    slots: int

    @property
    def is_local(self) -> bool:
        return isinstance(self.executor, DaemonThreads)

    def stream(
        self, function: _InParts[Task, Result], tasks: Iterable[Task | None]
    ) -> Generator[list[Result], None, None]:
        """Run `function(task, send)` on each task, and yield lists of the results that it sends.

        Tasks are taken from `tasks` only as workers need them, so memory stays flat. A None in
        `tasks` means that no task is ready yet. Threads deliver results while a task runs, and
        begin no task after a failure. A cluster delivers them when the task has ended, and only
        once, even if the task had to run twice.
        """
        sent: SimpleQueue[Result] = SimpleQueue()
        run = partial(_collect_parts, function)
        if self.is_local:
            run = partial(_send_parts, function, sent.put, threading.Event())
        waiting = iter(tasks)
        running: list[Future[list[Result]]] = []
        try:
            while True:
                for task in islice(waiting, 2 * self.slots - len(running)):
                    if task is None:
                        break
                    running.append(self.executor.submit(run, task))
                if not running:
                    return
                ended, _ = wait(running, _SECONDS_BETWEEN_WAKINGS, FIRST_COMPLETED)
                done = [future for future in running if future in ended]
                running = [future for future in running if future not in ended]
                yield [sent.get() for _ in range(sent.qsize())]
                # Results come before the earliest failure, so that the caller can keep them.
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    yield future.result()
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
    """Yield `jobs` threads (by default one for each core), or the workers of `cluster`.

    `cluster` is the address of a Dask scheduler, or an executor. An executor is assumed to run
    `jobs` tasks at once, and is left open. Leaving the block never waits for a running task.
    """
    jobs = count_jobs(jobs)
    if isinstance(cluster, str):
        from .cluster import connect

        with connect(cluster) as (executor, slots):
            yield Workers(executor, slots)
    elif cluster is not None:
        yield Workers(cluster, jobs)
    else:
        threads = DaemonThreads(jobs)
        try:
            yield Workers(threads, threads.count)
        finally:
            threads.shutdown()


def count_jobs(jobs: int | None) -> int:
    """Check and return `jobs`. For None, return the number of cores."""
    return count_cores() if jobs is None else check_integer("jobs", jobs, 1, _MOST_JOBS)


def count_cores() -> int:
    """Return the number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
