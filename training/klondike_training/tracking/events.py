"""A run's scalars, as TensorBoard events."""

import threading
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter


def _quiet_writer(failure: threading.ExceptHookArgs) -> None:
    """The writer's thread would print a full disk's traceback. Its next call raises the error."""
    if not type(failure.thread).__module__.startswith("tensorboard."):
        _usual_hook(failure)


_usual_hook, threading.excepthook = threading.excepthook, _quiet_writer


class EventLog:
    """Scalars for TensorBoard, written without torch."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._writer = EventFileWriter(str(folder / "tensorboard"), flush_secs=5)
        self.restart(first_step)

    def restart(self, step: int) -> None:
        """TensorBoard then drops what was logged after `step`, as by a run that was cut short."""
        self._add(step + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._add(step, summary=Summary(value=values))

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        with closing(self._writer):
            self.flush()

    def _add(self, step: int, **content: object) -> None:
        self._writer.add_event(Event(wall_time=time.time(), step=step, **content))
