"""A Dask cluster as an executor. Dask itself runs a task again when its worker dies."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from typing import Any

from klondike_env.checks import needs_extra

with needs_extra("cluster"):
    from distributed import Client, KilledWorker
    from distributed.comm.core import CommClosedError

_SECONDS_TO_CONNECT = 10
_CLIENT_LOGS = ("distributed", "distributed.client", "tornado.application")


@contextmanager
def connect(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor for the scheduler at `address`, and the number of its workers' threads."""
    with _quiet_client_log(), _client(address) as client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            raise OSError(f"the Dask scheduler at {address} has no workers") from None
        try:
            yield _ClusterExecutor(client), sum(client.nthreads().values())
        except KilledWorker:
            raise OSError(f"one task keeps killing the workers of {address}") from None
        except (Exception, CancelledError) as error:
            if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
                raise OSError(f"lost the Dask scheduler at {address}; use --resume") from None
            raise


class _ClusterExecutor(Executor):
    """The futures of Dask's own executor never end if the scheduler dies while they fetch."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def fetch(remote: Any) -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(remote.result())
                except BaseException as error:
                    future.set_exception(error)

        self._client.submit(fn, *args, pure=False, **kwargs).add_done_callback(fetch)
        return future


def _client(address: str) -> Client:
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError):
        raise OSError(
            f"no Dask scheduler answers at {address!r}; expected an address such as tcp://HOST:8786"
        ) from None


@contextmanager
def _quiet_client_log() -> Iterator[None]:
    """The client logs tracebacks for failures that reach the caller as errors anyway."""
    levels = {log: log.level for log in map(logging.getLogger, _CLIENT_LOGS)}
    for log in levels:
        log.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
