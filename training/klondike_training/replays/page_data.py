"""Games as the JSON that the scripts in `pages/templates/` play. They know none of the rules."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from string import ascii_letters
from typing import Any

from klondike_agents import RankedMove, solver
from klondike_env import Game, Piles
from klondike_env.engine.cards import SUITS, Card
from klondike_env.rules import allows_planning
from klondike_env.text.notation import format_dollars
from ..evaluation.rankings import Measure, measure_of
from .playthrough import Decision, Playthrough

_MOST_RANKED = 5
_HINDSIGHT_NODES = 300_000  # for each position; work rather than time, so that pages repeat


def page_data(playthroughs: Sequence[Playthrough], hindsight: bool) -> dict[str, Any]:
    return {
        "draw": playthroughs[0].game.rules.draw,
        "games": [_game(each, hindsight) for each in playthroughs],
    }


def _game(playthrough: Playthrough, hindsight: bool) -> dict[str, Any]:
    positions = list(playthrough.positions())
    return {
        "label": playthrough.label,
        "won": playthrough.game.won,
        "outcome": playthrough.outcome(),
        "moves": playthrough.game.moves,
        "frames": [_frame(game.piles) for game in positions],
        "scores": list(map(_score, positions)),
        "decisions": {index: _decision(each) for index, each in playthrough.decisions.items()},
        "whyUnranked": "" if playthrough.decisions else playthrough.why_unranked,
        "estimates": _estimates(playthrough),
        "hindsight": None if playthrough.game.won else _hindsight(playthrough, hindsight),
    }


def _score(game: Game) -> str:
    if game.rules.passes:
        return f"Vegas {format_dollars(game.vegas_score, 0)}"
    return f"score {game.score}"


def _frame(piles: Piles) -> str:
    """Stock, waste, foundations and columns, each from the bottom up as `unseen.seen`."""
    foundations = [
        range(suit, SUITS * height, SUITS) for suit, height in enumerate(piles.foundations)
    ]
    return " ".join(
        [
            _pile(piles.stock[::-1], piles.never_drawn),
            *(_pile(cards, 0) for cards in (piles.waste, *foundations)),
            *map(_pile, piles.columns, piles.face_down),
        ]
    )


def _pile(cards: Iterable[Card], unseen: int) -> str:
    letters = "".join(ascii_letters[card] for card in cards)
    return f"{letters[:unseen]}.{letters[unseen:]}"


def _decision(decision: Decision) -> dict[str, Any]:
    ranking, chosen = decision
    shown = list(ranking[:_MOST_RANKED])
    if chosen and chosen not in shown:
        shown[-1] = chosen
    measure = measure_of(shown)
    return {
        "measure": measure.name if measure else "",
        "moves": [_ranked(ranked, measure) for ranked in shown],
        "more": len(ranking) - len(shown),
        "chosen": shown.index(chosen) if chosen else None,
        "line": list(map(str, chosen.line)) if chosen else [],
    }


def _ranked(ranked: RankedMove, measure: Measure | None) -> list[Any]:
    """The move, its chores as pairs of a move and a count, and any rating with its bar."""
    chores = [[str(chore), len(list(repeats))] for chore, repeats in groupby(ranked.chores)]
    if measure is None or (rating := measure.of(ranked)) is None:
        return [str(ranked.move), chores]
    bar = round(measure.share(rating), 3)
    return [str(ranked.move), chores, measure.text(rating, measure.decimals), bar]


def _estimates(playthrough: Playthrough) -> dict[str, Any] | None:
    measure, estimates = playthrough.estimates()
    points = [[index, round(measure.share(rating), 3)] for index, rating in estimates.items()]
    if not points:
        return None
    even = measure.text(measure.even, 0).removeprefix("+")
    return {"points": points, "even": round(measure.share(measure.even), 3), "evenText": even}


def _hindsight(playthrough: Playthrough, is_wanted: bool) -> dict[str, Any]:
    """`frame` is the last one that could be won, and `loses` whether the next move is to blame."""
    if why := _why_no_hindsight(playthrough, is_wanted):
        return {"text": f"No hindsight: {why}.", "frame": None, "loses": False}
    found = solver.hindsight(playthrough.game, seconds=None, nodes=_HINDSIGHT_NODES)
    return {"text": str(found), "frame": found.last_winnable, "loses": bool(found.losing_move)}


def _why_no_hindsight(playthrough: Playthrough, is_wanted: bool) -> str | None:
    if playthrough.end_reason is None:
        return "the game has not ended"
    if not allows_planning(playthrough.game.rules):
        return "the solver needs unlimited passes, and runs that may be split"
    return None if is_wanted else "it was turned off for this replay"
