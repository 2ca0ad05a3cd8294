"""`write_report`, which turns evaluations and training runs into one self-contained HTML page."""

import logging
import os
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup, escape
from matplotlib.figure import Figure

from klondike_agents.reviewer import kinds
from klondike_env.checks import InputError, check_integer
from klondike_env.rules import rules_in_words
from ..evaluation.methods import Standings
from ..evaluation.metrics import WIN_RATE
from ..evaluation.printing import UNFINISHED, format_duration, format_p_value, spread_text
from ..evaluation.results import Results
from ..pages.files import check_output, data_url, render, write_output
from ..pages.plot_style import as_svg, with_minus_signs
from ..reviews import printing
from ..reviews.plots import plot_costs
from ..runs.folder import StrPath
from ..runs.workers import count_jobs
from . import plots
from .comparison import KINDS, Comparison
from .curves import by_game, reasons_apart
from .game_table import game_table
from .highlights import highlights
from .reviews import reviews_of
from .sources import RunsLike, Sources, run_name

_FILE = "report.html"
_SIGNED_NUMBER = re.compile(r"(?<!\S)[+-]\$?\d+(?:[,.]\d+)*")


def write_report(
    *runs: RunsLike,
    out: StrPath | None = None,
    adjusted: bool = False,
    review: int = 200,
    jobs: int | None = None,
) -> Path:
    """Write a report on evaluations and training runs, as one HTML file.

    The report compares evaluations that have the same rules and deals, and never any others. A
    folder that is damaged or holds nothing to show is left out. The page names it with the reason,
    which is also logged as a warning.

    Args:
        runs: `Results`, run folders, or folders with runs inside.
        out: The `.html` file to write. The default is `report.html`, inside the folder if `runs`
            is one folder, and otherwise in the working folder.
        adjusted: Whether to add a section of luck-adjusted figures, which have narrower intervals.
        review: The least number of games to have reviewed, shared among the agents, on the first
            deals. The report also shows every game that `review` has been through.
        jobs: How many threads compute luck and reviews. The default is all cores.

    Returns:
        The path of the file.

    Example:
        ```python
        write_report("runs/ppo", "runs/evaluate-1", out="report.html")
        ```
    """
    return report_on(runs, out, adjusted, review, jobs)[0]


def report_on(
    runs: Sequence[RunsLike], out: StrPath | None, adjusted: bool, review: int, jobs: int | None
) -> tuple[Path, list[Path]]:
    """Do what `write_report` does, and also return the damaged runs that the page leaves out."""
    file = check_output(_default_file(runs) if out is None else out, [".html"])
    review, jobs = check_integer("review", review, 0, 2**63 - 1), count_jobs(jobs)
    sources = Sources(runs, lenient=True, jobs=jobs)
    if sources.frames:
        raise InputError("a report takes runs; only plot_learning_curves takes a DataFrame")
    comparisons, curves = sources.comparisons(), sources.curves()
    if sources.damaged and not (comparisons or curves):
        raise InputError(f"{sources.damaged[0]}: {sources.skipped[sources.damaged[0]]}")
    for folder, reason in sources.skipped.items():
        logging.getLogger(__name__).warning("Skipped %s: %s.", folder, reason)
    if not (comparisons or curves):
        raise InputError("there is nothing to report: no evaluated game and no learning curve")
    reviews = reviews_of(comparisons, review, jobs)
    page = render(
        "report",
        "report.html",
        title="Klondike report",
        version=version("klondike-env"),
        comparisons=comparisons,
        adjusted=[_adjust(each) for each in comparisons if adjusted and not each.sees_every_card],
        damaged=sources.damaged,
        spread=spread_text,
        curves=by_game(curves),
        reasons_apart=reasons_apart,
        skipped=sources.skipped,
        run_name=run_name,
        reviews=reviews,
        costs=printing,
        faults=kinds.KINDS,
        stages=kinds.STAGES,
        plot_costs=plot_costs,
        game_table=game_table(reviews),
        replays=highlights(reviews),
        plots=plots,
        embed=_embed,
        duration=format_duration,
        p_value=format_p_value,
        rules_in_words=rules_in_words,
        signed=_signed,
        name_parts=_name_parts,
        wins=WIN_RATE,
        kinds=KINDS,
        unfinished=UNFINISHED,
    )
    return write_output(file, page.encode(errors="replace")), sources.damaged


class _Adjusted(NamedTuple):
    """A comparison with its luck-adjusted standings, or with the reason why it has none."""

    comparison: Comparison
    standings: Standings | None
    refusal: str = ""


def _adjust(comparison: Comparison) -> _Adjusted:
    try:
        return _Adjusted(comparison, comparison.adjusted())
    except InputError as error:
        runs = ", ".join(map(run_name, comparison.folders)) or comparison.title
        refusal = f"There are no luck-adjusted figures for {runs}: {error}."
        logging.getLogger(__name__).warning("%s", refusal)
        return _Adjusted(comparison, None, refusal)


def _default_file(runs: Sequence[RunsLike]) -> Path:
    only = runs[0] if len(runs) == 1 else None
    folder = only.folder if isinstance(only, Results) else only
    return Path(folder, _FILE) if isinstance(folder, str | os.PathLike) else Path(_FILE)


def _name_parts(name: str) -> list[str]:
    """Split a name after each punctuation mark, where a line may break."""
    return re.split(r"(?<=[/\\:,=_])", name)


def _signed(text: str) -> Markup:
    """Return text as HTML in which numbers have true minus signs, and never wrap after a sign."""
    span = '<span class="amount">{}</span>'.format
    return Markup(_SIGNED_NUMBER.sub(lambda found: span(with_minus_signs(found[0])), escape(text)))


def _embed(figure: Figure) -> str:
    return data_url(as_svg(figure), "image/svg+xml")
