"""Measure luck adjustment: its gain in variance, its time, and the coverage of its intervals.

The figures are in docs/results.md.

python benchmarks/luck.py
"""

import time

import numpy as np

from klondike_training import Results, evaluate
from klondike_training.evaluation.luck import without_luck
from klondike_training.evaluation.statistics import estimate_adjusted_rate


def results_of(results: Results, agent: str, column: str = "won") -> np.ndarray:
    """Return an agent's result on each deal in two rows: as played, and luck-adjusted."""
    played = results.played(agent)
    raw = played.games[column].to_numpy(float)
    return np.array([raw, without_luck(raw, played.luck())])


def report_gains() -> None:
    wins = evaluate(["value", "ppo", "expert", "random"], deals="test:1000")
    dollars = evaluate("value", passes=3, deals="test:1000")
    evaluate("expert", deals="0:1").summary(adjusted=True)  # loads the kernels
    start = time.process_time()
    figures = {f"`{agent}`": results_of(wins, agent) for agent in wins.agents}
    print(f"Judging takes {(time.process_time() - start) / 4:.1f} ms a game")
    figures["`value` less `ppo`"] = figures["`value`"] - figures["`ppo`"]
    figures["`value`'s dollars, three passes"] = results_of(dollars, "value", "vegas_score")
    for name, (raw, adjusted) in figures.items():
        print(f"{name}: variance / {raw.var() / adjusted.var() if raw.var() else 1:.1f}")


def report_coverage(deals: int = 30_000) -> None:
    """Print how often the intervals of disjoint sets of deals hold the rate on all of them."""
    games, _, luck, _ = evaluate("ppo", draw=1, deals=f"validation:{deals}").played("ppo")
    won = games["won"].to_numpy(float)
    truth = without_luck(won, luck()).mean()
    print(f"ppo, draw-1: {won.mean():.2%} as played, {truth:.2%} adjusted")
    for size in (30, 100, 300, 1000):
        sets = zip(won.reshape(-1, size), luck().reshape(-1, size), strict=True)
        intervals = [estimate_adjusted_rate(without_luck(*each)) for each in sets]
        covered = np.mean([low <= truth <= high for _, low, high in intervals])
        print(f"{len(intervals):,} sets of {size:,}: {covered:.1%} cover it")


if __name__ == "__main__":
    report_gains()
    report_coverage()
