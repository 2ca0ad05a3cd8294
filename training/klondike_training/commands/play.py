"""`klondike play` and `klondike hint`."""

import sys
from contextlib import suppress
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
        Path | None, option("FILE", "Continue a saved game or a position, under its own rules.")
    ] = None,
    agent: Adviser = None,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
) -> None:
    """Play a game in the terminal, with undo, hints and a review at the end."""
    from ..runs.deal_lists import only_deal
    from ..terminal import terminal_game

    dealt = None if deal is None else only_deal(deal)
    game = terminal_game.play(dealt, agent=agent, resume=resume, **options.typed(context))
    with suppress(EOFError):
        if game.moves and terminal_game.ask("Review this game? [y/N] ").lower() in ("y", "yes"):
            from ..reviews.reviewing import review

            print(review(game))


_AFTER_LOOKING = """\
Note the cards as they come off the stock, one by one, and keep their order. Then name
them in the position, after any named there, as in "Stock: KH 7S 2D", and ask again.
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

    The file has a line for each pile that is not empty. A pile starts with the
    number of its cards that you do not know, and then names the others, ending
    with the top card. Rules that you give as options replace those of the file.

    \b
        Foundations: 2H AS
        Waste: 4 9C 4D
        Stock: 15
        1: KD QS
        2: 1 3C
    """
    from rich.console import Console
    from rich.text import Text

    from klondike_env.deal_files.reading import LARGEST_FILE, decoded, text_of
    from klondike_env.rules import Rules, rules_in_words
    from ..terminal import advice
    from ..terminal.real_cards import accompany
    from ..terminal.real_table import read_real_table

    rules = options.typed(context)
    if position is None and (follow or sys.stdin.isatty()):
        # Refuse bad options before the whole table has been typed.
        accompany(None, advice.adviser_for(Rules().replace(**rules), agent), **rules)
        return
    if position is None or position == Path("-"):
        game = read_real_table(decoded(sys.stdin.buffer.read(LARGEST_FILE)), **rules)
    else:
        with text_of(position) as text:
            game = read_real_table(text, **rules)
    if follow:
        accompany(game, agent)
        return
    found = advice.advice_from(advice.adviser_for(game.rules, agent), game)
    print(rules_in_words(game.rules).capitalize())
    Console().print(Text.from_ansi(game.to_ansi()), Text(f"\n{found}"), sep="\n")
    if found.look_first:
        print(_AFTER_LOOKING)
