"""A run's learning curve, as `progress.csv` and as TensorBoard events."""

import csv
import io
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from klondike_training.runs.folder import CURVE_FILE, write_atomically


def write_curve(folder: Path, rows: list[dict[str, float]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, {name: None for row in rows for name in row}, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(folder / CURVE_FILE, text.getvalue().encode())


class EventLog:
    """Appends TensorBoard events. The stock writers use a thread, which hides a full disk."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        self._path.parent.mkdir(exist_ok=True)
        self._append(Event(file_version="brain.Event:2"))
        # TensorBoard drops what an interrupted run logged from this step on.
        self._append(Event(step=first_step + 1, session_log=SessionLog(status=SessionLog.START)))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._append(Event(step=step, summary=Summary(value=values)))

    def _append(self, event: Event) -> None:
        event.wall_time = time.time()
        with self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
