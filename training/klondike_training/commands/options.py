"""The options that several commands share, so that each is spelled and explained once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

_RULES = "Rules"
_TABLE = "Table"
_RUN = "Run"


def option(value: str, help: str, default: str | bool = True, panel: str | None = None) -> Any:
    """Declare an option. The help calls its value `value`, and words its default as `default`."""
    return Option(metavar=value, help=help, show_default=default, rich_help_panel=panel)


def argument(name: str, help: str) -> Any:
    """Declare a positional argument, which the help calls `name`."""
    return Argument(metavar=name, help=help, show_default=False)


Draw = Annotated[int, option("1|3", "How many cards a draw turns.", panel=_RULES)]
Passes = Annotated[
    int | None,
    option("N", "How many passes through the stock are allowed.", "unlimited", panel=_RULES),
]
WorryBack = Annotated[
    bool,
    Option(help="Whether a card may return from a foundation to a column.", rich_help_panel=_RULES),
]
SplitRuns = Annotated[
    bool,
    Option(
        help="Whether part of a face-up run may move to another column.", rich_help_panel=_RULES
    ),
]

Planning = Annotated[
    bool,
    Option(
        "--planning",
        help="Your own agents choose planning moves, for which the draws are made automatically.",
    ),
]
Adjusted = Annotated[
    bool, Option("--adjusted", help="Also show figures with the luck of the cards taken out.")
]
Observation = Annotated[
    str,
    option(
        "NAME",
        "The observation for agents that do not say which they take: features, cards, visible, "
        "pixels, text, or thoughtful, which also shows the face-down cards.",
        panel=_TABLE,
    ),
]
Repeats = Annotated[
    str,
    option("HOW", "What to do with moves that repeat a position: mask or allow.", panel=_TABLE),
]
Illegal = Annotated[
    str,
    option(
        "HOW",
        "What to do with an illegal answer: raise (an error), terminate (the game) or ignore.",
        panel=_TABLE,
    ),
]
MaxEpisodeSteps = Annotated[
    int, option("N", "A game is lost after this many table moves.", panel=_TABLE)
]
Patience = Annotated[
    int | None,
    option("N", "A game is lost after this many table moves without progress.", "no limit", _TABLE),
]

Deals = Annotated[
    str,
    option(
        "SPEC",
        "A named set (test, validation:1000), a range (5000:6000), a list (3,7,12) or a file.",
    ),
]
Seed = Annotated[int, option("N", "The seed for every random choice.")]
Out = Annotated[
    Path | None,
    option("DIR", "The folder for the results.", "a new folder under runs/", panel=_RUN),
]
Resume = Annotated[
    bool, Option("--resume", help="Continue the run in --out.", rich_help_panel=_RUN)
]
Jobs = Annotated[int | None, option("N", "How many threads to use.", "all cores", panel=_RUN)]
Cluster = Annotated[
    str | None, option("ADDRESS", "Run on the workers of this Dask scheduler.", panel=_RUN)
]
Device = Annotated[
    str,
    option("NAME", "cpu, cuda, or auto, which uses the GPU only when that is faster.", panel=_RUN),
]


@contextmanager
def output_folder(out: Path | None, name: str, resume: bool) -> Iterator[Path]:
    """Yield `out`, or else a new folder `runs/NAME-n`. After Ctrl-C, print how to continue."""
    from klondike_env.checks import InputError
    from ..runs.folder import RUN_FILE, fresh_folder
    from ..runs.groups import seed_folders

    if resume and out is None:
        raise InputError("--resume needs --out, the folder of the run to continue")
    folder = out or fresh_folder(name)
    try:
        yield folder
    except KeyboardInterrupt:
        if (folder / RUN_FILE).exists() or seed_folders(folder):
            print(
                f"Stopped. To continue, repeat the command with --out {folder} --resume",
                file=sys.stderr,
            )
        raise
    finally:
        if out is None:
            with suppress(OSError):  # the folders go only if they are empty, as after bad input
                folder.rmdir()
                folder.parent.rmdir()


def typed(context: Context, *names: str) -> dict[str, Any]:
    """Return those of the named options, by default the rules, that the user gave explicitly."""
    return {
        name: context.params[name]
        for name in names or ("draw", "passes", "worry_back", "split_runs")
        if getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"
    }
