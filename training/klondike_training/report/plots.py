"""The report's plots, each as a function that returns a matplotlib figure.

Every function takes runs as `write_report` does: `Results`, run folders, or folders with runs
inside. Each combination of rules and deals gets a panel of its own. Agents labelled `NAME/SEED` are
the seeds of one method, and share a row.
"""

import functools
import textwrap
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, FuncFormatter

from klondike_env.checks import InputError, check_choice
from klondike_env.engine.state import DEALT_FACE_DOWN
from klondike_env.rules import rules_in_words
from ..evaluation.metrics import DOLLARS, SCORE, WIN_RATE, Metric
from ..evaluation.statistics import Estimate
from ..pages import plot_style
from ..pages.plot_style import FAINT, GREEN, INK, LINE_HEIGHT, PALE_GREEN, SMALL, as_labels
from .comparison import Comparison, people
from .curves import CLOCK_TITLES, Curve, by_game, by_method, fairest_clock, mean_curve
from .sources import RunsLike, Sources

_SCORES = {None: None, "standard": SCORE, "vegas": DOLLARS}


def plot_win_rates(*runs: RunsLike) -> Figure:
    """Plot win rates with their 95% intervals.

    A band marks the win rates of people. A dashed line marks the ceiling, which is the share of
    deals that can be won when every card is known.

    Args:
        runs: `Results`, folders of evaluations, or folders with evaluations inside.

    Returns:
        A matplotlib figure, with a panel for each combination of rules and deals.

    Example:
        ```python
        plot_win_rates(results).savefig("win-rates.pdf")
        ```
    """
    return _by_agent(_draw_win_rates, _comparisons(runs, "win_rate"), margins=1.15)


def plot_differences(*runs: RunsLike, metric: str | None = None) -> Figure:
    """Plot each agent's lead over the next best on the same deals, with its 95% interval.

    Args:
        runs: `Results`, folders of evaluations, or folders with evaluations inside.
        metric: `"win_rate"`, `"score"` or `"vegas_score"`. The default is the win rate, or the
            Vegas score if passes are limited.

    Returns:
        A matplotlib figure, with a panel for each combination of rules and deals.

    Example:
        ```python
        plot_differences(results, metric="score").savefig("leads.pdf")
        ```
    """
    paired = [comparison for comparison in _comparisons(runs, metric) if comparison.has_pairs]
    if not paired:
        raise InputError("differences need two agents that played the same deals and rules")
    return _by_agent(_draw_differences, paired, row_height=0.44, by_pair=True)


def plot_endings(*runs: RunsLike) -> Figure:
    """Plot how each agent's games ended, such as won, conceded or at the step limit.

    Args:
        runs: `Results`, folders of evaluations, or folders with evaluations inside.

    Returns:
        A matplotlib figure, with a panel for each combination of rules and deals.

    Example:
        ```python
        plot_endings("runs/evaluate-1").savefig("endings.pdf")
        ```
    """
    return _by_agent(_draw_endings, _comparisons(runs), margins=1.25)


def plot_cards_left(*runs: RunsLike) -> Figure:
    """Plot a histogram, for each agent, of the cards still face down when its games were lost.

    Args:
        runs: `Results`, folders of evaluations, or folders with evaluations inside.

    Returns:
        A matplotlib figure, with a panel for each combination of rules and deals.

    Example:
        ```python
        plot_cards_left(results).savefig("cards-left.pdf")
        ```
    """
    return _by_agent(_draw_cards_left, _comparisons(runs), row_height=0.42, margins=1.25)


def plot_scores(*runs: RunsLike, score: str | None = None) -> Figure:
    """Plot mean scores with their 95% intervals.

    Args:
        runs: `Results`, folders of evaluations, or folders with evaluations inside.
        score: `"standard"` or `"vegas"`. The default is Vegas if passes are limited.

    Returns:
        A matplotlib figure, with a panel for each combination of rules and deals.

    Example:
        ```python
        plot_scores(results, score="vegas").savefig("dollars.pdf")
        ```
    """
    check_choice("score", score, _SCORES)
    return _by_agent(functools.partial(_draw_scores, metric=_SCORES[score]), _comparisons(runs))


