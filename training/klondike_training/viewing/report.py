"""`write_report`: runs as one page that stands alone."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from matplotlib.figure import Figure

from klondike_training.evaluation.printing import format_duration, format_p_value
from klondike_training.evaluation.results import Results
from klondike_training.runs.folder import StrPath
from klondike_training.viewing import charts, pages
from klondike_training.viewing.comparison import SCORE_NAMES
from klondike_training.viewing.figures import as_svg
from klondike_training.viewing.sources import RunsLike, comparisons_in, curves_in
from klondike_training.viewing.telling import telling_games

_FILE = "report.html"


def write_report(*runs: RunsLike, out: StrPath | None = None) -> Path:
    """Write a report on evaluations and training runs, and return its path.

    Args:
        runs: `Results`, run folders, or folders with runs inside. Evaluations with the same
            rules and deals are compared with each other; others never are.
        out: An `.html` file. By default it is `report.html`, in the folder if only one is named.
    """
    file = pages.check_output(_default_file(runs) if out is None else out, [".html"])
    comparisons, curves = comparisons_in(runs), curves_in(runs)
    if not (comparisons or curves):
        raise ValueError("there is nothing to report: no evaluated game and no learning curve")
    page = pages.render(
        "report.html",
        title="Klondike report",
        version=version("klondike-env"),
        comparisons=comparisons,
        curves=curves,
        replays=telling_games(comparisons),
        charts=charts,
        embed=_embed,
        duration=format_duration,
        p_value=format_p_value,
        rules_in_words=pages.rules_in_words,
        score_names=SCORE_NAMES,
    )
    return pages.write(file, page.encode(errors="replace"))


def _default_file(runs: Sequence[RunsLike]) -> Path:
    only = runs[0] if len(runs) == 1 else None
    folder = only.folder if isinstance(only, Results) else only
    return Path(folder, _FILE) if isinstance(folder, str | os.PathLike) else Path(_FILE)


def _embed(figure: Figure) -> str:
    return pages.data_url(as_svg(figure), "image/svg+xml")
