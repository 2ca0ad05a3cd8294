"""The few games of a report that are worth watching. Quick ones are preferred."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from klondike_training.replay.page_data import page_data
from klondike_training.replay.playthrough import Playthrough
from klondike_training.replay.rows import as_recorded, from_row
from klondike_training.report.comparison import Comparison
from klondike_training.runs.specs import Deal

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
        shown.append(_highlight(pick, games))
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


def _highlight(pick: _Pick, games: list[Playthrough]) -> Highlight:
    data = page_data(games, hindsight=True)
    deal = "" if isinstance(pick.deal, str) else f", deal {pick.deal}"
    return Highlight(pick.heading, pick.comparison.title + deal, data)