def plot_learning_curves(*runs: RunsLike, x: str | None = None) -> Figure:
    """Plot validation results during training, with their 95% intervals.

    Runs in folders `NAME/SEED` are one method if their settings agree. The method's mean is then
    drawn over a thin line for each seed.

    Args:
        runs: Folders of training runs, folders with runs inside, or DataFrames. A DataFrame needs
            the column `steps` and one of `win_rate`, `dollars` and `score`, and may have any other
            column of `progress.csv`. The columns `method` and `seed` tell its runs apart. The CSV
            log of Stable-Baselines3, with `ValidationCallback`, can be passed as pandas reads it.
        x: `"steps"`, `"seconds"` or `"cpu_seconds"`. The default is steps, or CPU seconds if
            different trainers share a panel. A row that lacks it is left out, with a warning.

    Returns:
        A matplotlib figure, with a panel for each combination of rules and metric.

    Example:
        ```python
        plot_learning_curves("runs/ppo", "runs/value", x="seconds").savefig("curves.pdf")
        ```
    """
    check_choice("x", x, [None, *CLOCK_TITLES])
    if not (curves := Sources(runs).curves()):
        raise InputError("learning curves need a training run that has been validated")
    clock = x or fairest_clock(curves)
    games = by_game([curve.over(clock) for curve in curves])
    height = 3.1 + LINE_HEIGHT * max(len(by_method(game)) for game in games)  # with the legend
    return plot_style.panels(functools.partial(_draw_curves, clock=clock), games, height)


def _comparisons(runs: Iterable[RunsLike], metric: str | None = None) -> list[Comparison]:
    if not (comparisons := Sources(runs).comparisons(metric)):
        raise InputError("this plot needs an evaluation with at least one game")
    return comparisons


_PEOPLE_BAND = "#f6e3b4"
_ABOVE_ROWS = -0.85
_LONGEST_MARK_LINE = 24  # characters


def _by_agent(
    draw: Callable[[Axes, Comparison], None],
    comparisons: Sequence[Comparison],
    row_height: float = 0.32,
    margins: float = 0.95,
    by_pair: bool = False,
) -> Figure:
    """Return a figure with a row for each method, or `by_pair` for each method and the next.

    `row_height` and `margins` are in inches. Rows are taller if their labels need it.
    """
    lines = max(label.count("\n") + 1 for each in comparisons for label in _labels(each).values())
    row_height = max(row_height, 0.08 + LINE_HEIGHT * lines * (2 if by_pair else 1))
    rows = max(2, *(len(comparison.methods) for comparison in comparisons)) - by_pair
    return plot_style.panels(draw, comparisons, margins + row_height * rows)


def _labels(comparison: Comparison) -> dict[str, str]:
    """Return the text that names each method's row, with any marks on lines under the name."""
    methods = comparison.methods
    pairs = zip(methods, as_labels([method.label for method in methods]), strict=True)
    wrap = textwrap.TextWrapper(_LONGEST_MARK_LINE).fill
    return {method.label: "\n".join([text, *map(wrap, method.marks)]) for method, text in pairs}


def _name_agents(axes: Axes, comparison: Comparison, headroom: float = 0) -> None:
    plot_style.set_title(axes, comparison.title)
    plot_style.set_rows(axes, list(_labels(comparison).values()), headroom)


def _draw_estimates(
    axes: Axes, estimates: Sequence[Estimate], text: Callable[[float], str]
) -> None:
    """Draw a dot and an interval in each row, and write the value to the right of the plot."""
    for row, (value, low, high) in enumerate(estimates):
        axes.plot([low, high], [row, row], color=INK, linewidth=1.2, marker="|", markersize=6)
        axes.plot(value, row, "o", color=GREEN, markersize=4.5, clip_on=False)
        plot_style.write_beside(axes, row, text(value))


def _draw_methods(axes: Axes, comparison: Comparison, metric: Metric) -> None:
    """Draw each method's estimate, and under it a small triangle for each of its seeds."""
    _draw_estimates(axes, [method.estimate(metric) for method in comparison.methods], metric.text)
    for row, method in enumerate(comparison.methods):
        if method.seeds:
            means = method.seed_means(metric)
            axes.plot(means, [row + 0.2] * len(means), "^", color=FAINT, markersize=2.5)


