"""The look that all plots share. Nothing here touches pyplot or matplotlib's settings."""

import math
import warnings
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import TypeVar

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from ..pages.short_names import short_names

GREEN, PALE_GREEN, INK, FAINT, GRID = "#1f6f4a", "#bfe0cf", "#1c2321", "#5d6964", "#e4e8e6"
# From Okabe and Ito's palette, which stays distinct for colour-blind readers.
BLUE, ORANGE, PURPLE, SKY, VERMILION = "#0072b2", "#e69f00", "#cc79a7", "#56b4e9", "#d55e00"
CURVE_COLOURS = (GREEN, ORANGE, BLUE, PURPLE, VERMILION, INK)
LOSS_COLOURS = {
    "conceded": "#c9cfcc",
    "locked": SKY,
    "step_limit": ORANGE,
    "stalled": BLUE,
    "illegal": PURPLE,
}
SMALL = 9  # points

_PANEL_WIDTH = 5.2  # inches
_MOST_ACROSS = 2

Subject = TypeVar("Subject")


class _NotebookFigure(Figure):
    """Shows itself in a notebook, which a plain figure does only once pyplot is at work."""

    def _repr_png_(self) -> bytes:
        content = BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def panels(
    draw: Callable[[Axes, Subject], None], subjects: Sequence[Subject], height: float
) -> Figure:
    """A figure with a panel for each subject."""
    across = min(len(subjects), _MOST_ACROSS)
    down = math.ceil(len(subjects) / across)
    figure = _NotebookFigure((_PANEL_WIDTH * across, height * down), layout="constrained")
    for number, subject in enumerate(subjects, start=1):
        axes = figure.add_subplot(down, across, number)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(FAINT)
        axes.tick_params(color=FAINT, labelcolor=INK)
        axes.set_axisbelow(True)
        draw(axes, subject)
    return figure


def set_title(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", fontsize=10.5, color=INK, pad=8, parse_math=False)


def set_rows(axes: Axes, labels: Sequence[str], headroom: float = 0) -> None:
    """Name the rows 0, 1, ... from the top."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6 - headroom)
    axes.tick_params(axis="y", length=0, pad=6)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=GRID)


def legend_below(axes: Axes, marks: Sequence[Artist], names: Sequence[str], columns: int) -> None:
    drop = 0.45 if axes.get_xlabel() else 0.22  # inches
    below = axes.transAxes + ScaledTranslation(0, -drop, axes.figure.dpi_scale_trans)
    axes.legend(
        marks,
        names,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=columns,
        frameon=False,
        fontsize=SMALL,
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=1.2,
    )


def as_labels(names: Sequence[str]) -> list[str]:
    """Users' names, short enough for a plot, and not to be read as mathematics."""
    printable = ["".join(char if char.isprintable() else "?" for char in name) for name in names]
    return [as_text(name) for name in short_names(printable)]


def as_text(text: str) -> str:
    return text.replace("$", r"\$")


def with_minus_signs(figures: str) -> str:
    return figures.replace("-", "\N{MINUS SIGN}")


def as_svg(figure: Figure) -> bytes:
    """The same bytes every time. Text stays text, so the browser's fonts cover every script."""
    content = BytesIO()
    settings = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "klondike"})
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(content, format="svg", metadata={"Date": None}, transparent=True)
    return content.getvalue()
