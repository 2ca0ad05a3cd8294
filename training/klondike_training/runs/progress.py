"""The progress bar of every long command."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress_bar(
    label: str, total: int, *, done: int = 0, show: bool = True
) -> Iterator[Callable[..., None]]:
    """Show a bar, and yield `advance(count, note="")`. A pipe gets a line now and then instead."""
    console = Console(stderr=True)
    can_show = bool(find_spec("ipywidgets")) if console.is_jupyter else console.is_terminal
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.completed:,.0f}/{task.total:,.0f}", style="progress.download"),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not (show and can_show),
    )
    task = progress.add_task(label, total=total, completed=done, note="")
    last_line = time.monotonic()

    def advance(count: int, note: str = "") -> None:
        nonlocal done, last_line
        done += count
        progress.update(task, completed=done, note=note)
        if show and not can_show and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            print(f"{label}: {done:,} of {total:,}{note and ', '}{note}", file=sys.stderr)
            last_line = time.monotonic()

    with progress:
        yield advance
