"""`klondike demo`, which is what `make run` runs."""

from typing import Annotated, Any

from typer import Option

import klondike_training
from klondike_training.commands import options
from klondike_training.commands.output import output_folder

_RIVALS = ("random", "greedy", "tactics", "expert", "ppo", "value", "lookahead")


def demo(
    steps: Annotated[int, Option(metavar="N", help="Of training, for each draw.")] = 450_000,
    deals: options.Deals = "test:1000",
    seed: options.Seed = 0,
    out: options.Out = None,
    resume: options.Resume = False,
    jobs: options.Jobs = None,
) -> None:
    """Train PPO on both draws, play it against the shipped agents, and write a report."""
    from klondike_training.runs.folder import open_run
    from klondike_training.runs.specs import parse_deals
    from klondike_training.train.settings import PPOSettings

    PPOSettings.checked({"steps": steps, "seed": seed})
    settings = {"steps": steps, "seed": seed, **parse_deals(deals).settings()}
    train = klondike_training.train_ppo  # a missing extra shows before anything is written
    with (
        output_folder(out, "demo", resume) as folder,
        open_run(folder, "demo", settings, resume=resume),
    ):
        for draw in (1, 3):
            print(f"\nDraw-{draw}: training MaskablePPO for {steps:,} steps, then playing {deals}")
            shared: dict[str, Any] = {"draw": draw, "seed": seed, "resume": resume, "jobs": jobs}
            trained = train(folder / f"train-draw{draw}", steps=steps, **shared)
            agents = {"ppo, just trained": str(trained)} | {name: name for name in _RIVALS}
            games = folder / f"evaluate-draw{draw}"
            results = klondike_training.evaluate(agents, deals=deals, out=games, **shared)
            klondike_training.print_results(results, paired=False)
        report = klondike_training.write_report(folder)
    print(f"\nThe run is saved in {folder}. Open {report} in a browser.")
