"""Train and score our rows of the benchmark in docs/results.md, and plot their curves in draw-3.

    python benchmarks/million_steps.py runs/million docs/images/learning-curves.png

It takes about three CPU hours. Finished runs are kept, so it can be stopped and started again.
`--only jax-td` makes one row, and `--draw 3` one column.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated

import typer
from stable_baselines3.common.utils import LinearSchedule

from klondike_agents.learned.shipped import value_weights
from klondike_agents.network.pytorch.running import one_torch_thread
from klondike_env import Rules, env_id
from klondike_training import (
    ValidationCallback,
    evaluate,
    plot_learning_curves,
    train_ppo,
    train_value,
)
from klondike_training.commands.evaluate import DEALS, DRAWS, SEEDS, benchmark
from klondike_training.runs.folder import RUN_FILE, read_run
from klondike_training.train.ppo import build_model
from klondike_training.train.settings import PPOSettings

STEPS = 1_000_000
EXAMPLES = Path(__file__).parents[1] / "examples"


def train_mlp(out: Path, draw: int, seed: int, steps: int) -> None:
    """The settings of `klondike train ppo`, with SB3's own policy and a lower learning rate."""
    model = build_model(PPOSettings(draw=draw, seed=seed), "MlpPolicy", net_arch=[128, 128])
    model.lr_schedule = LinearSchedule(1e-3, 0, 1)
    callback = ValidationCallback(env_id(draw, planning=True), every=steps // 10, folder=out)
    with one_torch_thread():
        model.learn(steps, callback)


def train_example(name: str, out: Path, **options: int) -> None:
    flags = [f"--{option}={value}" for option, value in options.items()]
    subprocess.run([sys.executable, EXAMPLES / name, f"--out={out}", *flags], check=True)


def example(name: str, suffix: str = "pt") -> tuple[Callable[..., object], str]:
    return partial(train_example, name), f"{EXAMPLES / name}:Player:path=RUN/best.{suffix}"


# By name: how it trains, and the agent that its RUN leaves.
ROWS: dict[str, tuple[Callable[..., object], str]] = {
    "value": (partial(train_value, jobs=1), "RUN"),
    "card-ppo": (partial(train_ppo, jobs=1), "RUN"),
    "plain-ppo": example("masked_ppo.py"),
    "jax-ppo": (partial(train_example, "jax_ppo.py"), "RUN"),
    "jax-td": (partial(train_example, "jax_td.py"), "RUN"),
    "mlp-ppo": (train_mlp, "RUN:planning=true"),
    "recurrent-ppo": example("recurrent_ppo.py"),
}


def write_zeros(file: Path, draw: int) -> Path:
    """A value that has learned nothing, to show what the search does by itself."""
    shipped = value_weights(Rules(draw))
    zeros = {name: 0 * array for name, array in shipped.arrays.items()}
    file.write_bytes(replace(shipped, arrays=zeros, origin={}).to_bytes())
    return file


def main(
    folder: Path,
    picture: Path,
    only: Annotated[str | None, typer.Option()] = None,
    only_draw: Annotated[int | None, typer.Option("--draw")] = None,
) -> None:
    rows = {only: ROWS[only]} if only else ROWS
    draws = [only_draw] if only_draw else DRAWS
    for name, draw, seed in product(rows, draws, SEEDS):
        out = folder / f"draw{draw}" / name / str(seed)
        if not ((out / RUN_FILE).exists() and read_run(out)["finished"]):
            shutil.rmtree(out, ignore_errors=True)
            ROWS[name][0](out, draw=draw, seed=seed, steps=STEPS)
    agents = {
        name: agent.replace("RUN", f"{folder}/draw{{draw}}/{name}/{{seed}}")
        for name, (_, agent) in rows.items()
    }
    if "value" in rows:
        agents["value-alone"] = agents["value"] + ":search=false"
    if only_draw:  # `klondike benchmark` insists on both draws
        seeds = {
            f"{name}/{seed}": agent.format(draw=only_draw, seed=seed)
            for (name, agent), seed in product(agents.items(), SEEDS)
        }
        print(evaluate(seeds, draw=only_draw, deals=DEALS))
    else:
        entries = [f"{name}={agent}" for name, agent in agents.items()]
        benchmark(entries, out=folder / "scores", resume=True)
    for draw in draws if "value" in rows else ():
        zeros = write_zeros(folder / f"zeros-draw{draw}.safetensors", draw)
        print(evaluate({"search-alone": zeros}, draw=draw, deals=DEALS).table())
    if 3 in draws:
        plot_learning_curves(folder / "draw3", x="steps").savefig(picture, dpi=110)


if __name__ == "__main__":
    typer.run(main)