def _remark(axes: Axes, text: str, x: float, y: float, side: str) -> None:
    offset = (-4 if side == "right" else 0), 0
    axes.annotate(
        text, (x, y), offset, textcoords="offset points", ha=side, va="center", size=SMALL, c=INK
    )


def _percent() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:.4g}%")


def _dollars() -> FuncFormatter:
    return FuncFormatter(
        lambda x, _: plot_style.with_minus_signs(f"{'-' * int(x < 0)}\\${abs(x):g}")
    )


def _draw_win_rates(axes: Axes, comparison: Comparison) -> None:
    rates = [method.estimate(WIN_RATE).value for method in comparison.methods]
    _name_agents(axes, comparison, headroom=0.6 if comparison.ceiling else 0)
    if usual := people(comparison.rules):
        axes.axvspan(*usual, color=_PEOPLE_BAND, linewidth=0, alpha=0.7, zorder=0.6)
        _remark(axes, "people", sum(usual) / 2, _ABOVE_ROWS, "center")
    if ceiling := comparison.ceiling:
        axes.axvspan(ceiling.low, ceiling.high, color=FAINT, linewidth=0, alpha=0.2)
        axes.axvline(ceiling.low, color=FAINT, linewidth=1, linestyle="--")
        _remark(axes, "ceiling", ceiling.low, _ABOVE_ROWS, "right")
    axes.barh(range(len(rates)), rates, 0.56, color=PALE_GREEN)
    _draw_methods(axes, comparison, WIN_RATE)
    axes.set(xlim=(0, 1 if ceiling else None), xlabel="deals won, with 95% interval")
    axes.xaxis.set_major_formatter(_percent())


def _draw_differences(axes: Axes, comparison: Comparison) -> None:
    leads, labels, metric = comparison.leads(), _labels(comparison), comparison.metric
    names = [f"{labels[lead.first.label]}\nover {labels[lead.second.label]}" for lead in leads]
    plot_style.set_title(axes, comparison.title)
    plot_style.set_rows(axes, names)
    axes.axvline(0, color=FAINT, linewidth=1)
    scale = 100 if metric is WIN_RATE else 1
    points = [Estimate(*(scale * number for number in lead.estimate)) for lead in leads]
    _draw_estimates(axes, points, lambda lead: metric.lead_text(lead / scale))
    axes.set_xlabel(f"lead in {metric.unit}, with 95% interval")


def _draw_endings(axes: Axes, comparison: Comparison) -> None:
    shares = [
        method.games["end_reason"].value_counts(normalize=True) for method in comparison.methods
    ]
    _name_agents(axes, comparison)
    colours = {"won": GREEN} | plot_style.LOSS_COLOURS
    starts = np.zeros(len(shares))
    for reason, colour in colours.items():
        widths = np.array([share.get(reason, 0.0) for share in shares])
        if widths.any():
            name = reason.replace("_", " ")
            bars = axes.barh(range(len(shares)), widths, 0.7, left=starts, color=colour, label=name)
            texts = [f"{width:.0%}" if width >= 0.09 else "" for width in widths]
            ink = "white" if reason == "won" else INK
            axes.bar_label(bars, texts, label_type="center", fontsize=SMALL, color=ink)
        starts += widths
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(_percent())
    plot_style.legend_below(axes, *axes.get_legend_handles_labels())


def _draw_cards_left(axes: Axes, comparison: Comparison) -> None:
    """Draw a histogram in each row, each to its own scale, with the median's bar highlighted."""
    counts = np.arange(DEALT_FACE_DOWN + 1)
    edges = np.arange(DEALT_FACE_DOWN + 2) - 0.5
    _name_agents(axes, comparison)
    for row, method in enumerate(comparison.methods):
        left, floor = method.losses["face_down"], row + 0.4
        if len(left):
            games = np.histogram(left, edges)[0]
            tops = floor - 0.78 * games / max(games.max(), 1)
            median = np.where(counts == left.quantile(interpolation="lower"), tops, floor)
            axes.stairs(tops, edges, baseline=floor, fill=True, color=PALE_GREEN, linewidth=0)
            axes.stairs(median, edges, baseline=floor, fill=True, color=GREEN, linewidth=0)
        axes.axhline(floor, color=plot_style.GRID, linewidth=0.8, zorder=0)
    axes.grid(visible=False)
    axes.set(xlim=(-0.7, DEALT_FACE_DOWN + 0.7), xticks=counts[::3])
    axes.set_xlabel("cards left face down in a lost game")
    # A legend, and not a colour's name, since the report's dark theme inverts its plots.
    plot_style.legend_below(axes, [Patch(color=GREEN)], ["median"])


