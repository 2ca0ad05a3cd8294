"""`klondike solve` and `klondike hindsight`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from . import options
from .options import argument, option

_LIMITS = "Limits for each position"

Seconds = Annotated[
    float | None, option("S", "Seconds of CPU time.", "2, or none with --nodes", panel=_LIMITS)
]
Nodes = Annotated[
    int | None,
    option(
        "N",
        "Moves to search. Unlike a time limit, this gives the same verdicts on any machine.",
        "none",
        panel=_LIMITS,
    ),
]
Memory = Annotated[int, option("MB", "Megabytes of memory for each thread.", panel=_LIMITS)]


def solve(
    context: Context,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    deals: options.Deals = "validation:1000",
    position: Annotated[
        Path | None,
        option("FILE", "Solve the one position in this file instead, and print the moves."),
    ] = None,
    seconds: Seconds = None,
    nodes: Nodes = None,
    memory_mb: Memory = 1000,
    out: options.Out = None,
    resume: options.Resume = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Find which deals can be won, and for how many dollars, by someone who knows every card."""
    from klondike_agents import solver
    from klondike_env import Game, Rules
    from klondike_env.checks import InputError
    from ..solving import VERDICTS_FILE, solution_text, solve_deals, summary_text

    rules = options.typed(context)
    limits = _limits(seconds, nodes, memory_mb)
    if position is not None:
        if clashes := options.typed(context, "deals", "out", "resume", "jobs", "cluster"):
            raise InputError(f"--position prints one verdict, and takes no --{min(clashes)}")
        print(solution_text(solver.solve(Game.from_file(position, **rules), **limits)))
        return
    run: dict[str, Any] = {"resume": resume, "jobs": jobs, "cluster": cluster}
    with options.output_folder(out, "solve", resume) as folder:
        verdicts = solve_deals(deals, out=folder, moves=False, **run, **limits, **rules)
    print(f"{Rules(**rules)} on {deals} ({len(verdicts):,} deals)\n{summary_text(verdicts)}")
    print(f"\nEvery verdict and line is in {folder / VERDICTS_FILE}")


def hindsight(
    run: Annotated[Path, argument("DIR", "A folder from `klondike evaluate`.")],
    agent: Annotated[str | None, option("NAME", "Only this agent's games.", "all")] = None,
    deals: Annotated[
        str | None,
        Option("--deals", "--deal", metavar="SPEC", help="Only these deals.", show_default="all"),
    ] = None,
    seconds: Seconds = None,
    nodes: Nodes = None,
    memory_mb: Memory = 1000,
) -> None:
    """For each lost game of an evaluation, find the moves that cost the win, or dollars."""
    from ..evaluation.results import load_results
    from ..solving import explain_losses

    results = load_results(run)
    if not results.finished:
        print("The evaluation is unfinished. Losses end first, so take no rate from this list.")
    losses = explain_losses(results, agent, deals, **_limits(seconds, nodes, memory_mb))
    count = 0
    for row, finding in losses:
        print(f"{row['agent']}, deal {row['deal']}. {finding}", flush=True)
        count += 1
    if not count:
        print("None of these games was lost.")


def _limits(seconds: float | None, nodes: int | None, memory_mb: int) -> dict[str, Any]:
    """Return the solver's keywords. Its default time limit holds unless a limit was given."""
    limits = {"seconds": seconds, "nodes": nodes, "memory_mb": memory_mb}
    return {"memory_mb": memory_mb} if seconds is None and nodes is None else limits
