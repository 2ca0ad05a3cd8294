"""Games as the JSON that `pages/templates/replay.js` plays. It knows none of the rules."""

from collections.abc import Iterable, Sequence
from string import ascii_letters
from typing import Any

from klondike_agents import solver
from klondike_agents.interface import RankedMove
from klondike_env.engine.cards import SUITS, Card
from klondike_env.game import Game
from klondike_env.piles import Piles
from klondike_env.rules import allows_planning
from klondike_training.replay.playthrough import Decision, Playthrough

_MOST_RANKED = 5
_HINDSIGHT_NODES = 300_000  # for each position; work rather than time, so that pages repeat


def page_data(playthroughs: Sequence[Playthrough], hindsight: bool) -> dict[str, Any]:
    return {
        "draw": playthroughs[0].game.rules.draw,
        "games": [_game(each, hindsight) for each in playthroughs],
    }


def _game(playthrough: Playthrough, hindsight: bool) -> dict[str, Any]:
    positions = list(playthrough.positions())
    is_vegas = playthrough.game.rules.passes is not None
    is_lost = playthrough.end_reason is not None and not playthrough.game.won
    return {
        "label": playthrough.label,
        "won": playthrough.game.won,
        "outcome": playthrough.outcome(),
        "moves": playthrough.game.moves,
        "frames": [_frame(game.piles) for game in positions],
        "scoreName": "Vegas" if is_vegas else "score",
        "scores": [game.vegas_score if is_vegas else game.score for game in positions],
        "decisions": {index: _decision(each) for index, each in playthrough.decisions.items()},
        "chances": [[index, round(x, 3)] for index, x in playthrough.win_chances().items()],
        "hindsight": _hindsight(playthrough.game) if hindsight and is_lost else None,
    }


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
    return {
        "measure": _measure(ranking),
        "moves": [[str(ranked.move), _rating(ranked)] for ranked in shown],
        "more": len(ranking) - len(shown),
        "chosen": shown.index(chosen) if chosen else None,
        "chores": len(chosen.chores) if chosen else 0,
        "line": list(map(str, chosen.line)) if chosen else [],
    }


def _measure(ranking: Sequence[RankedMove]) -> str:
    if any(ranked.win_chance is not None for ranked in ranking):
        return "chance of winning"
    return "probability" if any(ranked.probability is not None for ranked in ranking) else ""


def _rating(ranked: RankedMove) -> float | None:
    rating = ranked.probability if ranked.win_chance is None else ranked.win_chance
    # Users' agents may rate a move NaN, which JSON cannot hold.
    return round(float(rating), 3) if rating is not None and 0 <= rating <= 1 else None


def _hindsight(game: Game) -> dict[str, Any] | None:
    """Hindsight on a lost game as a replay shows it, if the solver takes its rules."""
    if not allows_planning(game.rules):
        return None
    found = solver.hindsight(game, seconds=None, nodes=_HINDSIGHT_NODES)
    return {"text": str(found), "frame": found.last_winnable}
