"""Options that several commands share, so that each is spelled and explained once."""

from pathlib import Path
from typing import Annotated

from typer import Option

_RULES = "Rules"
_TABLE = "Table"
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

Planning = Annotated[
    bool, Option("--planning", help="Your functions and SB3 models choose planning moves.")
]
Observation = Annotated[
    str,
    Option(
        metavar="NAME",
        help="What your agents get unless they say: features, cards, visible, pixels or text.",
        rich_help_panel=_TABLE,
    ),
]
Repeats = Annotated[
    str,
    Option(
        metavar="HOW",
        help="Whether to mask or to allow the moves that repeat a position.",
        rich_help_panel=_TABLE,
    ),
]
Illegal = Annotated[
    str,
    Option(
        metavar="HOW",
        help="On an illegal answer: raise an error, terminate the game, or ignore it.",
        rich_help_panel=_TABLE,
    ),
]
MaxEpisodeSteps = Annotated[
    int,
    Option(metavar="N", help="The table steps after which a game is lost.", rich_help_panel=_TABLE),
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
Device = Annotated[
    str,
    Option(metavar="NAME", help="cpu, cuda, or auto: a GPU if one works.", rich_help_panel=_RUN),
]
