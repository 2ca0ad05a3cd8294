"""A run's scalars and settings, written as TensorBoard events without PyTorch."""

import json
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer import event_file_writer
from tensorboard.summary.writer.record_writer import RecordWriter


class EventLog:
    """A new event file in the `tensorboard` folder of a run. Each event is written at once.

    Args:
        folder: The run's folder.
        first_step: The step from which the run begins or resumes.
        settings: What TensorBoard's hyperparameter view shows for the run.
    """

    def __init__(self, folder: Path, first_step: int, settings: Mapping[str, Any]) -> None:
        # `EventFileWriter` creates the file, because trackers such as Weights & Biases find logs by
        # watching that class. It would write on a thread, which prints a traceback when the disk is
        # full, so the events are appended here instead.
        logs, suffix = folder / "tensorboard", f".{uuid.uuid4().hex[:8]}"
        event_file_writer.EventFileWriter(str(logs), filename_suffix=suffix).close()
        (file,) = logs.glob(f"*{suffix}")
        self._records = RecordWriter(file.open("ab", buffering=0))
        shown = {str(name): _as_hyperparameter(value) for name, value in settings.items()}
        self._write(0, summary=hparams_pb(shown))
        self.restart(first_step)

    def restart(self, step: int) -> None:
        """Make TensorBoard drop what was logged after `step`, as by a run that was cut short."""
        self._write(step + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._write(step, summary=Summary(value=values))

    def close(self) -> None:
        self._records.close()

    def _write(self, step: int, **content: object) -> None:
        self._records.write(Event(wall_time=time.time(), step=step, **content).SerializeToString())


def _as_hyperparameter(value: Any) -> Any:
    """TensorBoard takes only booleans, numbers and text, so anything else is shown as JSON."""
    return value if isinstance(value, bool | int | float | str) else json.dumps(value)
