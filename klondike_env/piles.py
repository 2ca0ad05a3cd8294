"""`Piles`, a position as plain tuples, and its conversion to and from the engine's `State`."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from .checks import InputError, check_integer
from .deals import check_all_cards
from .engine.cards import CARDS, NO_CARD, RANKS, SUITS, Card
from .engine.state import COLUMNS, DEALT_FACE_DOWN, DEALT_TO_STOCK, State, index_cards
from .notation import CARD_TEXTS, host_cards
from .rules import MOST_PASSES, Rules


@dataclass(frozen=True)
class Piles:
    """Where the cards lie. Each card is a number from 0 to 51, or -1 if it is unseen and unknown.

    Attributes:
        columns: Seven columns, each from its bottom card to its top card.
        face_down: How many cards of each column are face down.
        foundations: How many cards are on the foundations of hearts, diamonds, clubs and spades.
        waste: The waste, from its bottom card to its top card.
        stock: The stock, in drawing order.
        never_drawn: How many cards at the stock's end have not been seen.
        recycles: How often the waste has been turned over.

    Example:
        >>> from klondike_env import Game
        >>> piles = Game.deal(0).piles
        >>> piles.face_down, len(piles.stock)
        ((0, 1, 2, 3, 4, 5, 6), 24)
    """

    columns: tuple[tuple[Card, ...], ...]
    face_down: tuple[int, ...]
    foundations: tuple[int, ...] = (0,) * SUITS
    waste: tuple[Card, ...] = ()
    stock: tuple[Card, ...] = ()
    never_drawn: int = 0
    recycles: int = 0

    @property
    def foundation_cards(self) -> list[Card]:
        """Every card on the foundations."""
        return [card for card in range(CARDS) if card // SUITS < self.foundations[card % SUITS]]

    @property
    def foundation_tops(self) -> list[Card]:
        """The top card of each foundation, or -1 where it is empty."""
        return [
            SUITS * (height - 1) + suit if height else NO_CARD
            for suit, height in enumerate(self.foundations)
        ]

    @property
    def seen_cards(self) -> list[Card]:
        """Every card that the player has seen, including those that went back into the stock."""
        columns = zip(self.columns, self.face_down, strict=True)
        face_up = [card for column, face_down in columns for card in column[face_down:]]
        seen_stock = self.stock[: len(self.stock) - self.never_drawn]
        return [*face_up, *self.foundation_cards, *self.waste, *seen_stock]

    @property
    def unseen_cards(self) -> list[Card]:
        """The face-down cards from the left, then the stock cards that were never drawn."""
        columns = zip(self.columns, self.face_down, strict=True)
        face_down = [card for column, face_down in columns for card in column[:face_down]]
        return [*face_down, *self.stock[len(self.stock) - self.never_drawn :]]


def foundation_heights(cards: Iterable[Card]) -> tuple[int, ...]:
    """Returns `Piles.foundations` for foundations that hold these cards and all below them."""
    heights = [0] * SUITS
    for rank, suit in (divmod(card, SUITS) for card in cards):
        heights[suit] = max(heights[suit], rank + 1)
    return tuple(heights)


def read_piles(state: State) -> Piles:
    """Returns the piles of an engine state, including its face-down cards."""
    talon = state.talon[: state.talon_size].tolist()
    columns = zip(state.columns.tolist(), state.heights.tolist(), strict=True)
    foundations = int(state.foundations)
    return Piles(
        columns=tuple(tuple(column[:height]) for column, height in columns),
        face_down=tuple(state.face_down.tolist()),
        foundations=tuple(
            sum(foundations >> card & 1 for card in range(suit, CARDS, SUITS))
            for suit in range(SUITS)
        ),
        waste=tuple(talon[: state.waste_size]),
        stock=tuple(talon[state.waste_size :]),
        never_drawn=int(state.never_drawn),
        recycles=int(state.recycles),
    )


def write_piles(piles: Piles, out: State) -> None:
    """Writes piles into an engine state. They must have passed `check_piles`."""
    for index, column in enumerate(piles.columns):
        out.columns[index, : len(column)] = column
        out.heights[index] = len(column)
    out.face_down[:] = piles.face_down
    out.foundations = sum(1 << card for card in piles.foundation_cards)
    talon = [*piles.waste, *piles.stock]
    out.talon[: len(talon)] = talon
    out.talon_size, out.waste_size = len(talon), len(piles.waste)
    out.never_drawn, out.recycles = piles.never_drawn, piles.recycles
    index_cards(out)


def check_piles(piles: Piles, rules: Rules) -> None:
    """Raises an InputError unless a game can be played from `piles`.

    A puzzle passes even if no deal could lead to it.
    """
    _check_counts(piles, rules)
    if NO_CARD in piles.seen_cards:
        raise InputError(
            "a game needs the name of every card that has been seen, as those in the waste have; "
            "only a hint can do without them"
        )
    cards = piles.seen_cards + piles.unseen_cards
    known = [check_integer("a card", card, 0, CARDS - 1) for card in cards if card != NO_CARD]
    check_all_cards("a position", known, unknown=len(cards) - len(known))
    for index, column in enumerate(piles.columns):
        _check_column(f"column {index + 1}", column, piles.face_down[index])


def _check_counts(piles: Piles, rules: Rules) -> None:
    if {len(piles.columns), len(piles.face_down)} != {COLUMNS} or len(piles.foundations) != SUITS:
        raise InputError(f"a position has {COLUMNS} columns and {SUITS} foundations")
    for height in piles.foundations:
        check_integer("a foundation's height", height, 0, RANKS)
    for index, count in enumerate(piles.face_down):
        check_integer(f"the number of face-down cards in column {index + 1}", count, 0, COLUMNS - 1)
    check_integer("the number of face-down cards", sum(piles.face_down), 0, DEALT_FACE_DOWN)
    talon_size = len(piles.waste) + len(piles.stock)
    check_integer("the number of cards in stock and waste", talon_size, 0, DEALT_TO_STOCK)
    check_integer("the number of cards never drawn", piles.never_drawn, 0, len(piles.stock))
    check_integer("the number of recycles", piles.recycles, 0, (rules.passes or MOST_PASSES) - 1)


def _check_column(name: str, cards: tuple[Card, ...], face_down: int) -> None:
    if face_down and face_down >= len(cards):
        raise InputError(f"{name} must end in a face-up card")
    for below, above in pairwise(cards[face_down:]):
        if below not in host_cards(above):
            raise InputError(
                f"in {name}, {CARD_TEXTS[above]} cannot lie on {CARD_TEXTS[below]}: "
                "face-up cards go down by one in alternating colours"
            )
