"""The standard score and the Vegas score, as in classic Windows Solitaire without its timer.

The functions that take an action must be called before that action is played.
"""

from typing import TypeVar

from ..compiler.bits import count_bits
from ..compiler.jit import kernel
from .actions import DRAW, UP, Action, card_of, target_of
from .cards import has
from .rules import is_stock_empty
from .state import State, covering_cards, is_in_talon

VEGAS_STAKE = 52
VEGAS_PER_CARD = 5

Amount = TypeVar("Amount", int, float)


@kernel
def turns_card(state: State, action: Action) -> bool:
    """Return whether the move uncovers a face-down card."""
    return action != DRAW and has(covering_cards(state), card_of(action))


@kernel
def plays_from_talon(state: State, action: Action) -> bool:
    return action != DRAW and is_in_talon(state, card_of(action))


@kernel
def worries_back(state: State, action: Action) -> bool:
    return action != DRAW and has(state.foundations, card_of(action))


@kernel
def standard_points(state: State, action: Action) -> int:
    if action == DRAW:
        return recycle_points(state) if is_stock_empty(state) else 0
    points = 5 if turns_card(state, action) else 0
    if target_of(action) == UP:
        return points + 10
    if plays_from_talon(state, action):
        return 5
    return -15 if worries_back(state, action) else points


@kernel
def recycle_points(state: State) -> int:
    """Return the standard score's penalty for turning the waste over now."""
    if state.draw == 1:
        return -100
    return -20 if state.recycles >= 2 else 0


@kernel
def vegas_points(state: State, action: Action) -> int:
    if worries_back(state, action):
        return -VEGAS_PER_CARD
    return VEGAS_PER_CARD if action != DRAW and target_of(action) == UP else 0


@kernel
def standard_score_after(score: int, state: State, action: Action) -> int:
    """Return the score after a legal move that is about to be played. It never falls below 0."""
    return max(0, score + standard_points(state, action))


def dollars_for(cards_up: Amount) -> Amount:
    """Return the Vegas score with this many cards on the foundations: their pay, less the stake."""
    return VEGAS_PER_CARD * cards_up - VEGAS_STAKE


_dollars_for = kernel(dollars_for)


@kernel
def vegas_score(state: State) -> int:
    return _dollars_for(count_bits(state.foundations))
