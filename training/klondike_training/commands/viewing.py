"""The commands `klondike report` and `klondike replay`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from . import options
from .options import argument, option


def report(
    runs: Annotated[
        list[Path],
        argument("DIR...", "Folders of evaluations and training runs, or folders that hold them."),
    ],
    out: Annotated[
        Path | None,
        option("FILE", "The page to write.", "report.html, in DIR if there is only one"),
    ] = None,
    adjusted: options.Adjusted = False,
    review: Annotated[
        int,
        option("N", "Review at least this many games, if `klondike review` has not done so."),
    ] = 200,
    jobs: options.Jobs = None,
) -> None:
    """Write one HTML page of win rates, learning curves, why agents lose, and replays."""
    from klondike_env.checks import InputError
    from ..report.page import report_on

    file, damaged = report_on(runs, out, adjusted, review, jobs)
    print(f"The report is in {file}")
    if damaged:
        raise InputError(f"the report leaves out damaged runs: {', '.join(map(str, damaged))}")


def replay(
    context: Context,
    agents: Annotated[
        list[str],
        argument("AGENT...", "One agent, or two to show side by side, named as for evaluate."),
    ],
    deal: Annotated[str, option("N", "A deal's number, or a file that holds one deal.")],
    run: Annotated[
        Path | None, option("DIR", "Show the games that the evaluation in DIR recorded.")
    ] = None,
    out: Annotated[Path, option("FILE", "The file to write, ending in .html or .gif.")] = Path(
        "replay.html"
    ),
    reveal: Annotated[bool, Option("--reveal", help="Show the face-down cards.")] = False,
    review: Annotated[
        bool, Option(help="Mark the moves that were mistakes, given what the player had seen.")
    ] = True,
    hindsight: Annotated[
        bool,
        Option(
            help="Let the solver, which sees every card, find the moves that cost a win or dollars."
        ),
    ] = True,
    planning: options.Planning = False,
    seed: options.Seed = 0,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    observation: options.Observation = "features",
    repeats: options.Repeats = "mask",
    illegal: options.Illegal = "raise",
    max_episode_steps: options.MaxEpisodeSteps = 1000,
    patience: options.Patience = None,
) -> None:
    """Show a game move by move, as an interactive HTML page or as a GIF."""
    from ..evaluation.results import load_results
    from ..pages.files import check_output
    from ..replays import replays
    from ..runs.deal_lists import only_deal

    check_output(out, replays.SUFFIXES)
    dealt = only_deal(deal)
    players: list[Any] = agents
    if run:
        results = load_results(run)
        players = [results.row(agent, dealt) for agent in agents]
    given = options.typed(
        context, *context.params.keys() - {"agents", "deal", "run", "out", "reveal"}
    )
    shown = replays.replay(*players, deal=dealt, **given)
    shown.save(out, reveal=reveal)
    print(f"{shown}\nThe replay is in {out}")
