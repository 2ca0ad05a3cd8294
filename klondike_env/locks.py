"""A lock for state that kernels change. They run without the GIL, so two at once corrupt it."""

import threading
from typing import Any


class Lock(type(threading.RLock())):  # type: ignore[misc]
    """Reentrant. A copy, or a pickle, is a new lock that nobody holds."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()
