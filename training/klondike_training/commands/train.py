"""`klondike train ppo` and `klondike train value`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

import klondike_training
from ..train.settings import Settings
from . import options
from .options import option

app = Typer(help="Train a player.", no_args_is_help=True)

_OF_THE_RUN = {"minutes", "jobs", "cluster", "device"}  # the options that are no settings

Steps = Annotated[int, option("N", "How long to train. --resume may raise it.")]
Deals = Annotated[
    str | None, option("SPEC", "The deals to train on, such as train:100.", "ever new ones")
]
ValidationDeals = Annotated[int, option("N", "The deals on which the best weights are chosen.")]
Seeds = Annotated[
    str | None, option("LIST", "Train a group: a run for each seed, such as 0,1,2, in --out/SEED.")
]
StartFrom = Annotated[
    str | None, option("PATH", "A run or weights to begin with.", "random weights")
]
Network = Annotated[
    str | None, option("NAME", "small, wide, or your own nn.Module as file.py:Class.", "small")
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
    float | None, option("M", "Stop at a checkpoint after this long.", "no limit", panel="Run")
]


@app.command()
def ppo(
    context: Context,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    table: Annotated[
        bool,
        Option("--table", help="Learn table moves. Limited passes and score rewards need this."),
    ] = False,
    reward: Annotated[str, option("NAME", "progress, win, standard or vegas.")] = "progress",
    seed: options.Seed = 0,
    seeds: Seeds = None,
    steps: Steps = Settings.steps,
    deals: Deals = None,
    validation_deals: ValidationDeals = Settings.validation_deals,
    start_from: StartFrom = None,
    teacher: Annotated[
        str | None, option("PATH", "A value run or weights whose moves it learns first.", "none")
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
    _train("ppo", context, out, resume)


@app.command()
def value(
    context: Context,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    reward: Annotated[
        str | None, option("NAME", "win or vegas.", "vegas if passes are limited")
    ] = None,
    seed: options.Seed = 0,
    seeds: Seeds = None,
    steps: Steps = Settings.steps,
    deals: Deals = None,
    validation_deals: ValidationDeals = Settings.validation_deals,
    start_from: StartFrom = None,
    teacher: Annotated[
        str | None, option("PATH", "A value run or weights whose estimates it learns.", "none")
    ] = None,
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
    _train("value", context, out, resume)


def _train(method: str, context: Context, out: Path | None, resume: bool) -> None:
    train = getattr(klondike_training, f"train_{method}")  # a missing extra shows first
    from klondike_env.checks import InputError, parse_options
    from ..runs.folder import read_run
    from ..runs.groups import check_group, parse_seeds, started_seeds
    from ..train.defaults import settings_for

    typed = options.typed(context, *context.params.keys() - {"out", "resume"})
    run = {name: typed.pop(name) for name in typed.keys() & _OF_THE_RUN}
    listed = parse_seeds(typed.pop("seeds")) if "seeds" in typed else []
    overrides = parse_options(typed.pop("overrides", ()))
    given, started = typed | overrides, [out]
    if listed:
        if "seed" in given:
            raise InputError("give --seed or --seeds, not both")
        given["seed"], started = max(listed), [*(started_seeds(out) if out else ()), None]
    resumed, device = started[0] if resume else None, run.get("device", "auto")
    settings, _ = settings_for(method, given, resumed, device)
    with options.output_folder(out, f"{method}-draw{settings.draw}", resume) as folder:
        runs = {folder: given}
        if listed:
            check_group(folder, listed, resume)
            listed.sort(key=lambda seed: folder / str(seed) not in started)  # they set the steps
            runs = {folder / str(seed): asdict(settings) | {"seed": seed} for seed in listed}
        for each, keywords in runs.items():
            train(each, resume=resume, **run, **keywords)
            _print_outcome(settings, each)
    if not all(read_run(each)["finished"] for each in runs):
        print(f"Time is up. To continue, repeat the command with --out {folder} --resume")


def _print_outcome(settings: Settings, folder: Path) -> None:
    from klondike_agents.network.weights import Weights
    from klondike_agents.specs import BEST_FILE
    from ..evaluation.metrics import BY_OBJECTIVE
    from ..train.checkpoint import point_of

    best = point_of(Weights.read(folder / BEST_FILE))
    print(
        f"With its best weights it {BY_OBJECTIVE[settings.objective].in_words(best)} on "
        f"validation:{settings.validation_deals}, after {best['steps']:,} steps. "
        f"They are in {folder / BEST_FILE}",
        flush=True,
    )
