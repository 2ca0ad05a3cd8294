"""`write_report`: runs as one page that stands alone."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from klondike_env.checks import InputError
from klondike_env.rules import rules_in_words
from ..evaluation.metrics import WIN_RATE
from ..evaluation.printing import format_duration, format_p_value, spread_text
from ..evaluation.results import Results
from ..pages.files import check_output, data_url, render, write_output
from ..replays.playthrough import as_recorded, from_row
from ..replays.replays import page_data
from ..runs.deal_lists import Deal
from ..runs.folder import StrPath
from . import plots
from .comparison import KINDS, Comparison
from .curves import by_game
from .plot_style import as_svg, with_minus_signs
from .sources import RunsLike, Sources, run_name

_FILE = "report.html"


def write_report(*runs: RunsLike, out: StrPath | None = None, adjusted: bool = False) -> Path:
    """Write a report on evaluations and training runs, and return its path.

    Folders that give nothing, or are damaged, are listed on the page and logged, with the reason.

    Args:
        runs: `Results`, run folders, or folders with runs inside. Evaluations with the same
            rules and deals are compared with each other; others never are.
        out: An `.html` file. By default it is `report.html`, in the folder if only one is named.
        adjusted: Whether to add a section of luck-adjusted figures.
    """
    return report_on(runs, out, adjusted)[0]


def report_on(
    runs: Sequence[RunsLike], out: StrPath | None, adjusted: bool
) -> tuple[Path, list[Path]]:
    """The page's file, and the damaged runs that it leaves out."""
    file = check_output(_default_file(runs) if out is None else out, [".html"])
    sources = Sources(runs, lenient=True)
    if sources.frames:
        raise InputError("a report takes runs; only plot_learning_curves takes a DataFrame")
    comparisons, curves = sources.comparisons(), sources.curves()
    if sources.damaged and not (comparisons or curves):
        raise InputError(f"{sources.damaged[0]}: {sources.skipped[sources.damaged[0]]}")
    for folder, reason in sources.skipped.items():
        logging.getLogger(__name__).warning("Skipped %s: %s.", folder, reason)
    if not (comparisons or curves):
        raise InputError("there is nothing to report: no evaluated game and no learning curve")
    page = render(
        "report",
        "report.html",
        title="Klondike report",
        version=version("klondike-env"),
        comparisons=comparisons,
        adjusted=[
            (each, each.adjusted()) for each in comparisons if adjusted and not each.sees_every_card
        ],
        damaged=sources.damaged,
        spread=spread_text,
        curves=by_game(curves),
        skipped=sources.skipped,
        run_name=run_name,
        replays=highlights(comparisons),
        plots=plots,
        embed=_embed,
        duration=format_duration,
        p_value=format_p_value,
        rules_in_words=rules_in_words,
        signed=with_minus_signs,
        name_parts=_name_parts,
        wins=WIN_RATE,
        kinds=KINDS,
    )
    return write_output(file, page.encode(errors="replace")), sources.damaged


def _default_file(runs: Sequence[RunsLike]) -> Path:
    only = runs[0] if len(runs) == 1 else None
    folder = only.folder if isinstance(only, Results) else only
    return Path(folder, _FILE) if isinstance(folder, str | os.PathLike) else Path(_FILE)


def _name_parts(name: str) -> list[str]:
    """A long name wraps after its punctuation rather than in a word."""
    return re.split(r"(?<=[/\\:,=_])", name)


def _embed(figure: Figure) -> str:
    return data_url(as_svg(figure), "image/svg+xml")


_MOST_REPLAYS = 4
# Ranking every move takes a searching agent some 15 times as long as playing did. Games are
# ranked until their recorded times add up to this; the others are shown as they were played.
_SECONDS_OF_RANKED_PLAY = 0.4


class Highlight(NamedTuple):
    heading: str
    where: str
    data: dict[str, Any]


class _Pick(NamedTuple):
    heading: str
    comparison: Comparison
    deal: Deal
    agents: list[str]


def highlights(comparisons: Sequence[Comparison]) -> list[Highlight]:
    """Every comparison gets its first replay before any gets a second."""
    in_turn = chain.from_iterable(zip_longest(*map(_picks, comparisons)))
    shown, seconds_left = [], _SECONDS_OF_RANKED_PLAY
    for pick in islice(filter(None, in_turn), _MOST_REPLAYS):
        games = []
        for row in (pick.comparison.row(agent, pick.deal) for agent in pick.agents):
            if row["seconds"] <= seconds_left:
                seconds_left -= row["seconds"]
                games.append(from_row(row))
            else:
                games.append(as_recorded(row, "they take long, so use klondike replay to see them"))
        where = pick.comparison.title + (
            "" if isinstance(pick.deal, str) else f", deal {pick.deal}"
        )
        shown.append(Highlight(pick.heading, where, page_data(games, hindsight=True)))
    return shown


def _picks(comparison: Comparison) -> Iterator[_Pick]:
    """A method's first seed stands for it."""
    (best, games), *others = (next(iter(each.agents.items())) for each in comparison.methods)
    wins, losses = games[games["won"]], games[~games["won"]]
    lost_by = {agent: wins.index.intersection(its.index[~its["won"]]) for agent, its in others}
    if rival := next((agent for agent, deals in lost_by.items() if len(deals)), None):
        wins = wins.loc[lost_by[rival]]
    if len(wins):
        heading = f"{best} wins" + (f" where {rival} loses" if rival else "")
        deal = wins["deal"][wins["seconds"].idxmin()]
        yield _Pick(heading, comparison, deal, [best, rival] if rival else [best])
    avoidable = comparison.on_winnable(losses)
    if avoidable is not None and len(avoidable):
        heading, losses = f"{best} loses a deal that could be won", avoidable
    else:
        heading = f"One of the narrowest losses of {best}"
    if len(losses):
        deal = losses.sort_values(["face_down", "seconds"])["deal"].iloc[0]
        yield _Pick(heading, comparison, deal, [best])
