"""The `dask_cluster` fixture: a real scheduler and two worker processes on 127.0.0.1."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from processes import wait_until

LOOPBACK_ONLY = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """Its processes work in `folder`, and log to `dask.log` there."""

    def __init__(self, folder):
        self.folder = folder
        self.address = None
        self.scheduler = None
        self.workers = []

    def start(self):
        """Start whatever is not running, and wait until both workers have joined."""
        from distributed import Client

        if self.scheduler is None:
            file = self.folder / "scheduler.json"
            self.scheduler = self._run("dask_scheduler", "--port", "0", "--scheduler-file", file)
            wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
        while len(self.workers) < 2:
            options = ["--nthreads", "1", "--no-nanny", "--local-directory", self.folder]
            self.workers.append(self._run("dask_worker", self.address, *options))
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)

    def kill_worker(self):
        worker = self.workers.pop()
        worker.kill()
        worker.wait()

    @contextmanager
    def killing_a_worker(self, when):
        """Kill a worker as soon as `when()` is true, which must be while the block runs."""

        def kill():
            wait_until(when)
            self.kill_worker()

        before = len(self.workers)
        threading.Thread(target=kill, daemon=True).start()
        yield
        assert len(self.workers) < before, "the work was over before a worker was killed"

    def stop(self):
        for process in filter(None, [*self.workers, self.scheduler]):
            process.kill()
            process.wait()

    def _run(self, module, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{module}", *arguments, *LOOPBACK_ONLY]
        with (self.folder / "dask.log").open("a") as log:
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    pytest.importorskip("distributed")
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.stop()


@pytest.fixture
def dask_cluster(shared_cluster):
    shared_cluster.start()
    return shared_cluster
