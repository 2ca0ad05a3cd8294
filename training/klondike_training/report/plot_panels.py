"""What each plot draws, from comparisons and curves that are already loaded."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter

from klondike_env.engine.state import DEALT_FACE_DOWN
from klondike_env.rules import rules_in_words
from klondike_training.report import plot_style
from klondike_training.report.comparison import SCORE_NAMES, Comparison, Estimate
from klondike_training.report.curves import CLOCKS, Curve
from klondike_training.report.plot_style import FAINT, GREEN, INK, PALE_GREEN, SMALL, as_label
from klondike_training.report.reference_rates import people

_LOSS_COLOURS = {"conceded": "#c9cfcc", "locked": plot_style.SKY, "step_limit": plot_style.ORANGE}
_CURVE_COLOURS = (
    GREEN,
    plot_style.ORANGE,
    plot_style.BLUE,
    plot_style.PURPLE,
    plot_style.VERMILION,
    INK,
)
_PEOPLE_BAND = "#f6e3b4"
_ABOVE_ROWS = -0.85


def win_rates(comparisons: Sequence[Comparison]) -> Figure:
    return _by_agent(_draw_win_rates, comparisons, margins=1.15)


def differences(comparisons: Sequence[Comparison]) -> Figure:
    return _by_agent(_draw_differences, comparisons, row_height=0.44, margins=0.55)


def endings(comparisons: Sequence[Comparison]) -> Figure:
    return _by_agent(_draw_endings, comparisons, margins=1.15)


def cards_left(comparisons: Sequence[Comparison]) -> Figure:
    return _by_agent(_draw_cards_left, comparisons, row_height=0.42)


def scores(comparisons: Sequence[Comparison], column: str | None = None) -> Figure:
    return _by_agent(functools.partial(_draw_scores, column=column), comparisons)


def learning_curves(curves: Sequence[Curve], clock: str) -> Figure:
    groups = by_rules(curves)
    height = 3.2 + 0.1 * max(map(len, groups))  # with room for the legend
    return plot_style.panels(functools.partial(_draw_curves, clock=clock), groups, height)


def by_rules(curves: Sequence[Curve]) -> list[list[Curve]]:
    groups = defaultdict(list)
    for curve in sorted(curves, key=lambda curve: curve.rules.draw):
        groups[curve.rules].append(curve)
    return list(groups.values())


def fairest_clock(curves: Sequence[Curve]) -> str:
    """Steps, unless methods that count them differently share a panel."""
    is_mixed = any(len({curve.method for curve in group}) > 1 for group in by_rules(curves))
    return "cpu_seconds" if is_mixed else "steps"


def _by_agent(
    draw: Callable[[Axes, Comparison], None],
    comparisons: Sequence[Comparison],
    row_height: float = 0.32,
    margins: float = 0.95,
) -> Figure:
    rows = max(2, *(len(comparison.entries) for comparison in comparisons))
    return plot_style.panels(draw, comparisons, margins + row_height * rows)


def _name_agents(axes: Axes, comparison: Comparison, headroom: float = 0) -> None:
    plot_style.set_title(axes, comparison.title)
    plot_style.set_rows(axes, [as_label(entry.label) for entry in comparison.entries], headroom)


def _draw_estimates(axes: Axes, estimates: Sequence[Estimate], form: str) -> None:
    """In each row a dot, its interval and its value."""
    for row, (value, low, high) in enumerate(estimates):
        axes.plot([low, high], [row, row], color=INK, linewidth=1.2, marker="|", markersize=6)
        axes.plot(value, row, "o", color=GREEN, markersize=4.5, clip_on=False)
        text = format(value, form).replace("-", "\N{MINUS SIGN}")
        end = float(np.fmax(high, value)), row
        axes.annotate(text, end, (6, 0), textcoords="offset points", va="center", fontsize=SMALL)


def _remark(axes: Axes, text: str, x: float, y: float, side: str) -> None:
    offset = (-4 if side == "right" else 0), 0
    axes.annotate(
        text, (x, y), offset, textcoords="offset points", ha=side, va="center", size=SMALL, c=FAINT
    )


def _percent() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:.4g}%")


def _make_room_for_values(axes: Axes) -> None:
    left, right = axes.get_xlim()
    axes.set_xlim(left, right + 0.14 * (right - left))


def _draw_win_rates(axes: Axes, comparison: Comparison) -> None:
    rates = [entry.win_rate for entry in comparison.entries]
    _name_agents(axes, comparison, headroom=0.6 if comparison.ceiling else 0)
    if usual := people(comparison.rules):
        axes.axvspan(*usual, color=_PEOPLE_BAND, linewidth=0, alpha=0.7, zorder=0.6)
        _remark(axes, "people", sum(usual) / 2, _ABOVE_ROWS, "center")
    if ceiling := comparison.ceiling:
        axes.axvspan(ceiling.low, ceiling.high, color=FAINT, linewidth=0, alpha=0.2)
        axes.axvline(ceiling.low, color=FAINT, linewidth=1, linestyle="--")
        _remark(axes, f"solver's ceiling {ceiling.low:.1%}", ceiling.low, _ABOVE_ROWS, "right")
    axes.barh(range(len(rates)), [rate.value for rate in rates], 0.56, color=PALE_GREEN)
    _draw_estimates(axes, rates, ".1%")
    axes.set(xlim=(0, 1 if ceiling else None), xlabel="deals won, with 95% interval")
    if not ceiling:
        _make_room_for_values(axes)
    axes.xaxis.set_major_formatter(_percent())


def _draw_differences(axes: Axes, comparison: Comparison) -> None:
    leads = comparison.leads()
    names = [f"{as_label(lead.better.label)}\nover {as_label(lead.worse.label)}" for lead in leads]
    plot_style.set_title(axes, comparison.title)
    plot_style.set_rows(axes, names)
    axes.axvline(0, color=FAINT, linewidth=1)
    points = [Estimate(*(100 * share for share in lead.paired[:3])) for lead in leads]
    _draw_estimates(axes, points, "+z.1f")
    _make_room_for_values(axes)
    axes.set_xlabel("lead in points, with 95% interval")


def _draw_endings(axes: Axes, comparison: Comparison) -> None:
    shares = [
        entry.games["end_reason"].value_counts(normalize=True) for entry in comparison.entries
    ]
    _name_agents(axes, comparison)
    colours = {"won": GREEN} | _LOSS_COLOURS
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
    plot_style.legend_below(axes, *axes.get_legend_handles_labels(), columns=len(colours))


def _draw_cards_left(axes: Axes, comparison: Comparison) -> None:
    """A histogram in each row, each to its own scale, with the median's bar darker."""
    counts = np.arange(DEALT_FACE_DOWN + 1)
    edges = np.arange(DEALT_FACE_DOWN + 2) - 0.5
    _name_agents(axes, comparison)
    for row, entry in enumerate(comparison.entries):
        left, floor = entry.losses["face_down"], row + 0.4
        if len(left):
            games = np.histogram(left, edges)[0]
            tops = floor - 0.78 * games / max(games.max(), 1)
            median = np.where(counts == left.quantile(interpolation="lower"), tops, floor)
            axes.stairs(tops, edges, baseline=floor, fill=True, color=PALE_GREEN, linewidth=0)
            axes.stairs(median, edges, baseline=floor, fill=True, color=GREEN, linewidth=0)
        axes.axhline(floor, color=plot_style.GRID, linewidth=0.8, zorder=0)
    axes.grid(visible=False)
    axes.set(xlim=(-0.7, DEALT_FACE_DOWN + 0.7), xticks=counts[::3])
    axes.set_xlabel("cards left face down in losses (dark: median)")


