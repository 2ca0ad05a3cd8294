"""`klondike play`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from klondike_training.commands import options

Adviser = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The agent that gives hints.",
        show_default="lookahead",
    ),
]


def play(
    deal: Annotated[
        str | None,
        Option(
            metavar="N",
            help="A deal's number, or a file that holds one deal.",
            show_default="a random one",
        ),
    ] = None,
    resume: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Go on with a saved game, or from a position, under its rules.",
            show_default=False,
        ),
    ] = None,
    agent: Adviser = None,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
) -> None:
    """Play a game in the terminal, with undo and hints."""
    from klondike_env.rules import Rules
    from klondike_training.play import terminal_game
    from klondike_training.runs.specs import only_deal

    rules = asdict(Rules(draw, passes, worry_back, split_runs))
    chosen = {name: value for name, value in rules.items() if value != getattr(Rules(), name)}
    dealt = None if deal is None else only_deal(deal)
    terminal_game.play(dealt, agent=agent, resume=resume, **chosen)
