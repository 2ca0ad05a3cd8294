"""`klondike train ppo` and `klondike train value`."""

import math
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

import klondike_training
from ..train.settings import Settings
from . import options
from .options import option

app = Typer(help="Train a policy or a value network.", no_args_is_help=True)

_CONTROLS = {"minutes", "jobs", "cluster", "device"}  # they say how to run, not what to learn

Steps = Annotated[int, option("N", "How many moves to learn from. With --resume it can be raised.")]
Deals = Annotated[
    str | None,
    option("SPEC", "Train only on these deals, such as train:100.", "a new deal for every game"),
]
PassMix = Annotated[
    str | None,
    option(
        "LIST",
        "Train on these pass limits, such as 1,2,3,5, and then play any. Validation uses --passes, "
        "or else the middle one.",
        "none",
        panel="Rules",
    ),
]
ValidationDeals = Annotated[
    int, option("N", "How many deals each validation plays, to choose the best weights.")
]
Seeds = Annotated[
    str | None,
    option(
        "LIST", "Train one run for each of these seeds, such as 0,1,2, in the folders --out/SEED."
    ),
]
StartFrom = Annotated[
    str | None, option("PATH", "A run or a weights file to start from.", "random weights")
]
Network = Annotated[
    str | None, option("NAME", "small, wide, or your own nn.Module as file.py:Class.", "small")
]
Overrides = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change a setting that has no option of its own, as in learning_rate=0.001.",
        show_default=False,
    ),
]
Minutes = Annotated[
    float | None,
    option(
        "M",
        "Stop at a checkpoint after this many minutes, counted over all seeds.",
        "no limit",
        panel="Run",
    ),
]


@app.command()
def ppo(
    context: Context,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    pass_mix: PassMix = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    table: Annotated[
        bool,
        Option("--table", help="Learn single table moves instead of planning moves."),
    ] = False,
    reward: Annotated[
        str | None,
        option(
            "NAME", "progress, win, standard or vegas.", "progress, or vegas if passes are limited"
        ),
    ] = None,
    seed: options.Seed = 0,
    seeds: Seeds = None,
    steps: Steps = Settings.steps,
    deals: Deals = None,
    validation_deals: ValidationDeals = Settings.validation_deals,
    start_from: StartFrom = None,
    teacher: Annotated[
        str | None, option("PATH", "A run or a weights file to distil before PPO begins.", "none")
    ] = None,
    network: Network = None,
    overrides: Overrides = None,
    out: options.Out = None,
    resume: options.Resume = False,
    minutes: Minutes = None,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
) -> None:
    """Train a policy with PPO. It plays without a search, as the ppo agent does."""
    _train("ppo", context, out, resume)


@app.command()
def value(
    context: Context,
    draw: options.Draw = 3,
    passes: options.Passes = None,
    pass_mix: PassMix = None,
    worry_back: options.WorryBack = True,
    split_runs: options.SplitRuns = True,
    reward: Annotated[
        str | None, option("NAME", "win or vegas.", "win, or vegas if passes are limited")
    ] = None,
    seed: options.Seed = 0,
    seeds: Seeds = None,
    steps: Steps = Settings.steps,
    deals: Deals = None,
    validation_deals: ValidationDeals = Settings.validation_deals,
    start_from: StartFrom = None,
    teacher: Annotated[
        str | None, option("PATH", "A run or a weights file of a value network, to distil.", "none")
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
    """Train a value network by TD learning. It plays with a search, as the value agent does."""
    _train("value", context, out, resume)


def _train(method: str, context: Context, out: Path | None, resume: bool) -> None:
    """Train one run, or with `--seeds` one run after another."""
    train = getattr(klondike_training, f"train_{method}")  # first, to report a missing extra
    from klondike_env.checks import InputError, parse_options
    from ..runs.folder import read_run
    from ..runs.groups import check_group, parse_seeds, started_seeds
    from ..train.defaults import settings_for

    typed = options.typed(context, *context.params.keys() - {"out", "resume"})
    controls = {name: typed.pop(name) for name in typed.keys() & _CONTROLS}
    listed = parse_seeds(typed.pop("seeds")) if "seeds" in typed else []
    overrides = parse_options(typed.pop("overrides", ()))
    given, started = typed | overrides, [out]
    if listed:
        if "seed" in given:
            raise InputError("give --seed or --seeds, not both")
        given["seed"], started = max(listed), [*(started_seeds(out) if out else ()), None]
    resumed, device = started[0] if resume else None, controls.get("device", "auto")
    settings, _ = settings_for(method, given, resumed, device)
    with options.output_folder(out, f"{method}-draw{settings.draw}", resume) as folder:
        runs = {folder: given}
        if listed:
            check_group(folder, listed, resume)
            # Started seeds go first: a new seed can join only once they have any raised --steps.
            listed.sort(key=lambda seed: folder / str(seed) not in started)
            runs = {folder / str(seed): asdict(settings) | {"seed": seed} for seed in listed}
        minutes = controls.pop("minutes", math.inf)
        deadline = time.monotonic() + 60 * minutes
        for count, (each, keywords) in enumerate(runs.items(), start=1):
            train(each, resume=resume, minutes=minutes, **controls, **keywords)
            _print_outcome(settings, each)
            minutes = (deadline - time.monotonic()) / 60
            if not read_run(each)["finished"] or (minutes <= 0 and count < len(runs)):
                print(f"Time is up. To continue, repeat the command with --out {folder} --resume")
                break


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
