"""`klondike train ppo` and `klondike train value`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import klondike_training
from klondike_training.commands import options
from klondike_training.commands.output import output_folder
from klondike_training.runs.folder import read_run
from klondike_training.runs.groups import parse_seeds
from klondike_training.train.seeds import check_group, started_seeds
from klondike_training.train.settings import Settings, settings_for

app = Typer(help="Train a player.", no_args_is_help=True)

Steps = Annotated[int, Option(metavar="N", help="How long to train. --resume may raise it.")]
ValidationDeals = Annotated[
    int, Option(metavar="N", help="The deals on which the best weights are chosen.")
]
Seeds = Annotated[
    str | None,
    Option(
        metavar="LIST",
        help="Train a group: a run for each seed, such as 0,1,2, in --out/SEED.",
        show_default=False,
    ),
]
StartFrom = Annotated[
    str | None,
    Option(metavar="PATH", help="A run or weights to begin with.", show_default="random weights"),
]
Network = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="small, wide, or your own nn.Module as file.py:Class.",
        show_default="small",
    ),
]
Overrides = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change another setting, such as learning_rate=0.001.",
        show_default=False,
    ),
]
Minutes = Annotated[
    float | None,
    Option(
        metavar="M",
        help="Stop at a checkpoint after this long.",
        show_default="no limit",
        rich_help_panel="Run",
    ),
]


@app.command()
def ppo(
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    table: Annotated[
        bool,
        Option("--table", help="Learn table moves. Limited passes and score rewards need this."),
    ] = False,
    reward: Annotated[
        str, Option(metavar="NAME", help="progress, win, standard or vegas.")
    ] = "progress",
    seed: options.Seed = 0,
    seeds: Seeds = None,
    steps: Steps = Settings.steps,
    validation_deals: ValidationDeals = Settings.validation_deals,
    start_from: StartFrom = None,
    teacher: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help="A value run or weights whose moves it learns first.",
            show_default="none",
        ),
    ] = None,
    network: Network = None,
    overrides: Overrides = None,
    out: options.Out = None,
    resume: options.Resume = False,
    minutes: Minutes = None,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
) -> None:
    """PPO with the card policy: a player that does not search."""
    flags = {
        "draw": draw,
        "passes": passes,
        "worry_back": worry_back,
        "split_runs": split_runs,
        "table": table,
        "reward": reward,
        "seed": seed,
        "steps": steps,
        "validation_deals": validation_deals,
        "start_from": start_from,
        "network": network,
        "teacher": teacher,
    }
    _train("ppo", flags, overrides, seeds, out, resume, minutes=minutes, jobs=jobs, device=device)


@app.command()
def value(
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    reward: Annotated[
        str | None,
        Option(metavar="NAME", help="win or vegas.", show_default="vegas if passes are limited"),
    ] = None,
    seed: options.Seed = 0,
    seeds: Seeds = None,
    steps: Steps = Settings.steps,
    validation_deals: ValidationDeals = Settings.validation_deals,
    start_from: StartFrom = None,
    network: Network = None,
    overrides: Overrides = None,
    out: options.Out = None,
    resume: options.Resume = False,
    minutes: Minutes = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    device: options.Device = "auto",
) -> None:
    """TD learning on afterstates: the network of `value` and `lookahead`."""
    flags = {
        "draw": draw,
        "passes": passes,
        "worry_back": worry_back,
        "split_runs": split_runs,
        "reward": reward,
        "seed": seed,
        "steps": steps,
        "validation_deals": validation_deals,
        "start_from": start_from,
        "network": network,
    }
    _train(
        "value",
        flags,
        overrides,
        seeds,
        out,
        resume,
        minutes=minutes,
        jobs=jobs,
        cluster=cluster,
        device=device,
    )


def _read(overrides: list[str] | None) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for override in overrides or ():
        name, _, text = override.partition("=")
        if not text:
            raise ValueError(f"--set takes NAME=VALUE, not {override!r}")
        try:
            values[name] = int(text) if text.replace("_", "").isdecimal() else float(text)
        except ValueError:
            values[name] = {"true": True, "false": False}.get(text.lower(), text)
    return values


def _train(
    method: str,
    flags: dict[str, Any],
    overrides: list[str] | None,
    seeds: str | None,
    out: Path | None,
    resume: bool,
    **run: Any,
) -> None:
    given = flags | _read(overrides)
    listed = None if seeds is None else _listed_seeds(method, given, seeds)
    resumed = next(iter(started_seeds(out)), None) if listed and out else out
    settings = settings_for(method, given, resumed if resume else None)
    train = getattr(klondike_training, f"train_{method}")
    with output_folder(out, f"{method}-draw{settings.draw}", resume) as folder:
        runs = {folder: given}
        if listed:
            check_group(folder, listed, settings, resume)
            runs = {folder / str(seed): asdict(settings) | {"seed": seed} for seed in listed}
        for each, keywords in runs.items():
            train(each, resume=resume, **run, **keywords)
            _print_outcome(settings, each)
    if not all(read_run(each)["finished"] for each in runs):
        print(f"Time is up. To continue, repeat the command with --out {folder} --resume")


def _listed_seeds(method: str, given: dict[str, Any], text: str) -> list[int]:
    if given["seed"]:
        raise ValueError("give --seed or --seeds, not both")
    seeds = parse_seeds(text)
    settings_for(method, {"seed": max(seeds)})
    return seeds


def _print_outcome(settings: Settings, folder: Path) -> None:
    from klondike_agents.loading import BEST_FILE
    from klondike_agents.network.weights import Weights
    from klondike_training.evaluation.metrics import BY_OBJECTIVE
    from klondike_training.train.resuming import point_of

    best = point_of(Weights.read(folder / BEST_FILE))
    print(
        f"With its best weights it {BY_OBJECTIVE[settings.objective].in_words(best)} on "
        f"validation:{settings.validation_deals}, after {best['steps']:,} steps. "
        f"They are in {folder / BEST_FILE}",
        flush=True,
    )
