"""`klondike review`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from . import options
from .options import argument, option


def review(
    games: Annotated[
        Path, argument("DIR|FILE", "A folder from `klondike evaluate`, or a saved game.")
    ],
    agents: Annotated[
        list[str] | None,
        Option(
            "--agent",
            "--agents",
            metavar="NAME",
            help="Only this agent's games. Repeat it for more agents.",
            show_default="all",
        ),
    ] = None,
    deals: Annotated[
        str | None,
        Option("--deals", "--deal", metavar="SPEC", help="Only these deals.", show_default="all"),
    ] = None,
    deep: Annotated[
        bool | None,
        Option(
            help="Check more moves by longer rollouts, which takes about ten times as long.",
            show_default="for a single game or deal",
        ),
    ] = None,
    worst: Annotated[int, option("N", "How many of the costliest moves to list.")] = 5,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Find the moves that were mistakes, and the kinds of move on which each agent loses most."""
    from klondike_env.checks import check_integer
    from ..reviews import reviewing
    from ..reviews.printing import moves_text

    check_integer("worst", worst, 0, 2**63 - 1)
    found = reviewing.review(
        games, agents=agents or None, deals=deals, deep=deep, jobs=jobs, cluster=cluster
    )
    print(found)
    if found.has_one_deal:
        return
    if worst:
        print(f"\nThe costliest moves\n{moves_text(found.worst(worst), found.titles, found.rules)}")
    run = shlex.quote(str(games))
    print(f"\nTo go through one game: klondike review {run} --agent NAME --deal N")
    print(f"For plots, and games to step through: klondike report {run}")
