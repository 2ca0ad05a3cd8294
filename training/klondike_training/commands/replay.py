"""`klondike replay`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from klondike_training.commands import options


def replay(
    agents: Annotated[
        list[str],
        Argument(
            metavar="AGENT...",
            help="One agent, or two to show side by side, named as for evaluate.",
            show_default=False,
        ),
    ],
    deal: Annotated[
        str, Option(metavar="N", help="A deal's number, or a file that holds one deal.")
    ],
    run: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Show the games that this evaluation recorded, under its rules.",
            show_default=False,
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="FILE", help="A .html page or a .gif.")] = Path(
        "replay.html"
    ),
    reveal: Annotated[bool, Option("--reveal", help="Show the face-down cards.")] = False,
    hindsight: Annotated[
        bool, Option(help="Let the solver find the move that lost a winnable game.")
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
) -> None:
    """Write a game as a page to step through, or as a GIF."""
    from klondike_env.rules import Rules
    from klondike_training.evaluation.results import load_results
    from klondike_training.pages.files import check_output
    from klondike_training.replay import replays
    from klondike_training.runs.specs import only_deal

    check_output(out, replays.SUFFIXES)
    dealt, rules = only_deal(deal), Rules(draw, passes, worry_back, split_runs)
    players: list[Any] = agents
    if run:
        results = load_results(run)
        if rules not in (Rules(), results.rules):
            raise ValueError(f"{run} was played with {results.rules}, not {rules}")
        players, rules = [results.row(agent, dealt) for agent in agents], results.rules
    shown = replays.replay(
        *players,
        deal=dealt,
        planning=planning,
        seed=seed,
        hindsight=hindsight,
        observation=observation,
        repeats=repeats,
        illegal=illegal,
        max_episode_steps=max_episode_steps,
        **asdict(rules),
    )
    shown.save(out, reveal=reveal)
    print(f"{shown}\nThe replay is in {out}")
