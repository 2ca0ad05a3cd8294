"""A Dask cluster as an executor. Dask itself runs a task again when its worker dies."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from klondike_env.extras import needs_extra

with needs_extra("cluster"):
    from distributed import Client, KilledWorker

_SECONDS_TO_CONNECT = 10


@contextmanager
def connect(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor for the scheduler at `address`, and the number of its workers' threads."""
    with _quiet_client_log(), _client(address) as client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            raise OSError(f"the Dask scheduler at {address} has no workers") from None
        try:
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except KilledWorker:
            raise OSError(f"one task keeps killing the workers of {address}") from None
        except (Exception, CancelledError) as error:
            if isinstance(error, CancelledError) or client.status != "running":
                raise OSError(f"lost the Dask scheduler at {address}; use --resume") from None
            raise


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
    log = logging.getLogger("distributed")
    level = log.level
    log.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        log.setLevel(level)
