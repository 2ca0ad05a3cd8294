"""`klondike play` and `klondike hint`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from . import options
from .options import argument, option

Adviser = Annotated[str | None, option("NAME", "The agent that gives hints.", "lookahead")]


def play(
    context: Context,
    deal: Annotated[
        str | None, option("N", "A deal's number, or a file that holds one deal.", "a random one")
    ] = None,
    resume: Annotated[
        Path | None, option("FILE", "Go on with a saved game, or from a position, under its rules.")
    ] = None,
    agent: Adviser = None,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
) -> None:
    """Play a game in the terminal, with undo and hints."""
    from ..runs.deal_lists import only_deal
    from ..terminal import terminal_game

    dealt = None if deal is None else only_deal(deal)
    terminal_game.play(dealt, agent=agent, resume=resume, **options.typed(context))


_AFTER_LOOKING = """\
Note the cards as they come off the stock, one by one, and keep their order. Then add
them to the position, after any that are there, as in "Stock: KH 7S 2D", and ask again.
Or add --follow, and you will be asked for them."""


def hint(
    context: Context,
    position: Annotated[
        Path | None,
        argument(
            "FILE",
            "A position as text; - reads standard input. Without it, you are asked for "
            "each pile and then advised through the game.",
        ),
    ] = None,
    follow: Annotated[
        bool, Option("--follow", help="Go on advising, and ask for each card that shows.")
    ] = False,
    agent: Adviser = None,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
) -> None:
    """Advise on a position from a real table, whose face-down cards are unknown.

    A file has a line for each pile that is not empty. A column starts with
    the number of its face-down cards. Leave out a stock that you have not seen.
    Rules that you give replace those of the file.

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
    from klondike_env.rules import Rules, rules_in_words
    from ..terminal import advice
    from ..terminal.position_files import read_position
    from ..terminal.real_cards import accompany

    rules = options.typed(context)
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
    print(rules_in_words(game.rules).capitalize())
    Console().print(Text.from_ansi(game.to_ansi()), Text(f"\n{found}"), sep="\n")
    if found.look_first:
        print(_AFTER_LOOKING)
