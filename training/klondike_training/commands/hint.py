"""`klondike hint`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from klondike_training.commands.play import Adviser

_AFTER_LOOKING = """\
Note the cards as they come off the stock, one by one, and keep their order. Then add
them to the position, after any that are there, as in "Stock: KH 7S 2D", and ask again.
Or add --follow, and you will be asked for them."""


def hint(
    position: Annotated[
        Path | None,
        Argument(
            metavar="FILE",
            help="A position as text; - reads standard input. Without it, you are asked for "
            "each pile and then advised through the game.",
            show_default=False,
        ),
    ] = None,
    follow: Annotated[
        bool, Option("--follow", help="Go on advising, and ask for each card that shows.")
    ] = False,
    agent: Adviser = None,
    draw: Annotated[
        int | None,
        Option(metavar="1|3", help="Cards turned by a draw.", show_default="the file's, or 3"),
    ] = None,
    passes: Annotated[
        int | None,
        Option(metavar="N", help="Passes through the stock.", show_default="the file's, or any"),
    ] = None,
    worry_back: Annotated[
        bool | None,
        Option(help="Cards may return from the foundations.", show_default="the file's, or yes"),
    ] = None,
    split_runs: Annotated[
        bool | None,
        Option(help="Part of a run may move between columns.", show_default="the file's, or yes"),
    ] = None,
) -> None:
    """Advise on a position from a real table, whose face-down cards are unknown.

    A file has a line for each pile that is not empty. A column starts with
    the number of its face-down cards. Leave out a stock that you have not seen.

    \b
        Foundations: 2H AS
        Waste: 9C 4D
        Stock: KH 7S 2D
        1: KD QS
        2: 1 3C
    """
    from rich.console import Console
    from rich.text import Text

    from klondike_env.deal_files.reading import LARGEST_FILE, text_of
    from klondike_env.rules import Rules
    from klondike_training.play import advice
    from klondike_training.play.real_cards import accompany
    from klondike_training.play.typed_positions import read_position

    given = {"draw": draw, "passes": passes, "worry_back": worry_back, "split_runs": split_runs}
    rules: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if position is None and (follow or sys.stdin.isatty()):
        # Refuse bad options before the whole table has been typed.
        accompany(None, advice.adviser_for(Rules().replace(**rules), agent), **rules)
        return
    if position is None or position == Path("-"):
        game = read_position(sys.stdin.read(LARGEST_FILE), **rules)
    else:
        with text_of(position) as text:
            game = read_position(text, **rules)
    if follow:
        accompany(game, agent)
        return
    found = advice.hint(game, agent=agent)
    Console().print(Text.from_ansi(game.to_ansi()), Text(f"\n{found}"), sep="\n")
    if found.look_first:
        print(_AFTER_LOOKING)
