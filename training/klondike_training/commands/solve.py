"""`klondike solve` and `klondike hindsight`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from klondike_training.commands import options
from klondike_training.commands.output import output_folder

_LIMITS = "Limits for each position"

Seconds = Annotated[
    float | None,
    Option(
        metavar="S",
        help="Processor time.",
        show_default="2, or none with --nodes",
        rich_help_panel=_LIMITS,
    ),
]
Nodes = Annotated[
    int | None,
    Option(
        metavar="N",
        help="Moves searched, which gives the same verdicts on any machine.",
        show_default="none",
        rich_help_panel=_LIMITS,
    ),
]
Memory = Annotated[int, Option(metavar="MB", help="Memory, per thread.", rich_help_panel=_LIMITS)]


def solve(
    context: Context,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    deals: options.Deals = "validation:1000",
    position: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Solve the one position in this file instead, and print the winning line.",
            show_default=False,
        ),
    ] = None,
    seconds: Seconds = None,
    nodes: Nodes = None,
    memory_mb: Memory = 1000,
    out: options.Out = None,
    resume: options.Resume = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Find which deals can be won at all, by someone who knows every card."""
    from klondike_env.rules import Rules
    from klondike_training.solving.printing import summary_text
    from klondike_training.solving.run import solve_deals
    from klondike_training.solving.verdict_rows import VERDICTS_FILE

    rules: dict[str, Any] = {
        "draw": draw,
        "passes": passes,
        "worry_back": worry_back,
        "split_runs": split_runs,
    }
    limits = _limits(seconds, nodes, memory_mb)
    if position is not None:
        if clashes := _given(context, "deals", "out", "resume", "jobs", "cluster"):
            raise ValueError(f"--position prints one verdict, and takes no --{clashes[0]}")
        _solve_position(position, {name: rules[name] for name in _given(context, *rules)}, limits)
        return
    run: dict[str, Any] = {"resume": resume, "jobs": jobs, "cluster": cluster}
    with output_folder(out, "solve", resume) as folder:
        verdicts = solve_deals(deals, out=folder, moves=False, **run, **limits, **rules)
    print(f"{Rules(**rules)} on {deals} ({len(verdicts):,} deals)\n{summary_text(verdicts)}")
    print(f"\nEvery verdict and winning line is in {folder / VERDICTS_FILE}")


def hindsight(
    run: Annotated[
        Path, Argument(metavar="DIR", help="A folder from `klondike evaluate`.", show_default=False)
    ],
    agent: Annotated[
        str | None, Option(metavar="NAME", help="Only this agent's games.", show_default="all")
    ] = None,
    deals: Annotated[
        str | None,
        Option("--deals", "--deal", metavar="SPEC", help="Only these deals.", show_default="all"),
    ] = None,
    seconds: Seconds = None,
    nodes: Nodes = None,
    memory_mb: Memory = 1000,
) -> None:
    """For each lost game of an evaluation, find the move after which it could not be won."""
    from klondike_training.evaluation.results import load_results
    from klondike_training.solving.lost_games import explain_losses

    losses = explain_losses(load_results(run), agent, deals, **_limits(seconds, nodes, memory_mb))
    count = 0
    for row, finding in losses:
        print(f"{row['agent']}, deal {row['deal']}. {finding}", flush=True)
        count += 1
    if not count:
        print("None of these games was lost.")


def _solve_position(path: Path, rules: dict[str, Any], limits: dict[str, Any]) -> None:
    from klondike_agents import solver
    from klondike_env.game import Game
    from klondike_training.solving.printing import solution_text

    print(solution_text(solver.solve(Game.from_file(path, **rules), **limits)))


def _limits(seconds: float | None, nodes: int | None, memory_mb: int) -> dict[str, Any]:
    limits = {"seconds": seconds, "nodes": nodes, "memory_mb": memory_mb}
    return {"memory_mb": memory_mb} if seconds is None and nodes is None else limits


def _given(context: Context, *names: str) -> list[str]:
    """The options among `names` that were typed, rather than left at their defaults."""
    return [
        name
        for name in names
        if getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"
    ]
