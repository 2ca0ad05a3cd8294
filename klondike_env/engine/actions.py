"""The 158 actions, and sets of them.

The action `3 * card + target` moves a card to its foundation, or onto the first or the second of
its *hosts*, which are the two cards that it can lie on. The last two actions draw and concede.
"""

from typing import NamedTuple, TypeAlias

from ..compiler.bits import as_index, pick
from ..compiler.jit import inlined_kernel, kernel
from ..compiler.records import Bools, Int8s
from ..compiler.simd import write_membership
from .cards import CARDS, Card, CardSet, has, only

Action: TypeAlias = int

UP, FIRST_HOST, SECOND_HOST = range(3)  # a king's first host is the leftmost gap
TARGETS = 3
DRAW = TARGETS * CARDS
"""The action that draws from the stock, or turns the waste over if the stock is empty: 156."""
CONCEDE = DRAW + 1
"""The action that gives up the game: 157."""
ACTIONS = CONCEDE + 1
"""The number of actions: 158."""
# This is the last king's move to its second host, and a king has none. It stands in for any answer
# that is to count as an illegal action.
NEVER_LEGAL = DRAW - 1


class Moves(NamedTuple):
    """A set of moves: the cards that can go to each target, and whether one can draw."""

    up: CardSet
    to_first_host: CardSet
    to_second_host: CardSet
    draw: bool


@kernel
def action_of(card: Card, target: int) -> Action:
    """Return the action that moves `card` to `UP`, `FIRST_HOST` or `SECOND_HOST`."""
    return TARGETS * card + target


@kernel
def card_of(action: Action) -> Card:
    return as_index(action) // TARGETS


@kernel
def target_of(action: Action) -> int:
    return as_index(action) % TARGETS


@kernel
def movable_cards(moves: Moves) -> CardSet:
    return moves.up | moves.to_first_host | moves.to_second_host


@kernel
def cards_for(moves: Moves, target: int) -> CardSet:
    """Return the cards that `moves` can take to `target`."""
    to_host = pick(target == FIRST_HOST, moves.to_first_host, moves.to_second_host)
    return pick(target == UP, moves.up, to_host)


@kernel
def is_among(moves: Moves, action: Action) -> bool:
    """Return whether `moves` holds `action`, which may be any action of the space.

    `DRAW` and `CONCEDE` have the card number 52, which is in no set, so they need no branch.
    """
    return has(cards_for(moves, target_of(action)), card_of(action)) | (action == DRAW) & moves.draw


@inlined_kernel
def write_mask(moves: Moves, out: Int8s) -> None:
    """Fill an action mask. Conceding is in it only when nothing else is."""
    write_membership(out, (moves.up, moves.to_first_host, moves.to_second_host), CARDS)
    out[DRAW] = moves.draw
    out[CONCEDE] = (movable_cards(moves) | moves.draw) == 0


@kernel
def read_mask(mask: Bools) -> Moves:
    """Return the moves that an action mask allows."""
    up = first = second = 0
    for card in range(CARDS):
        up |= only(card) if mask[action_of(card, UP)] else 0
        first |= only(card) if mask[action_of(card, FIRST_HOST)] else 0
        second |= only(card) if mask[action_of(card, SECOND_HOST)] else 0
    return Moves(up, first, second, bool(mask[DRAW]))


@kernel
def to_column(moves: Moves, card: Card) -> Action:
    """Return the one of `moves` that takes `card` to a column, preferring its first host."""
    return action_of(card, FIRST_HOST if has(moves.to_first_host, card) else SECOND_HOST)
