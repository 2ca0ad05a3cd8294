"""Chooses the few games that a report shows as replays.

The choice depends only on the recorded games and never on their times, so the same runs give the
same replays on any machine.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from klondike_agents.search.effort import DEFAULT_EFFORT
from klondike_agents.specs import split_options
from ..replays.page_data import page_data
from ..replays.playthrough import Playthrough, as_recorded, from_row
from ..reviews.reviewing import review_one
from ..runs.deal_lists import Deal
from ..runs.rows import Row
from .reviews import ComparisonReviews

_MOST_REPLAYS = 4


class Highlight(NamedTuple):
    """A replay in the report. `where` names its rules and deal, and `data` is from `page_data`."""

    heading: str
    where: str
    data: dict[str, Any]


class _Pick(NamedTuple):
    heading: str
    reviews: ComparisonReviews
    deal: Deal
    agents: list[str]


def highlights(reviews: Sequence[ComparisonReviews]) -> list[Highlight]:
    """Return the report's replays. Every comparison gets one before any gets a second."""
    in_turn = chain.from_iterable(zip_longest(*map(_picks, reviews)))
    return list(map(_highlight, islice(filter(None, in_turn), _MOST_REPLAYS)))


def _highlight(pick: _Pick) -> Highlight:
    comparison = pick.reviews.comparison
    games = [_playthrough(comparison.row(agent, pick.deal)) for agent in pick.agents]
    reviews = [
        pick.reviews.review_of(agent, pick.deal) or review_one(game.played(), deep=False)
        for agent, game in zip(pick.agents, games, strict=True)
    ]
    deal = "" if isinstance(pick.deal, str) else f", deal {pick.deal}"
    return Highlight(
        pick.heading, comparison.title + deal, page_data(games, reviews, hindsight=True)
    )


def _playthrough(row: Row) -> Playthrough:
    """Return a row's game, with rankings unless its agent searches more than `lookahead` does.

    Ranking every move takes a searching agent about 15 times as long as playing the game did.
    """
    effort = split_options(row["spec"] or "")[1].get("effort")
    if isinstance(effort, int) and effort > DEFAULT_EFFORT:
        return as_recorded(
            row, f"they take long at effort={effort}. Use klondike replay to see them"
        )
    return from_row(row)


def _picks(reviews: ComparisonReviews) -> Iterator[_Pick]:
    """Yield the best agent's shortest win on a deal that a rival lost, and its narrowest loss.

    A method with several seeds is represented by its first seed.
    """
    comparison = reviews.comparison
    (best, games), *others = (next(iter(each.agents.items())) for each in comparison.methods)
    wins, losses = games[games["won"]], games[~games["won"]]
    lost_by = {agent: wins.index.intersection(its.index[~its["won"]]) for agent, its in others}
    if rival := next((agent for agent, deals in lost_by.items() if len(deals)), None):
        wins = wins.loc[lost_by[rival]]
    if len(wins):
        heading = f"{best} wins" + (f" where {rival} loses" if rival else "")
        deal = wins["deal"][wins["move_count"].idxmin()]
        yield _Pick(heading, reviews, deal, [best, rival] if rival else [best])
    avoidable = comparison.on_winnable(losses)
    if avoidable is not None and len(avoidable):
        heading, losses = f"{best} loses a deal that could be won", avoidable
    else:
        heading = f"One of the narrowest losses of {best}"
    if len(losses):
        deal = losses.sort_values(["face_down", "move_count"])["deal"].iloc[0]
        yield _Pick(heading, reviews, deal, [best])
