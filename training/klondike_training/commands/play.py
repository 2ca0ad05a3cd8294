"""`klondike play`."""

from typing import Annotated

from typer import Option

from klondike_training.commands import options

Adviser = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The agent that gives hints.",
        show_default="lookahead, or tactics under other rules",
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
    agent: Adviser = None,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
) -> None:
    """Play a game in the terminal, with undo and hints."""
    from klondike_training.play import terminal_game
    from klondike_training.runs.specs import only_deal

    terminal_game.play(
        None if deal is None else only_deal(deal),
        agent=agent,
        draw=draw,
        passes=passes,
        worry_back=worry_back,
        split_runs=split_runs,
    )
