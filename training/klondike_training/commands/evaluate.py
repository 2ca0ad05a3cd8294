"""`klondike evaluate`."""

from typing import Annotated

from typer import Argument, Option

from klondike_training.commands import options
from klondike_training.commands.output import output_folder


def evaluate(
    agents: Annotated[
        list[str],
        Argument(
            metavar="AGENT",
            help="random, greedy, tactics, expert, ppo, value or lookahead; the folder of a "
            "training run, or of a group of seeds; a .safetensors or SB3 .zip file; or "
            "module:object. Options follow a colon, as in lookahead:effort=4, and "
            "NAME=AGENT gives a label.",
            show_default=False,
        ),
    ],
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    deals: options.Deals = "validation:1000",
    planning: options.Planning = False,
    observation: options.Observation = "features",
    repeats: options.Repeats = "mask",
    illegal: options.Illegal = "raise",
    max_episode_steps: options.MaxEpisodeSteps = 1000,
    seed: options.Seed = 0,
    move_seconds: Annotated[
        float, Option(metavar="S", help="How long your own agent may think about one move.")
    ] = 30.0,
    out: options.Out = None,
    resume: options.Resume = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    batch_size: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The most games that an agent plays at once.",
            show_default="the agent's own",
            rich_help_panel="Run",
        ),
    ] = None,
) -> None:
    """Play agents on the same deals and compare their win rates."""
    from klondike_training.evaluation import run
    from klondike_training.evaluation.results import print_results

    with output_folder(out, "evaluate", resume) as folder:
        results = run.evaluate(
            agents,
            draw=draw,
            deals=deals,
            passes=passes,
            worry_back=worry_back,
            split_runs=split_runs,
            planning=planning,
            observation=observation,
            repeats=repeats,
            illegal=illegal,
            max_episode_steps=max_episode_steps,
            seed=seed,
            out=folder,
            resume=resume,
            jobs=jobs,
            cluster=cluster,
            batch_size=batch_size,
            move_seconds=move_seconds,
        )
    print_results(results)
    print(f"\nEvery game is in {folder / 'games.jsonl'}")
