"""How much work the search spends on one decision, at each level of `effort`."""

from typing import NamedTuple

from .best_first import Budget

DEFAULT_EFFORT = 4  # of `lookahead`
MOST_EFFORT = 64
_NEGLIGIBLE = 0.001


class Effort(NamedTuple):
    """The limits of one decision. Returns and their gaps are on a scale from 0 to 1.

    Attributes:
        search: The budget of the search from the current position.
        rescored: The most leaves that the second network of an ensemble scores too.
        shortlist_spread: How far below the best leaf a leaf may rank and still be considered.
        second_share: The weight of the second network's estimate.
        settled: A best leaf with a higher expected return is played without further comparison.
        candidates: The most leaves to compare by expectimax. With one there is no expectimax.
        spread: How far below the best a candidate may rank, after the second network's scores.
        search_after_turn: The budget of the search after each card that may turn.
        first_share: The weight of a candidate's own estimate, beside the mean over the next card.
        turn_odds: A leaf that turns a column's card ranks as if its odds were this much higher.
    """

    search: Budget
    rescored: int = 1
    shortlist_spread: float = 1.0
    second_share: float = 0.5
    settled: float = 0.999
    candidates: int = 1
    spread: float = 0.0
    search_after_turn: Budget = Budget(1, 0.0)
    first_share: float = 0.0
    turn_odds: float = 1.0


def effort_for_wins(level: int) -> Effort:
    """Return the limits when playing to win: `value`'s at level 0, and `lookahead`'s from 1 on.

    A longer search before the card turns wins more games, and so do more candidates. A longer
    search after the turn does not.
    """
    if level == 0:
        search = Budget(20, margin=0.4, negligible=_NEGLIGIBLE)
        return Effort(search, rescored=8, shortlist_spread=0.03, settled=0.98)
    work, reach = 2 * level, 1.4 * level**0.5
    return Effort(
        search=Budget(50 * work, margin=0.6 + 0.2 * reach, negligible=_NEGLIGIBLE),
        candidates=1 + work,
        rescored=4 + work,
        shortlist_spread=0.02 * reach,
        spread=0.015 * reach,
        search_after_turn=Budget(max(level // 4, 1), margin=0.3, nodes=256, negligible=_NEGLIGIBLE),
        settled=1 - 0.08 / (4 + work),
    )


def effort_for_dollars(level: int, draw: int) -> Effort:
    """Return the limits when playing for Vegas dollars.

    Drawing is a move there, so lines are longer and estimates are less accurate.
    """
    # Without this bonus, a player keeps drawing where it should turn a card.
    turn_odds = 1.1
    if level == 0:
        search = Budget(80, margin=0.6, negligible=_NEGLIGIBLE)
        return Effort(search, rescored=4, shortlist_spread=0.01, turn_odds=turn_odds)
    work = 2 * level if draw == 3 else level  # in draw-1 a search adds little to `value`
    return Effort(
        search=Budget(80 + 24 * work, margin=0.8, negligible=_NEGLIGIBLE),
        candidates=3 + work,
        rescored=6 + 2 * work,
        spread=0.05 * work**0.5,
        search_after_turn=Budget(4 * work, margin=0.4, nodes=256, negligible=_NEGLIGIBLE),
        first_share=0.25,
        turn_odds=turn_odds,
    )
