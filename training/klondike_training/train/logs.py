"""A run's learning curve, as `progress.csv` and as TensorBoard events."""

import csv
import io
import threading
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from klondike_training.runs.folder import CURVE_FILE, write_atomically


def write_curve(folder: Path, rows: list[dict[str, float]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, {name: None for row in rows for name in row}, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(folder / CURVE_FILE, text.getvalue().encode())


def _quiet_writer(failure: threading.ExceptHookArgs) -> None:
    """The writer's thread would print a full disk's traceback. Its next call raises the error."""
    if not type(failure.thread).__module__.startswith("tensorboard."):
        _usual_hook(failure)


_usual_hook, threading.excepthook = threading.excepthook, _quiet_writer


class EventLog:
    """Scalars for TensorBoard, written without torch."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._writer = EventFileWriter(str(folder / "tensorboard"), flush_secs=5)
        # TensorBoard drops what an interrupted run logged from this step on.
        self._add(first_step + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._add(step, summary=Summary(value=values))

    def close(self) -> None:
        with closing(self._writer):
            self._writer.flush()

    def _add(self, step: int, **content: object) -> None:
        self._writer.add_event(Event(wall_time=time.time(), step=step, **content))
