import threading
import time
from itertools import count, islice

import pytest

from klondike_training.runs.daemon_threads import stop_if_abandoned
from klondike_training.runs.workers import open_workers


def results(workers, function, tasks):
    for parts in workers.stream(lambda task, send: send(function(task)), tasks):
        yield from parts


def test_every_task_gives_one_result():
    with open_workers(3) as workers:
        assert sorted(results(workers, abs, range(-50, 0))) == list(range(1, 51))


def test_jobs_run_at_once():
    with open_workers(3) as workers:
        together = threading.Barrier(3)
        assert sorted(results(workers, together.wait, [30] * 3)) == [0, 1, 2]


def test_tasks_are_taken_only_as_they_are_needed():
    tasks = count()
    with open_workers(2) as workers:
        assert len(list(islice(results(workers, abs, tasks), 10))) == 10
    assert next(tasks) <= 10 + 2 * 2


def test_a_failure_ends_the_other_tasks():
    started, ended = threading.Event(), threading.Event()

    def task(fails):
        if fails:
            started.wait(30)
            raise KeyError
        try:
            while True:
                started.set()
                stop_if_abandoned()
                time.sleep(0.001)
        finally:
            ended.set()

    with pytest.raises(KeyError), open_workers(2) as workers:
        list(results(workers, task, [False, True]))
    assert ended.wait(30)


def test_idle_threads_have_let_go_of_their_tasks_when_the_block_ends():
    freed = []

    class SlowToFree:
        def __del__(self):
            time.sleep(0.05)
            freed.append(True)

    with open_workers(2) as workers:
        assert list(results(workers, bool, (SlowToFree() for _ in range(1)))) == [True]
    assert freed
