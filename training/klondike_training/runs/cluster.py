"""A Dask cluster as a `concurrent.futures.Executor`.

Dask runs a task again when its worker dies or is cut off. With no worker left it would wait for
ever, so the executor then fails its tasks instead.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from klondike_env.checks import needs_extra
from .daemon_threads import DaemonThreads

with needs_extra("cluster"):
    from distributed import Client, KilledWorker
    from distributed.comm.core import CommClosedError

_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 15  # long enough for Dask to restart a worker that crashed
_SECONDS_BETWEEN_LOOKS = 0.5
_NO_WORKERS = "the Dask scheduler at {} has no workers left; start some, and continue with --resume"
_CLIENT_LOGS = ("distributed", "distributed.client", "tornado.application")


@contextmanager
def connect(address: str) -> Iterator[tuple[Executor, int]]:
    """Yield an executor for the scheduler at `address`, and the number of its workers' threads."""
    with _quiet_client_log(), _client(address) as client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            raise OSError(f"the Dask scheduler at {address} has no workers") from None
        try:
            with _ClusterExecutor(client, address) as executor:
                yield executor, sum(client.nthreads().values())
        except KilledWorker:
            raise OSError(f"one task keeps killing the workers of {address}") from None
        except (Exception, CancelledError) as error:
            if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
                raise OSError(
                    f"lost the Dask scheduler at {address}; continue with --resume"
                ) from None
            raise


class _ClusterExecutor(Executor):
    """An executor whose futures always end.

    Those of Dask's own executor never do if the scheduler dies while they fetch their result, or if
    the last worker has gone.
    """

    def __init__(self, client: Client, address: str) -> None:
        self._client, self._address = client, address
        self._pending: set[Future[Any]] = set()
        self._is_closed = threading.Event()
        # A fetch may never return once the client has closed. On Dask's one callback thread, it
        # would hang every later run in this process.
        self._fetcher = DaemonThreads(1)
        threading.Thread(target=self._watch_workers, name="klondike-cluster", daemon=True).start()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)

        def fetch(remote: Any) -> None:
            with suppress(InvalidStateError):  # it was cancelled, or failed for lack of workers
                try:
                    future.set_result(remote.result())
                except BaseException as error:
                    future.set_exception(error)

        remote = self._client.submit(fn, *args, pure=False, **kwargs)
        remote.add_done_callback(partial(self._fetcher.submit, fetch))
        return future

    def shutdown(self, wait: bool = False, *, cancel_futures: bool = False) -> None:
        self._is_closed.set()
        self._fetcher.shutdown()

    def _watch_workers(self) -> None:
        """Fail the pending tasks whenever the cluster has been without workers for too long."""
        seconds_without = 0.0
        while not self._is_closed.wait(_SECONDS_BETWEEN_LOOKS):
            try:
                has_workers = bool(self._client.nthreads())
            except (Exception, CancelledError):  # a lost scheduler fails the tasks by itself
                continue
            seconds_without = 0 if has_workers else seconds_without + _SECONDS_BETWEEN_LOOKS
            for future in (
                self._pending.copy() if seconds_without > _SECONDS_WITHOUT_WORKERS else ()
            ):
                with suppress(InvalidStateError):
                    future.set_exception(OSError(_NO_WORKERS.format(self._address)))


def _client(address: str) -> Client:
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError):
        raise OSError(
            f"no Dask scheduler answers at {address!r}; expected an address such as tcp://HOST:8786"
        ) from None


@contextmanager
def _quiet_client_log() -> Iterator[None]:
    """Silence the client, which logs tracebacks for failures that it also raises."""
    levels = {log: log.level for log in map(logging.getLogger, _CLIENT_LOGS)}
    for log in levels:
        log.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
