"""The data of the report's table of games, which `templates/games.js` shows.

The table lists the games on each comparison's first deals. So that a listed game can open in a
replay, the page also holds its moves and its review. Those are packed: gzipped JSON, for a few
hundred deals at a time, which the browser unpacks only when one of those games is opened. Packs are
added until the page's room for them is used up.
"""

import base64
import gzip
import json
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

from klondike_agents.solver import shipped_verdict
from klondike_env import CARDS
from klondike_env.engine.scoring import dollars_for
from klondike_env.notation import MOVE_TEXTS
from ..replays.page_data import frame_of, review_data
from ..reviews.games import Played, Reviewed
from .reviews import MOST_LISTED_DEALS, AgentReviews, ComparisonReviews

_MOST_LISTED_GAMES = 140_000
_DEALS_A_PACK = 250
_MOST_PACKED_BYTES = 10_000_000
_FIRST_LETTER = 35  # a move is packed as the character with its action's number plus this
_LETTERS = {move: chr(_FIRST_LETTER + action) for action, move in enumerate(MOVE_TEXTS)}


def game_table(reviews: Sequence[ComparisonReviews]) -> dict[str, Any]:
    """Return the table's data, with a list of games for each comparison."""
    agents = sum(len(each.agents) for each in reviews)
    most_deals = min(MOST_LISTED_DEALS, max(_MOST_LISTED_GAMES // max(agents, 1), 1))
    lists = [_game_list(each, most_deals) for each in reviews]
    # The comparisons take turns, so that each has the games on its first deals.
    packs = [_packs(each.agents, listed) for each, listed in zip(reviews, lists, strict=True)]
    room = _MOST_PACKED_BYTES
    for listed, pack in filter(None, chain.from_iterable(zip_longest(*packs))):
        if (room := room - len(pack)) < 0:
            break
        listed["packs"].append(pack)
    return {
        "lists": lists,
        "dealsAPack": _DEALS_A_PACK,
        "moves": {letter: move for move, letter in _LETTERS.items()},
        "dollars": [dollars_for(cards_up) for cards_up in range(CARDS + 1)],
    }


def _game_list(reviews: ComparisonReviews, most_deals: int) -> dict[str, Any]:
    rules, longest = reviews.comparison.rules, _longest(reviews.agents)[:most_deals]
    deals = [game.deal for game in longest if game.deal is not None]
    endings = {game.end_reason for agent in reviews.agents for game in agent.games[:most_deals]}
    reasons = sorted(map(str, endings))
    return {
        "title": reviews.comparison.title,
        "draw": rules.draw,
        "passes": rules.passes,
        "dealCount": max(method.listed for method in reviews.comparison.methods),
        # As text, since a deal's number may be too large for JavaScript. A deck has no number.
        "deals": [str(deal) if isinstance(deal, int) else "" for deal in deals],
        "verdicts": [shipped_verdict(deal, rules) or "" for deal in deals],
        "reasons": reasons,
        "agents": [_columns(agent, reasons, most_deals) for agent in reviews.agents],
        "packs": [],
    }


def _longest(agents: Sequence[AgentReviews]) -> list[Played]:
    return max((agent.games for agent in agents), key=len)


def _columns(agent: AgentReviews, reasons: list[str], most_deals: int) -> dict[str, Any]:
    """Return one agent's part of the table. Costs and luck are in whole points or dollars."""
    outcomes = agent.results.played(agent.name).games[:most_deals]
    for_dollars = agent.results.rules.passes is not None
    scale = 1 if for_dollars else 100
    return {
        "title": f"{agent.label} {agent.mark}".strip(),
        "command": agent.command("replay"),
        "endings": [reasons.index(reason) for reason in outcomes["end_reason"]],
        "dollars": outcomes["vegas_score"].tolist() if for_dollars else None,
        "figures": [
            [round(scale * each.cost), round(scale * each.luck), _count_mistakes(each)]
            if each
            else 0
            for each in agent.reviews[:most_deals]
        ],
    }


def _count_mistakes(game: Reviewed) -> int:
    return sum(label in ("mistake", "blunder") for label in game.labels())


def _packs(
    agents: Sequence[AgentReviews], listed: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield `listed` with each of its packs. A pack has each deal's first frame and its games."""
    longest = _longest(agents)[: len(listed["deals"])]
    for first in range(0, len(longest), _DEALS_A_PACK):
        deals = [
            [frame_of(game.before(0).piles), [_packed_game(agent, place) for agent in agents]]
            for place, game in enumerate(longest[first : first + _DEALS_A_PACK], first)
        ]
        text = json.dumps(deals, separators=(",", ":"), ensure_ascii=False)
        yield listed, base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _packed_game(agent: AgentReviews, place: int) -> list[Any] | None:
    if place >= len(agent.games):
        return None
    letters = "".join([_LETTERS.get(move, "") for move in agent.games[place].moves.split()])
    return [letters, review_data(agent.reviews[place])]
