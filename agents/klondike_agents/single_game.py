"""The game that an agent's `reset` begins and its `act` plays, and who may play it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class SingleGame:
    """Refuses threads that play at once, and threads that take turns at games of their own.

    One game may pass from thread to thread, as in a server's pool.
    """

    def __init__(self) -> None:
        self.policy: Any = None
        self._lock, self._begun_here = threading.RLock(), threading.local()
        self._is_passed_around = False

    def begin(self, policy: Any) -> None:
        self.policy = self._begun_here.policy = policy

    @contextmanager
    def turn(self, agent_name: str) -> Iterator[None]:
        if self._was_replaced() or not self._lock.acquire(blocking=False):
            raise RuntimeError(
                f"another thread is using {agent_name}, which plays one game at a time: "
                "give each thread a copy.deepcopy of it, or load it in each"
            )
        try:
            yield
        finally:
            self._lock.release()

    def _was_replaced(self) -> bool:
        """Whether this thread began a game, and another thread has begun one since."""
        own = getattr(self._begun_here, "policy", None)
        self._is_passed_around |= own is None and self.policy is not None
        return own not in (None, self.policy) and not self._is_passed_around
