"""The style that all plots share. Nothing here imports pyplot or changes matplotlib's settings."""

import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import TypeVar

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation, Transform, blended_transform_factory

from .short_names import short_names

GREEN, PALE_GREEN, INK, FAINT, GRID = "#1f6f4a", "#bfe0cf", "#1c2321", "#5d6964", "#e4e8e6"
# From Okabe and Ito's palette, which stays distinct for colour-blind readers.
BLUE, ORANGE, PURPLE, SKY, VERMILION = "#0072b2", "#e69f00", "#cc79a7", "#56b4e9", "#d55e00"
CURVE_COLOURS = (GREEN, ORANGE, BLUE, PURPLE, VERMILION, INK)
LOSS_COLOURS = {
    "conceded": "#c9cfcc",
    "locked": SKY,
    "step_limit": ORANGE,
    "stalled": "#f0e442",
    "illegal": PURPLE,
}
SMALL = 9  # points

_PANEL_WIDTH = 5.2  # inches
_MOST_ACROSS = 2
_LONGEST_TITLE_LINE = 54  # characters, which fit across a panel
_LONGEST_LEGEND_LINE = 68
LINE_HEIGHT = 0.17  # inches

Subject = TypeVar("Subject")


class _NotebookFigure(Figure):
    """A figure that a notebook displays even if pyplot has not been imported."""

    def _repr_png_(self) -> bytes:
        content = BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def panels(
    draw: Callable[[Axes, Subject], None], subjects: Sequence[Subject], height: float
) -> Figure:
    """Return a figure with a panel for each subject, filled by `draw(axes, subject)`.

    `height` is a panel's height in inches. Titles of more than one line add to it.
    """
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
    extra_lines = max(axes.get_title("left").count("\n") for axes in figure.axes)
    figure.set_figheight((height + LINE_HEIGHT * extra_lines) * down)
    return figure


def set_title(axes: Axes, title: str) -> None:
    """Write a title from the left edge of the panel, on as many lines as it needs."""
    lines = textwrap.fill(title, _LONGEST_TITLE_LINE, break_on_hyphens=False)
    text = axes.set_title(lines, loc="left", fontsize=10.5, color=INK, parse_math=False)
    text.set_transform(_across_figure(axes, rise=0.11))
    text.set_x(_in_panel(axes, 0.01))


def _across_figure(axes: Axes, rise: float) -> Transform:
    """Return coordinates whose x spans the figure and whose y spans `axes`, `rise` inches higher.

    Long row labels push the axes to the right, so text that is placed by the axes may not fit.
    """
    figure = axes.figure
    blended = blended_transform_factory(figure.transSubfigure, axes.transAxes)
    return blended + ScaledTranslation(0, rise, figure.dpi_scale_trans)


def _in_panel(axes: Axes, share: float) -> float:
    """Return the figure's x coordinate of the point `share` of the way across a panel."""
    place = axes.get_subplotspec()
    assert place is not None
    return float((place.colspan.start + share) / place.get_gridspec().ncols)


def set_rows(axes: Axes, labels: Sequence[str], headroom: float = 0) -> None:
    """Label the rows 0, 1, ... from the top down, with `headroom` rows left free above them."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6 - headroom)
    axes.tick_params(axis="y", length=0, pad=6)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=GRID)


def write_beside(axes: Axes, row: int, figure: str) -> None:
    """Write a row's figure to the right of the plot."""
    axes.annotate(
        as_text(with_minus_signs(figure)),
        (1, row),
        (8, 0),
        xycoords=axes.get_yaxis_transform(),
        textcoords="offset points",
        va="center",
        fontsize=SMALL,
    )


def legend_below(axes: Axes, marks: Sequence[Artist], names: Sequence[str]) -> None:
    """Put a legend under a panel, in as many columns as fit."""
    entry = max(map(len, names)) + 6  # characters, with room for the mark and the spacing
    axes.legend(
        marks,
        names,
        loc="upper center",
        bbox_to_anchor=(_in_panel(axes, 0.5), 0),
        bbox_transform=_across_figure(axes, rise=-0.45 if axes.get_xlabel() else -0.22),
        ncols=max(_LONGEST_LEGEND_LINE // entry, 1),
        frameon=False,
        fontsize=SMALL,
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=1.2,
    )


def as_labels(names: Sequence[str]) -> list[str]:
    """Return users' names shortened to fit a plot, and escaped so that they stay plain text."""
    return [as_text(name) for name in short_names(list(map(printable, names)))]


def printable(name: str) -> str:
    """Replace the characters that no font can draw."""
    return "".join(char if char.isprintable() else "?" for char in name)


def as_text(text: str) -> str:
    """Escape dollar signs, between which matplotlib would typeset mathematics."""
    return text.replace("$", r"\$")


def with_minus_signs(figures: str) -> str:
    return figures.replace("-", "\N{MINUS SIGN}")


def as_svg(figure: Figure) -> bytes:
    """Return a figure as SVG, with the same bytes every time.

    Text is kept as text and not drawn as outlines, so the browser's fonts show any alphabet.
    """
    content = BytesIO()
    settings = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "klondike"})
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(content, format="svg", metadata={"Date": None}, transparent=True)
    return content.getvalue()
