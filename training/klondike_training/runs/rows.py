"""Results as JSON lines, one row a line.

Rows are only ever appended, so an interruption can leave at most the last line *torn*, which means
written in part.
"""

import json
import os
import time
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeAlias

from klondike_env.checks import InputError
from .folder import HeldFolder, StrPath, open_run
from .progress import progress_bar

Row: TypeAlias = dict[str, Any]

_LONGEST_ROW = 1 << 24
_SECONDS_BETWEEN_SYNCS = 1.0


def read_rows(path: Path, required: Collection[str] = ()) -> Iterator[tuple[int, Row]]:
    """Stream a file's rows with their line numbers. Each must have the `required` keys.

    A last line with no newline is torn, or is still being written, and is left out, as blank
    lines are. A file that does not exist has no rows.
    """
    if not path.exists():
        return
    keys = set(required)
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_ROW), b""), start=1):
            if _is_torn(line):
                return
            if line.isspace():
                continue
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise InputError(f"{path}, line {number}: not a row of results")
            if not keys <= row.keys():
                raise InputError(f"{path}, line {number}: no {min(keys - row.keys())!r} in the row")
            yield number, row


class RowWriter:
    """Appends rows to a file, after dropping its last line if that is torn.

    Rows go to the operating system at once, so they outlive `kill -9`, and are synced to the
    disk every second.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b", buffering=0)
        self._synced = time.monotonic()
        _drop_torn_line(self._file)

    def append(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Write rows. If that fails, as on a full disk, the file keeps only whole rows."""
        data = memoryview("".join(json.dumps(row) + "\n" for row in rows).encode())
        try:
            while data:
                data = data[self._file.write(data) :]
            if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
                self._sync()
        except OSError as error:
            with suppress(OSError):
                _drop_torn_line(self._file)
            reason = f"{error.strerror}; finished rows are kept, and --resume continues"
            raise OSError(error.errno, reason, str(self._path)) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._file:
            if failure is None:
                self._sync()

    def _sync(self) -> None:
        os.fsync(self._file.fileno())
        self._synced = time.monotonic()


def _is_torn(line: bytes) -> bool:
    # After a power cut, some file systems end a file with zeros.
    return not line.endswith(b"\n") and len(line) < _LONGEST_ROW and line[0] in b"{\0"


def _drop_torn_line(file: BinaryIO) -> None:
    size = end = file.seek(0, os.SEEK_END)
    while end > 0:
        start = file.seek(max(0, end - 4096))
        newline = file.read(end - start).rfind(b"\n")
        end = start + newline + 1
        if newline >= 0:
            break
    if end < size:
        file.truncate(end)


@dataclass(frozen=True)
class RowRun:
    """An open run. Without a folder it stores nothing, and `info` is just its settings."""

    info: dict[str, Any]
    folder: Path | None
    writer: RowWriter | None
    shows_progress: bool

    def record(
        self,
        batches: Generator[list[Row], None, None],
        tally: Callable[[list[Row]], str | None],
        *,
        label: str,
        total: int,
        done: int,
    ) -> None:
        """Store each batch, then pass it to `tally`, which may return a note for the bar."""
        with (
            progress_bar(label, total, done=done, show=self.shows_progress) as advance,
            closing(batches),
        ):
            for rows in batches:
                if self.writer:
                    self.writer.append(rows)
                advance(len(rows), tally(rows) or "")


@contextmanager
def open_row_run(
    out: StrPath | None,
    command: str,
    settings: Mapping[str, Any],
    *,
    file: str,
    read_earlier: Callable[[HeldFolder], None],
    resume: bool,
    progress: bool | None,
    **fields: Any,
) -> Iterator[RowRun]:
    """Lock `out` as `open_run` does, in order to append rows to its `file`.

    `read_earlier` is called first, to read the rows that are already there. If it raises, the file
    is left untouched. By default, progress is shown only if there is an `out`.
    """
    if out is None:
        if resume:
            raise InputError("resume needs out, the folder of the run to continue")
        yield RowRun({**settings, **fields}, None, None, bool(progress))
        return
    with open_run(out, command, settings, resume=resume, **fields) as run:
        read_earlier(run)
        run.update(finished=False)
        with RowWriter(run.path / file) as writer:
            yield RowRun(run.info, run.path.absolute(), writer, progress is None or progress)