def _draw_scores(axes: Axes, comparison: Comparison, metric: Metric | None) -> None:
    metric = metric or (SCORE if comparison.rules.passes is None else DOLLARS)
    _name_agents(axes, comparison)
    axes.axvline(0, color=FAINT, linewidth=1)
    _draw_methods(axes, comparison, metric)
    if metric is DOLLARS:
        axes.xaxis.set_major_formatter(_dollars())
    axes.set_xlabel(f"{'Vegas' if metric is DOLLARS else 'mean'} {metric.title}, with 95% interval")


def _draw_curves(axes: Axes, curves: Sequence[Curve], clock: str) -> None:
    rules, metric, methods = curves[0].rules, curves[0].metric, by_method(curves)
    plot_style.set_title(axes, rules_in_words(rules).capitalize() if rules else "")
    styles = cycle(product(("-", "--", ":"), plot_style.CURVE_COLOURS))
    lines = [
        _draw_method(axes, seeds, clock, color=colour, linestyle=dashes)
        for seeds, (dashes, colour) in zip(methods.values(), styles, strict=False)
    ]
    if metric is WIN_RATE:
        axes.set(ylim=(0, None), ylabel="validation deals won")
        axes.yaxis.set_major_formatter(_percent())
        if usual := rules and people(rules):
            axes.axhspan(*usual, color=_PEOPLE_BAND, linewidth=0, alpha=0.7, zorder=0.6)
            axes.set_ylim(0, max(axes.get_ylim()[1], usual[1]))
            _remark(axes, "people", axes.get_xlim()[1], sum(usual) / 2, "right")
    else:
        axes.set_ylabel(f"{metric.title} in validation")
    if metric is DOLLARS:
        axes.axhline(0, color=FAINT, linewidth=1)
        axes.yaxis.set_major_formatter(_dollars())
    axes.set(xlim=(0, None), xlabel=CLOCK_TITLES[clock])
    large = EngFormatter(sep="")  # It writes 0.2 as 200m, which would read as minutes.
    axes.xaxis.set_major_formatter(lambda tick, _: large(tick) if tick >= 1 else f"{tick:g}")
    axes.grid(axis="y", color=plot_style.GRID)
    # The leading space is there because matplotlib leaves out a label that starts with `_`.
    names = [
        f" {label}{_about(seeds)}"
        for label, seeds in zip(as_labels(list(methods)), methods.values(), strict=True)
    ]
    plot_style.legend_below(axes, lines, names)


def _about(seeds: Sequence[Curve]) -> str:
    """Return what follows a method's name in the legend, such as `, 3 seeds, unfinished`."""
    count = len({curve.info.get("settings", {}).get("seed", curve.name) for curve in seeds})
    is_unfinished = any(curve.info and not curve.info.get("finished") for curve in seeds)
    counted = f", {count} seed{'s' * (count > 1)}" * (len(seeds) > 1)
    has_seen = any(curve.trained_on for curve in seeds)
    return counted + ", unfinished" * is_unfinished + ",\n trained on these deals" * has_seen


def _draw_method(axes: Axes, seeds: Sequence[Curve], clock: str, **style: Any) -> Line2D:
    """Draw one run with its interval, or the mean of several seeds over a thin line for each."""
    if len(seeds) == 1:
        x, value, low, high = (seeds[0].points[name] for name in (clock, "value", "low", "high"))
        axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
        return axes.plot(x, value, marker="o", markersize=3, **style)[0]
    for seed in seeds:
        x, value = seed.points[clock], seed.points["value"]
        axes.plot(x, value, linewidth=0.7, alpha=0.45, marker=".", markersize=2, **style)
    mean = mean_curve(seeds, clock)
    return axes.plot(mean.index, mean, linewidth=2.2, marker="o" * (len(mean) == 1), **style)[0]
