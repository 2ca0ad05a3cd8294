"""Do `value` and `lookahead` win as often as they say they will?

    python benchmarks/calibration.py runs/test-draw1 runs/test-draw3 docs/images/calibration.png

It goes through the first 2,000 games of each agent in the given evaluations, and asks for the
estimate again at every third decision. Decisions of one game share its result, so the intervals
come from resampling whole games.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from klondike_agents import load
from klondike_env import Game
from klondike_env.engine.planning import is_as_good_as_won
from klondike_training import Results, load_results

COLOURS = {"value": "#d55e00", "lookahead": "#0072b2"}
STRIDE = 3


def decisions(game: Game, moves: str) -> Iterator[np.ndarray]:
    """The observations in which a line is chosen: once the stock is seen, and as cards turn."""
    face_down = None
    for move in [*moves.split(), None]:
        table = game.state
        if not table.never_drawn and table.face_down.sum() != face_down:
            face_down = table.face_down.sum()
            if is_as_good_as_won(table):
                return
            yield game.observation()
        if move:
            game.play(move)


def estimates(results: Results, agent: str, deals: int) -> pd.DataFrame:
    searcher = load(agent, results.rules.draw).inner.searcher(1)
    rows = []
    for game in results.games.query("agent == @agent").head(deals).itertuples():
        seen = list(decisions(Game.deal(game.deal, results.rules), game.moves))
        for observation in seen[game.deal % STRIDE :: STRIDE]:
            rows.append((game.deal, searcher.best_plans(observation[None])[0].estimate, game.won))
    return pd.DataFrame(rows, columns=["deal", "estimate", "won"])


def by_tenths(rows: pd.DataFrame) -> pd.DataFrame:
    """Group estimates by the nearest tenth, and compare each group's mean with its win rate."""
    rows = rows.assign(tenth=rows["estimate"].round(1))
    table = rows.groupby("tenth").agg(
        decisions=("won", "size"), estimate=("estimate", "mean"), won=("won", "mean")
    )
    wins, counts = (
        rows.pivot_table("won", "deal", "tenth", how, fill_value=0).to_numpy(float)
        for how in ("sum", "count")
    )
    resamples = np.random.default_rng(0).poisson(size=(1000, len(wins)))
    rates = resamples @ wins / (resamples @ counts)
    table["low"], table["high"] = np.nanquantile(rates, [0.025, 0.975], axis=0)
    return table


def main(runs: list[Path], picture: Path, deals: int = 2000) -> None:
    figure = Figure(figsize=(4.2 * len(runs), 4.2), layout="constrained")
    for axes, run in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs, strict=True):
        results = load_results(run)
        axes.axline((0, 0), (1, 1), color="0.6", linewidth=1, linestyle="--")
        for agent, colour in COLOURS.items():
            table = by_tenths(estimates(results, agent, deals))
            print(f"\n{agent}, {results.rules}\n{table.round(3)}")
            errors = [table["won"] - table["low"], table["high"] - table["won"]]
            axes.errorbar(
                table["estimate"], table["won"], errors, fmt="o-", ms=4, color=colour, label=agent
            )
        axes.set(title=f"Draw-{results.rules.draw}", xlabel="estimated chance", ylabel="games won")
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    typer.run(main)
