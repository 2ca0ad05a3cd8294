"""`klondike demo`, which is what `make run` runs."""

import sys
from contextlib import ExitStack
from subprocess import DEVNULL, Popen
from typing import Annotated, Any

import klondike_training
from . import options
from .options import option

_POLICY, _VALUE = "ppo, just trained", "value, just trained"
_RIVALS = ("random", "greedy", "tactics", "expert", "ppo", "value", "lookahead")
_VALUE_STEPS = 2  # for each step of PPO, so that the two trainings take about as long
_VALIDATION: dict[str, Any] = {"validations": 5, "validation_deals": 300}
_REVIEWED_GAMES = 1080  # 60 deals for each agent and draw, which take 30 s on two cores
# Compiling holds the GIL, so a second process compiles the later stages while this one trains.
_COMPILE_AHEAD = """from klondike_training import evaluate, review, solve_deals
results = evaluate(["ppo", "lookahead", "expert"], deals=[0])
solve_deals([0]), review(results, deep=False)"""


def demo(
    steps: Annotated[
        int, option("N", "The steps of PPO for each draw. The value network gets twice as many.")
    ] = 200_000,
    deals: options.Deals = "test:300",
    seed: options.Seed = 0,
    out: options.Out = None,
    resume: options.Resume = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
) -> None:
    """Train a policy and a value network, compare them with the shipped agents, and report."""
    from ..runs.deal_lists import parse_deals
    from ..runs.folder import open_run
    from ..runs.workers import count_jobs
    from ..train.settings import PPOSettings

    PPOSettings.checked({"steps": steps, "seed": seed})
    settings = {"steps": steps, "seed": seed, **parse_deals(deals).settings()}
    # A missing extra or device is reported before anything is written.
    train_ppo, train_value = klondike_training.train_ppo, klondike_training.train_value
    from ..train.devices import working_device

    working_device("cpu" if device == "auto" else device)
    with (
        options.output_folder(out, "demo", resume) as folder,
        open_run(folder, "demo", settings, resume=resume),
        ExitStack() as stack,
    ):
        if count_jobs(jobs) > 1:
            compiler = Popen([sys.executable, "-c", _COMPILE_AHEAD], stderr=DEVNULL)
            stack.callback(stack.enter_context(compiler).kill)
        for draw in (1, 3):
            print(f"\nDraw-{draw}: training MaskablePPO and a value network, then playing {deals}")
            shared: dict[str, Any] = {"draw": draw, "seed": seed, "resume": resume, "jobs": jobs}
            training: dict[str, Any] = shared | {"device": device, **_VALIDATION}
            policy = train_ppo(folder / f"train-draw{draw}", steps=steps, **training)

            value = train_value(
                folder / f"value-draw{draw}", steps=_VALUE_STEPS * steps, **training
            )
            agents = {_POLICY: str(policy), _VALUE: str(value)}
            games = folder / f"evaluate-draw{draw}"
            agents |= {name: name for name in _RIVALS}
            results = klondike_training.evaluate(agents, deals=deals, out=games, **shared)
            klondike_training.print_results(results, paired=False)
        print("\nReviewing the games on the first deals, and writing the report")
        report = klondike_training.write_report(folder, review=_REVIEWED_GAMES, jobs=jobs)
    print(f"\nThe run is saved in {folder}. Open {report} in a browser.")
