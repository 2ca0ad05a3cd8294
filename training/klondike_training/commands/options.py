"""Options that several commands share, so that each is spelled and explained once."""

from pathlib import Path
from typing import Annotated

from typer import Option

_RULES = "Rules"
_RUN = "Run"

Draw = Annotated[int, Option(metavar="1|3", help="Cards turned by a draw.", rich_help_panel=_RULES)]
Passes = Annotated[
    int | None,
    Option(
        metavar="N",
        help="Passes through the stock.",
        show_default="unlimited",
        rich_help_panel=_RULES,
    ),
]
WorryBack = Annotated[
    bool, Option(help="Cards may return from the foundations.", rich_help_panel=_RULES)
]
SplitRuns = Annotated[
    bool, Option(help="Part of a run may move between columns.", rich_help_panel=_RULES)
]

Deals = Annotated[
    str,
    Option(
        metavar="SPEC",
        help="A named set (test, validation:1000), a range (5000:6000), a list (3,7,12) or a file.",
    ),
]
Seed = Annotated[int, Option(metavar="N", help="Seeds every random choice.")]
Out = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Folder for the results.",
        show_default="a new folder under runs/",
        rich_help_panel=_RUN,
    ),
]
Resume = Annotated[
    bool, Option("--resume", help="Continue the run in --out.", rich_help_panel=_RUN)
]
Jobs = Annotated[
    int | None,
    Option(metavar="N", help="Threads to use.", show_default="all cores", rich_help_panel=_RUN),
]
Cluster = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Run on the workers of this Dask scheduler.",
        show_default=False,
        rich_help_panel=_RUN,
    ),
]
