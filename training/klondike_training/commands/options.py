"""What several commands share, so that each option is spelled and explained once."""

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
    """`value` is what the help calls the option's value, and `default` how it words that."""
    return Option(metavar=value, help=help, show_default=default, rich_help_panel=panel)


def argument(name: str, help: str) -> Any:
    return Argument(metavar=name, help=help, show_default=False)


Draw = Annotated[int, option("1|3", "Cards turned by a draw.", panel=_RULES)]
Passes = Annotated[int | None, option("N", "Passes through the stock.", "unlimited", panel=_RULES)]
WorryBack = Annotated[
    bool, Option(help="Cards may return from the foundations.", rich_help_panel=_RULES)
]
SplitRuns = Annotated[
    bool, Option(help="Part of a run may move between columns.", rich_help_panel=_RULES)
]

Planning = Annotated[bool, Option("--planning", help="Your functions choose planning moves.")]
Adjusted = Annotated[
    bool, Option("--adjusted", help="Add figures with the luck of the cards taken out.")
]
Observation = Annotated[
    str,
    option(
        "NAME",
        "What your agents get unless they say: features, cards, visible, pixels, text, or "
        "thoughtful, which shows every card.",
        panel=_TABLE,
    ),
]
Repeats = Annotated[
    str,
    option("HOW", "Whether to mask or to allow the moves that repeat a position.", panel=_TABLE),
]
Illegal = Annotated[
    str,
    option(
        "HOW",
        "On an illegal answer: raise an error, terminate the game, or ignore it.",
        panel=_TABLE,
    ),
]
MaxEpisodeSteps = Annotated[
    int, option("N", "The table steps after which a game is lost.", panel=_TABLE)
]
Patience = Annotated[
    int | None,
    option("N", "The table steps without progress that lose a game.", "no limit", _TABLE),
]

Deals = Annotated[
    str,
    option(
        "SPEC",
        "A named set (test, validation:1000), a range (5000:6000), a list (3,7,12) or a file.",
    ),
]
Seed = Annotated[int, option("N", "Seeds every random choice.")]
Out = Annotated[
    Path | None, option("DIR", "Folder for the results.", "a new folder under runs/", panel=_RUN)
]
Resume = Annotated[
    bool, Option("--resume", help="Continue the run in --out.", rich_help_panel=_RUN)
]
Jobs = Annotated[int | None, option("N", "Threads to use.", "all cores", panel=_RUN)]
Cluster = Annotated[
    str | None, option("ADDRESS", "Run on the workers of this Dask scheduler.", panel=_RUN)
]
Device = Annotated[str, option("NAME", "cpu, cuda, or auto: a GPU where it pays.", panel=_RUN)]


@contextmanager
def output_folder(out: Path | None, name: str, resume: bool) -> Iterator[Path]:
    """`out`, or else a new `runs/NAME-n`. After Ctrl-C, it says how to continue."""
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
            with suppress(OSError):  # these go only if they are empty, as after bad input
                folder.rmdir()
                folder.parent.rmdir()


def typed(context: Context, *names: str) -> dict[str, Any]:
    """The options among `names`, by default the rules, that were not left at their defaults."""
    return {
        name: context.params[name]
        for name in names or ("draw", "passes", "worry_back", "split_runs")
        if getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"
    }
