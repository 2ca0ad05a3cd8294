"""The progress bar of every long command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)


@contextmanager
def progress_bar(
    label: str, total: int, *, done: int = 0, show: bool = True
) -> Iterator[Callable[..., None]]:
    """Yields `advance(count, note="")`. The bar needs a terminal, or a notebook's widgets."""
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

    def advance(count: int, note: str = "") -> None:
        progress.update(task, advance=count, note=note)

    with progress:
        yield advance