def _draw_scores(axes: Axes, comparison: Comparison, column: str | None) -> None:
    column = column or comparison.score
    _name_agents(axes, comparison)
    axes.axvline(0, color=FAINT, linewidth=1)
    _draw_estimates(axes, [entry.mean(column) for entry in comparison.entries], "z.1f")
    _make_room_for_values(axes)
    axes.set_xlabel(f"mean {SCORE_NAMES[column]}, with 95% interval")


def _draw_curves(axes: Axes, curves: Sequence[Curve], clock: str) -> None:
    plot_style.set_title(axes, rules_in_words(curves[0].rules).capitalize())
    lines = []
    for curve, (dashes, colour) in zip(curves, cycle(product(("-", "--", ":"), _CURVE_COLOURS))):
        x, rate, low, high = (curve.points[name] for name in (clock, "win_rate", "low", "high"))
        axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        lines += axes.plot(x, rate, color=colour, linestyle=dashes, marker="o", markersize=3)
    if usual := people(curves[0].rules):
        axes.axhspan(*usual, color=_PEOPLE_BAND, linewidth=0, alpha=0.7, zorder=0.6)
        _remark(axes, "people", axes.get_xlim()[1], sum(usual) / 2, "right")
    axes.set(xlim=(0, None), ylim=(0, None), xlabel=CLOCKS[clock], ylabel="validation deals won")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(_percent())
    axes.grid(axis="y", color=plot_style.GRID)
    # matplotlib leaves out a label that starts with an underscore.
    names = [f" {as_label(curve.name)}" for curve in curves]
    plot_style.legend_below(axes, lines, names, columns=2)
