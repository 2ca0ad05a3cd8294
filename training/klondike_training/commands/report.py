"""`klondike report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import klondike_training


def report(
    runs: Annotated[
        list[Path],
        Argument(
            metavar="DIR...",
            help="Evaluations and training runs, or folders with runs inside.",
            show_default=False,
        ),
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The page to write.",
            show_default="report.html, in DIR if there is only one",
        ),
    ] = None,
) -> None:
    """Write one HTML page of win rates, learning curves, losses and replays."""
    print(f"The report is in {klondike_training.write_report(*runs, out=out)}")
