"""The names of cards and moves.

A card is a rank and a suit, such as `AH` or `TD`. A move is a card and its target, such as `7H-8S`,
`AS-up` or `KD-gap`, or else `draw` or `concede`.
"""

from collections.abc import Iterable
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from .checks import InputError, check_integer, quoted
from .engine.actions import ACTIONS, Action
from .engine.cards import CARDS, SUITS, Card

RANK_LETTERS = "A23456789TJQK"
SUIT_LETTERS = "HDCS"
SUIT_SYMBOLS = "♥♦♣♠"

CARD_TEXTS = tuple(rank + suit for rank in RANK_LETTERS for suit in SUIT_LETTERS)


def is_red(card: Card) -> bool:
    return CARD_TEXTS[card][1] in "HD"


def host_cards(card: Card) -> list[Card]:
    """Returns the cards that `card` can lie on in a column, in suit order. A king has none."""
    next_rank = (card // SUITS + 1) * SUITS
    candidates = range(next_rank, min(next_rank + SUITS, CARDS))
    return [host for host in candidates if is_red(host) != is_red(card)]


def _target_texts(card: Card) -> list[str]:
    # Every card has three actions, but a king has only two targets. Its third is never legal.
    return ["up", *([CARD_TEXTS[host] for host in host_cards(card)] or ["gap", "none"])]


MOVE_TEXTS = (
    *(f"{CARD_TEXTS[card]}-{target}" for card in range(CARDS) for target in _target_texts(card)),
    "draw",
    "concede",
)

_CARDS = {text: card for card, text in enumerate(CARD_TEXTS)}
_ACTIONS = {text.upper(): action for action, text in enumerate(MOVE_TEXTS)}
_SHORT_WORDS = {"F": "UP", "D": "DRAW"}
# The two variation selectors follow a suit symbol that was typed as an emoji.
_PLAIN_SUITS = str.maketrans(SUIT_SYMBOLS + "♡♢♧♤", SUIT_LETTERS * 2, "\ufe0e\ufe0f")


def card_text(card: SupportsIndex) -> str:
    """Returns the name of a card.

    Args:
        card: The card's number, `4 * rank + suit`, with the ace 0 and the suits in the order HDCS.

    Example:
        >>> card_text(37)
        'TD'
    """
    return CARD_TEXTS[check_integer("a card", card, 0, CARDS - 1)]


def parse_card(text: str) -> Card:
    """Returns the number, from 0 to 51, of the card with this name.

    Args:
        text: A rank and a suit, in either case. A ten may be `T` or `10`, and a suit a symbol.

    Example:
        >>> parse_card("10♦")
        37
    """
    card = _CARDS.get(_plain(text))
    if card is None:
        raise InputError(
            f"{quoted(text)} is not a card: write a rank from {RANK_LETTERS} "
            f"and a suit from {SUIT_LETTERS}, as in 'TD'"
        )
    return card


def as_card(card: str | SupportsIndex) -> Card:
    """Returns the number of a card that is given by its name or by its number."""
    return parse_card(card if isinstance(card, str) else card_text(card))


def move_text(action: SupportsIndex) -> str:
    """Returns the name of an action.

    Args:
        action: An integer of the action space, from 0 to 157.

    Example:
        >>> move_text(74)
        '7H-8S'
    """
    return MOVE_TEXTS[check_action(action)]


def parse_move(text: str) -> Action:
    """Returns the action, from 0 to 157, of the move with this name.

    Args:
        text: A move's name, with its cards spelled as for `parse_card`. A space may replace the
            dash, `f` may stand for `up`, and `d` for `draw`.

    Example:
        >>> parse_move("7h 8s")
        74
    """
    words = [_SHORT_WORDS.get(word, word) for word in _plain(text).replace("-", " ").split()]
    action = _ACTIONS.get("-".join(words))
    if action is not None:
        return action
    card = _CARDS.get("".join(words[:1]))
    if card is None:
        raise InputError(
            f"{quoted(text)} is not a move: write '7H-8S', 'AS-up', 'KD-gap' or 'draw'"
        )
    moves = [f"{CARD_TEXTS[card]}-{target}" for target in _target_texts(card) if target != "none"]
    raise InputError(f"{quoted(text)} is not a move: that card's moves are {', '.join(moves)}")


def check_action(action: object) -> Action:
    """Returns `action` as a Python int, or raises an InputError if it is outside the space."""
    if type(action) is int and 0 <= action < ACTIONS:  # the usual case, at every step
        return action
    return check_integer("an action", action, 0, ACTIONS - 1)


def names_in(mask: ArrayLike) -> list[str]:
    """Returns the names of the moves that an action mask allows."""
    return [MOVE_TEXTS[action] for action in np.flatnonzero(mask)]


def illegal_move_error(action: Action, legal: Iterable[str]) -> InputError:
    choices = ", ".join(legal) or "none"
    return InputError(f"{MOVE_TEXTS[action]} is not legal here; legal moves: {choices}")


def _plain(text: str) -> str:
    return str(text).strip().upper().replace("10", "T").translate(_PLAIN_SUITS)


def format_dollars(dollars: float, decimals: int = 2) -> str:
    """Returns an amount of money with its sign, such as `+$12.50` or `-$2.00`."""
    signed = f"{dollars:+z.{decimals}f}"
    return f"{signed[0]}${signed[1:]}"
