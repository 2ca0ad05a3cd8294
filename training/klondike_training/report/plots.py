"""The report's plots, each as a matplotlib figure.

All take runs as `write_report` does: `Results`, run folders, or folders with runs inside. Each
set of rules and deals gets a panel of its own. Agents labelled `NAME/SEED` are shown as one method.
"""

from collections.abc import Iterable

from matplotlib.figure import Figure

from klondike_env.checks import check_choice
from klondike_training.evaluation.metrics import DOLLARS, SCORE
from klondike_training.report import plot_panels
from klondike_training.report.comparison import Comparison
from klondike_training.report.curves import CLOCK_TITLES, fairest_clock
from klondike_training.report.sources import RunsLike, Sources

_SCORES = {None: None, "standard": SCORE, "vegas": DOLLARS}


def plot_win_rates(*runs: RunsLike) -> Figure:
    """Win rates with 95% intervals, against the range that people reach and the ceiling."""
    return plot_panels.win_rates(_comparisons(runs, "win_rate"))


def plot_differences(*runs: RunsLike, metric: str | None = None) -> Figure:
    """Each agent's lead over the next best on the same deals, with its 95% interval.

    `metric` is as in `Results.by_method`: by default wins, or dollars where passes are limited.
    """
    paired = [comparison for comparison in _comparisons(runs, metric) if comparison.has_pairs]
    if not paired:
        raise ValueError("differences need two agents that played the same deals and rules")
    return plot_panels.differences(paired)


def plot_endings(*runs: RunsLike) -> Figure:
    """How games ended: won, conceded, locked, at the step limit, or by an illegal move."""
    return plot_panels.endings(_comparisons(runs))


def plot_cards_left(*runs: RunsLike) -> Figure:
    """How far lost games got, by the number of cards that were still face down."""
    return plot_panels.cards_left(_comparisons(runs))


def plot_scores(*runs: RunsLike, score: str | None = None) -> Figure:
    """Mean `"standard"` or `"vegas"` scores. The default is Vegas where passes are limited."""
    check_choice("score", score, _SCORES)
    return plot_panels.scores(_comparisons(runs), _SCORES[score])


def plot_learning_curves(*runs: RunsLike, x: str | None = None) -> Figure:
    """Validation results with 95% bands, over `"steps"`, `"seconds"` or `"cpu_seconds"`.

    The default is steps, or CPU seconds where different trainers share a panel. Runs in folders
    `NAME/SEED` are one method, whose mean is drawn over a thin line for each seed.

    A run may also be a DataFrame with the columns of `progress.csv`, of which `steps` and one of
    `win_rate`, `dollars` and `score` are enough. Columns `method` and `seed` tell its runs apart.
    """
    check_choice("x", x, [None, *CLOCK_TITLES])
    if not (curves := Sources(runs).curves()):
        raise ValueError("learning curves need a training run that has been validated")
    clock = x or fairest_clock(curves)
    for curve in curves:
        if not curve.has_clock(clock):
            raise ValueError(f"the curve of {curve.name} lacks {clock}; choose another x")
    return plot_panels.learning_curves(curves, clock)


def _comparisons(runs: Iterable[RunsLike], metric: str | None = None) -> list[Comparison]:
    if not (comparisons := Sources(runs).comparisons(metric)):
        raise ValueError("this plot needs an evaluation with at least one game")
    return comparisons
