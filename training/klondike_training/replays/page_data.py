"""Turns games into the JSON that the scripts in `pages/templates/` display.

The scripts know none of the rules, so the data holds every position of each game.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from string import ascii_letters
from typing import Any

from klondike_agents import RankedMove, solver
from klondike_env import Game, Piles
from klondike_env.engine.cards import SUITS, Card
from klondike_env.notation import format_dollars
from ..evaluation.rankings import Measure, measure_of
from ..evaluation.transcripts import Exchange
from ..reviews.games import Reviewed
from .playthrough import Playthrough, RankedChoice

_MOST_RANKED = 5
# The solver's limit for each position. It counts work and not time, so that the same game always
# gives the same page.
_HINDSIGHT_NODES = 300_000


def page_data(
    playthroughs: Sequence[Playthrough], reviews: Sequence[Reviewed | None], hindsight: bool
) -> dict[str, Any]:
    """Return the data of one replay. With `hindsight`, the solver examines each game not won."""
    rules = playthroughs[0].game.rules
    return {
        "draw": rules.draw,
        "drawsAreDecisions": rules.passes is not None,
        "games": [
            _game(playthrough, hindsight) | {"review": review_data(review)}
            for playthrough, review in zip(playthroughs, reviews, strict=True)
        ],
    }


def review_data(game: Reviewed | None) -> dict[str, Any] | None:
    """Return a game's review: its luck in words, and the moves that have a label."""
    if game is None:
        return None
    mistakes = [
        {"played": index, "label": label, "cost": game.move_amount(cost), "best": best}
        for (index, best, cost), label in zip(game.review.costly, game.labels(), strict=True)
        if label
    ]
    return {"text": game.luck_in_words(), "mistakes": mistakes}


def _game(playthrough: Playthrough, hindsight: bool) -> dict[str, Any]:
    positions = list(playthrough.positions())
    is_explained = playthrough.decisions or playthrough.transcript
    return {
        "label": playthrough.label,
        "won": playthrough.game.won,
        "outcome": playthrough.outcome(),
        "moves": playthrough.game.moves,
        "frames": [frame_of(game.piles) for game in positions],
        "scores": list(map(_score, positions)),
        "decisions": {index: _decision(each) for index, each in playthrough.decisions.items()},
        "answers": [_answer(each, playthrough.game.moves) for each in playthrough.transcript],
        "whyUnranked": "" if is_explained else playthrough.why_unranked,
        "estimates": _estimates(playthrough),
        "hindsight": None if playthrough.game.won else _hindsight(playthrough, hindsight),
    }


def _score(game: Game) -> str:
    if not (passes := game.rules.passes):
        return f"score {game.score}"
    current = game.piles.recycles + 1
    left = f"{passes - current:,} more to come" if current < passes else "the last"
    return f"Vegas {format_dollars(game.vegas_score, 0)} · pass {current} of {passes:,}, {left}"


def frame_of(piles: Piles) -> str:
    """Return a position as text: the stock, the waste, the foundations and the columns.

    Spaces separate the piles. A pile has a letter for each card, from the bottom up, with a dot
    after the cards that the player has not seen.
    """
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


def _decision(choice: RankedChoice) -> dict[str, Any]:
    """Return the best few moves of a ranking, which always include the chosen one."""
    ranking, chosen = choice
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
    """Return `[move, earlier, rating, bar]`, without the last two if the move has no rating.

    `earlier` holds the draws and splits that come first, as pairs of a move and a count. `bar` is
    the length of the rating's bar, from 0 to 1.
    """
    earlier = [[str(move), len(list(repeats))] for move, repeats in groupby(ranked.chores)]
    if measure is None or (rating := measure.of(ranked)) is None:
        return [str(ranked.move), earlier]
    bar = round(measure.share(rating), 3)
    return [str(ranked.move), earlier, measure.text(rating, measure.decimals), bar]


def _answer(exchange: Exchange, moves: Sequence[str]) -> dict[str, Any]:
    """Return a language model's answer, with the first and the last table move that it led to.

    The two differ for a planning move that needs draws or a split first.
    """
    first, _, text, move = exchange
    last = moves.index(move, first) if move and move in moves[first:] else first
    return {"first": first, "last": last, "text": text, "move": move}


def _estimates(playthrough: Playthrough) -> dict[str, Any] | None:
    """Return the chart of the agent's estimates, with the height of its line for an even game."""
    measure, estimates = playthrough.estimates()
    points = [
        [index, round(measure.share(rating), 3), measure.text(rating, measure.decimals)]
        for index, rating in estimates.items()
    ]
    if not points:
        return None
    even = measure.text(measure.even, 0).removeprefix("+")
    return {"points": points, "even": round(measure.share(measure.even), 3), "evenText": even}


def _hindsight(playthrough: Playthrough, is_wanted: bool) -> dict[str, Any]:
    """Return the solver's finding, and the turning points that the page has buttons for."""
    if playthrough.end_reason is None:
        return {"text": "No hindsight: the game has not ended.", "turningPoints": []}
    if not is_wanted:
        return {"text": "No hindsight: it was turned off for this replay.", "turningPoints": []}
    found = solver.hindsight(playthrough.game, seconds=None, nodes=_HINDSIGHT_NODES)
    points = []
    for fall in found.falls:
        if fall.after == fall.before + 1 <= len(found.moves):
            button, mark = f"Lost {fall.amount()} at move {fall.after}", f"cost {fall.amount()}"
        else:
            button, mark = f"Lost {fall.amount()} after move {fall.before}", ""
        points.append(_turning_point(fall.before, button, mark))
    if found.vegas_score is None and found.last_winnable is not None:
        mark = "the losing move" if found.losing_move else ""
        points.append(_turning_point(found.last_winnable, "Go there", mark))
    return {"text": str(found), "turningPoints": points, "isSolved": True}


def _turning_point(played: int, button: str, mark: str) -> dict[str, Any]:
    """Return the position after `played` moves. `mark` is empty unless its next move is blamed."""
    return {"played": played, "button": button, "mark": mark}
