"""Cards and moves as text: `AH`, `TD`; `7H-8S`, `AS-up`, `KD-gap`, `draw`."""

from collections.abc import Iterable
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from ..checks import InputError, check_integer, quoted
from ..engine.actions import ACTIONS, Action
from ..engine.cards import CARDS, SUITS, Card

RANK_LETTERS = "A23456789TJQK"
SUIT_LETTERS = "HDCS"
SUIT_SYMBOLS = "♥♦♣♠"

CARD_TEXTS = tuple(rank + suit for rank in RANK_LETTERS for suit in SUIT_LETTERS)


def is_red(card: Card) -> bool:
    return CARD_TEXTS[card][1] in "HD"


def host_cards(card: Card) -> list[Card]:
    """The cards that `card` can lie on, in suit order."""
    next_rank = (card // SUITS + 1) * SUITS
    candidates = range(next_rank, min(next_rank + SUITS, CARDS))
    return [host for host in candidates if is_red(host) != is_red(card)]


def _target_texts(card: Card) -> list[str]:
    # A king has one place among the columns, so its last action is never legal.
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
    """The name of a card, which is `4 * rank + suit`."""
    return CARD_TEXTS[check_integer("a card", card, 0, CARDS - 1)]


def parse_card(text: str) -> Card:
    """The card with this name. Either case, `10` for `T` and suit symbols are all fine."""
    card = _CARDS.get(_plain(text))
    if card is None:
        raise InputError(
            f"{quoted(text)} is not a card: write a rank from {RANK_LETTERS} "
            f"and a suit from {SUIT_LETTERS}, as in 'TD'"
        )
    return card


def as_card(card: str | SupportsIndex) -> Card:
    """The card that is given by name or by number."""
    return parse_card(card if isinstance(card, str) else card_text(card))


def move_text(action: SupportsIndex) -> str:
    """The name of an action."""
    return MOVE_TEXTS[check_action(action)]


def parse_move(text: str) -> Action:
    """The action with this name, spelled as freely as for `parse_card`.

    A space will do for the dash, `f` for `up`, and `d` for `draw`.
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
    if type(action) is int and 0 <= action < ACTIONS:  # the usual case, at every step
        return action
    return check_integer("an action", action, 0, ACTIONS - 1)


def names_in(mask: ArrayLike) -> list[str]:
    return [MOVE_TEXTS[action] for action in np.flatnonzero(mask)]


def illegal_move_error(action: Action, legal: Iterable[str]) -> InputError:
    choices = ", ".join(legal) or "none"
    return InputError(f"{MOVE_TEXTS[action]} is not legal here; legal moves: {choices}")


def _plain(text: str) -> str:
    return str(text).strip().upper().replace("10", "T").translate(_PLAIN_SUITS)


def format_dollars(dollars: float, decimals: int = 2) -> str:
    """Such as `+$12.50` or `-$2.00`."""
    signed = f"{dollars:+z.{decimals}f}"
    return f"{signed[0]}${signed[1:]}"
