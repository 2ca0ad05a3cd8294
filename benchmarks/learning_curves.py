"""The `ppo` recipe over three seeds, beside a plain MLP and beside training at the table.

    python benchmarks/learning_curves.py runs/curves docs/images/learning-curves.png

Finished runs in the folder are kept, so it can be stopped and started again.
"""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from stable_baselines3.common.utils import LinearSchedule

from klondike_env import env_id
from klondike_training import ValidationCallback, train_ppo
from klondike_training.train.devices import one_torch_thread
from klondike_training.train.ppo_sb3 import build_model
from klondike_training.train.settings import PPOSettings

SEEDS = range(3)
RECIPES = {
    "card": ("card policy, planning moves", "#0072b2"),
    "table": ("card policy, table moves", "#009e73"),
    "mlp": ("128 x 128 MLP, planning moves", "#d55e00"),
}
MLP_LEARNING_RATE = 1e-3


def curve(folder: Path, recipe: str, draw: int, seed: int, steps: int) -> pd.DataFrame:
    out = folder / f"{recipe}-draw{draw}-seed{seed}-{steps}"
    if recipe != "mlp":
        train_ppo(out, draw=draw, seed=seed, steps=steps, table=recipe == "table", resume=True)
    elif not (out / "progress.csv").exists():
        out.mkdir(parents=True, exist_ok=True)
        mlp_curve(draw, seed, steps).to_csv(out / "progress.csv", index=False)
    return pd.read_csv(out / "progress.csv").assign(recipe=recipe, draw=draw, seed=seed)


def mlp_curve(draw: int, seed: int, steps: int) -> pd.DataFrame:
    model = build_model(PPOSettings(draw=draw, seed=seed), "MlpPolicy", net_arch=[128, 128])
    model.lr_schedule = LinearSchedule(MLP_LEARNING_RATE, 0, 1)
    callback = ValidationCallback(env_id(draw, planning=True), every=steps // 10)
    with one_torch_thread():
        model.learn(steps, callback)
    return pd.DataFrame(callback.curve)


def plot(curves: pd.DataFrame) -> Figure:
    draws = curves["draw"].nunique()
    figure = Figure(figsize=(1.2 + 4.4 * draws, 4.4), layout="constrained")
    panels = figure.subplots(1, draws, squeeze=False)[0]
    for axes, (draw, rows) in zip(panels, curves.groupby("draw"), strict=True):
        for recipe, (label, colour) in RECIPES.items():
            runs = rows[rows["recipe"] == recipe]
            for _, run in runs.groupby("seed"):
                axes.plot(run["steps"], run["win_rate"], color=colour, alpha=0.3, linewidth=1)
            mean = runs.groupby("steps")["win_rate"].mean()
            axes.plot(mean, color=colour, linewidth=2.2, label=label)
        axes.set(title=f"Draw-{draw}", xlabel="training steps", xlim=0, ylim=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    panels[0].set_ylabel("wins on validation:1000")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=2 * draws - 1, frameon=False)
    return figure


def main(
    folder: Path,
    picture: Path,
    draw: Annotated[list[int] | None, typer.Option(show_default="1 and 3")] = None,
    steps: int = 300_000,
) -> None:
    runs = [(recipe, each, seed) for each in draw or (1, 3) for recipe in RECIPES for seed in SEEDS]
    curves = pd.concat(curve(folder, *run, steps) for run in runs)
    plot(curves).savefig(picture, dpi=110)
    print(curves.groupby(["draw", "recipe", "seed"])["win_rate"].last().unstack())


if __name__ == "__main__":
    typer.run(main)
