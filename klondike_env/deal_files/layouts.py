"""Converting between a deck and the piles that are dealt from it."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ..checks import InputError
from ..deals import check_all_cards
from ..engine.cards import NO_CARD, Card
from ..engine.state import COLUMNS, DEALT_TO_COLUMNS
from ..notation import CARD_TEXTS
from ..piles import Piles
from ..rules import Rules

Deck: TypeAlias = list[Card]


class Layout(NamedTuple):
    """Piles that were read from a file and are not checked yet: a deal, or a game in progress."""

    piles: Piles
    line: int  # on which the piles start
    rules: Rules = Rules()
    note: str = ""  # which deal of the file this is, where the line does not tell


def dealt_piles(deck: Sequence[Card]) -> Piles:
    """Returns the position at the start of the game with this deck."""
    cards = iter(deck)
    columns = tuple(tuple(next(cards) for _ in range(size)) for size in range(1, COLUMNS + 1))
    stock = tuple(deck[DEALT_TO_COLUMNS:])
    return Piles(columns, tuple(range(COLUMNS)), stock=stock, never_drawn=len(stock))


def as_deck(piles: Piles) -> Deck:
    """Returns the deck of a position, which must be the start of a game with every card named."""
    if piles.waste or any(piles.foundations):
        raise InputError(
            "this is a game in progress, and a deal has no waste and no foundations; read it "
            "with Game.from_file, `klondike solve --position` or `klondike play --resume`"
        )
    deck = [card for pile in (*piles.columns, piles.stock) for card in pile]
    if NO_CARD in deck:
        raise InputError("a deal must name every card, and this one has unknown cards")
    check_all_cards("a deal", deck)
    for size, (column, down) in enumerate(zip(piles.columns, piles.face_down, strict=True), 1):
        if (len(column), down) != (size, size - 1):
            cards = " ".join(CARD_TEXTS[card] for card in column) or "nothing"
            raise InputError(
                f"column {size} holds {cards}, with {down} face down, "
                f"but a deal has {size} there, with {size - 1} face down"
            )
    return deck


def count_face_down(marks: Sequence[Sequence[bool]]) -> tuple[int, ...]:
    """Returns each column's number of face-down cards, given which of its cards are marked so."""
    for number, column in enumerate(marks, start=1):
        if list(column) != sorted(column, reverse=True):
            raise InputError(f"in column {number}, the face-down cards must come first")
    return tuple(map(sum, marks))
