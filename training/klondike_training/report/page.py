"""`write_report`: runs as one page that stands alone."""

import logging
import os
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from matplotlib.figure import Figure

from klondike_env.rules import rules_in_words
from klondike_training.evaluation.methods import TOO_FEW_SEEDS
from klondike_training.evaluation.metrics import WIN_RATE
from klondike_training.evaluation.printing import format_duration, format_p_value
from klondike_training.evaluation.results import Results
from klondike_training.pages.files import check_output, write_output
from klondike_training.pages.templating import data_url, render
from klondike_training.report import plot_panels
from klondike_training.report.agent_kinds import KINDS
from klondike_training.report.curves import by_game, fairest_clock
from klondike_training.report.highlights import highlights
from klondike_training.report.plot_style import as_svg, with_minus_signs
from klondike_training.report.sources import RunsLike, Sources, run_name
from klondike_training.runs.folder import StrPath

_FILE = "report.html"


def write_report(*runs: RunsLike, out: StrPath | None = None) -> Path:
    """Write a report on evaluations and training runs, and return its path.

    Folders that give nothing are listed on the page and logged, each with the reason.

    Args:
        runs: `Results`, run folders, or folders with runs inside. Evaluations with the same
            rules and deals are compared with each other; others never are.
        out: An `.html` file. By default it is `report.html`, in the folder if only one is named.
    """
    file = check_output(_default_file(runs) if out is None else out, [".html"])
    sources = Sources(runs)
    if sources.frames:
        raise ValueError("a report takes runs; only plot_learning_curves takes a DataFrame")
    comparisons, curves = sources.comparisons(), sources.curves()
    for folder, reason in sources.skipped.items():
        logging.getLogger(__name__).warning("Skipped %s: %s.", folder, reason)
    if not (comparisons or curves):
        raise ValueError("there is nothing to report: no evaluated game and no learning curve")
    page = render(
        "report",
        "report.html",
        title="Klondike report",
        version=version("klondike-env"),
        comparisons=comparisons,
        curves=by_game(curves),
        fairest_clock=fairest_clock,
        skipped=sources.skipped,
        run_name=run_name,
        replays=highlights(comparisons),
        plots=plot_panels,
        embed=_embed,
        duration=format_duration,
        p_value=format_p_value,
        rules_in_words=rules_in_words,
        signed=with_minus_signs,
        name_parts=_name_parts,
        wins=WIN_RATE,
        kinds=KINDS,
        too_few_seeds=TOO_FEW_SEEDS,
    )
    return write_output(file, page.encode(errors="replace"))


def _default_file(runs: Sequence[RunsLike]) -> Path:
    only = runs[0] if len(runs) == 1 else None
    folder = only.folder if isinstance(only, Results) else only
    return Path(folder, _FILE) if isinstance(folder, str | os.PathLike) else Path(_FILE)


def _name_parts(name: str) -> list[str]:
    """A long name wraps after its punctuation rather than in a word."""
    return re.split(r"(?<=[/\\:,=_])", name)


def _embed(figure: Figure) -> str:
    return data_url(as_svg(figure), "image/svg+xml")
