"""The plot of where each agent's points go."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from klondike_env import Rules
from ..pages import plot_style
from ..pages.plot_style import GREEN, INK, PALE_GREEN
from .printing import cost_text, rows_of, unit_of

_STAGE_COLOUR = "#d5dbd8"
_ROW_HEIGHT, _MARGINS = 0.24, 1.0  # inches


def plot_costs(
    titles: Mapping[str, str], by_kind: pd.DataFrame, by_stage: pd.DataFrame, rules: Rules
) -> Figure:
    """Return a figure with a panel for each agent in `titles`: its kinds, and then its stages."""

    def draw(axes: Axes, agent: str) -> None:
        kinds, stages = rows_of(by_kind, agent), rows_of(by_stage, agent)
        title = plot_style.printable(titles[agent])
        plot_style.set_title(axes, f"Where {title} loses its {unit_of(rules)}")
        plot_style.set_rows(axes, [*kinds.index, "", *(f"in the {each}" for each in stages.index)])
        _draw_bars(axes, kinds, 0, PALE_GREEN, rules)
        _draw_bars(axes, stages, len(kinds) + 1, _STAGE_COLOUR, rules)
        axes.axvline(0, color=GREEN, linewidth=0.8)
        scale = 100 if rules.passes is None else 1
        ticks = FuncFormatter(lambda cost, _: plot_style.with_minus_signs(f"{scale * cost:.4g}"))
        axes.xaxis.set_major_formatter(ticks)
        axes.set_xlabel(f"{unit_of(rules)} a game, with 95% interval")

    rows = max(len(rows_of(by_kind, agent)) + 1 + len(rows_of(by_stage, agent)) for agent in titles)
    return plot_style.panels(draw, list(titles), _MARGINS + _ROW_HEIGHT * rows)


def _draw_bars(axes: Axes, table: pd.DataFrame, first: int, colour: str, rules: Rules) -> None:
    """Draw a bar and an interval for each row of `table`, with its figure beside the plot."""
    rows = first + np.arange(len(table))
    axes.barh(rows, table["cost"], 0.66, color=colour)
    axes.hlines(rows, table["low"], table["high"], color=INK, linewidth=1.2)
    for row, cost in zip(rows.tolist(), table["cost"], strict=True):
        plot_style.write_beside(axes, row, cost_text(cost, rules))
