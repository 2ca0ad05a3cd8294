"""The table and the plot of docs/results.md, from finished evaluations.

python benchmarks/win_rates.py runs/test-draw1 runs/test-draw3 docs/images/win-rate-time.png
"""

from pathlib import Path

import pandas as pd
import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from klondike_training import load_results
from klondike_training.evaluation.printing import format_duration

# The best public player that sees no face-down card. docs/results.md has the sources.
LONELYBOT = {1: (0.689, "a third party's run"), 3: (0.476, "published")}
LONELYBOT_SECONDS = {3: 4.3}
OURS, THEIRS = "#0072b2", "#d55e00"


def table(summary: pd.DataFrame) -> str:
    lines = [
        "| Agent | Wins | 95% interval | Of winnable deals | CPU a game |",
        "|---" + "|--:" * 4 + "|",
    ]
    for agent, row in summary.sort_values("win_rate", ascending=False).iterrows():
        interval = f"{100 * row.low:.1f} to {row.high:.1%}"
        cells = [f"`{agent}`", f"{row.win_rate:.1%}", interval, f"{row.winnable_win_rate:.1%}"]
        lines.append(f"| {' | '.join(cells)} | {format_duration(row.seconds)} |")
    return "\n".join(lines)


def plot(axes: Axes, summary: pd.DataFrame, draw: int) -> None:
    errors = [summary["win_rate"] - summary["low"], summary["high"] - summary["win_rate"]]
    axes.errorbar(summary["seconds"], summary["win_rate"], errors, fmt="o", ms=4, color=OURS)
    crowded = {"expert": (5, 4), "tactics": (5, -11)} if draw == 1 else {"tactics": (5, 4)}
    for agent, row in summary.iterrows():
        offset = crowded.get(agent, (6, -3))
        axes.annotate(agent, (row.seconds, row.win_rate), offset, textcoords="offset points")
    rate, source = LONELYBOT[draw]
    axes.axhline(rate, color=THEIRS, linewidth=1, linestyle="--", zorder=0)
    axes.annotate(f"lonelybot ({source})", (9, rate - 0.05), ha="right", color=THEIRS)
    if draw in LONELYBOT_SECONDS:
        axes.plot(LONELYBOT_SECONDS[draw], rate, "s", ms=5, color=THEIRS)
    axes.set(title=f"Draw-{draw}", xlabel="CPU time a game", xscale="log")
    axes.set(xlim=(2e-5, 10), ylim=(-0.03, 0.85))
    axes.set_xticks([1e-4, 1e-3, 0.01, 0.1, 1], ["0.1 ms", "1 ms", "10 ms", "0.1 s", "1 s"])
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def main(runs: list[Path], picture: Path) -> None:
    figure = Figure(figsize=(4.6 * len(runs), 3.9), layout="constrained")
    panels = figure.subplots(1, len(runs), squeeze=False)[0]
    for axes, results in zip(panels, map(load_results, runs), strict=True):
        print(f"\n{results.rules} on {results.info['deals']}\n\n{table(results.summary())}")
        plot(axes, results.summary(), results.rules.draw)
    panels[0].set_ylabel("deals won")
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    typer.run(main)
