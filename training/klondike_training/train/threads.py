"""One batch over several threads, with a result that does not depend on their number."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from klondike_training.runs.workers import open_workers

Result = TypeVar("Result")


class Threads(NamedTuple):
    """A batch is cut into the same `shards` however many threads there are, so sums round alike."""

    executor: Executor | None = None
    shards: int = 1

    def map(self, work: Callable[[slice], Result], rows: int) -> list[Result]:
        size = max(-(-rows // self.shards), 1)
        parts = [slice(start, start + size) for start in range(0, max(rows, 1), size)]
        if self.executor is None:
            return list(map(work, parts))
        return [task.result() for task in [self.executor.submit(work, part) for part in parts]]


@contextmanager
def open_threads(jobs: int | None, shards: int) -> Iterator[Threads]:
    with open_workers(jobs) as workers:
        yield Threads(workers.executor if workers.slots > 1 else None, shards)
