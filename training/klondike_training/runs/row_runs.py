"""A run whose results are rows: each is stored as it finishes, and a resumed run adds the rest."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from klondike_training.runs.folder import HeldFolder, StrPath, Upgrade, open_run
from klondike_training.runs.progress import progress_bar
from klondike_training.runs.rows import Row, RowWriter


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
    upgrade: Upgrade = dict,
) -> Iterator[RowRun]:
    """Hold `out` as `open_run` does, to append rows to its `file`.

    `read_earlier` takes in the rows that are there already. If it refuses them, the file is left
    untouched. Progress shows by default only with `out`.
    """
    if out is None:
        if resume:
            raise ValueError("resume needs out, the folder of the run to continue")
        yield RowRun(dict(settings), None, None, bool(progress))
        return
    with open_run(out, command, settings, resume=resume, upgrade=upgrade) as run:
        read_earlier(run)
        run.update(finished=False)
        with RowWriter(run.path / file) as writer:
            yield RowRun(run.info, run.path.absolute(), writer, progress is None or progress)
