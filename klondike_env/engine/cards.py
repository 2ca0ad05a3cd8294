"""Cards, and sets of cards as 52 bits.

A card is `4 * rank + suit`, with ace = 0 and suits in the order H D C S. Its *twin* has the
same rank and colour. Its *hosts* are the two cards it can lie on, and its *guests* the two
that can lie on it.
"""

from typing import TypeAlias

from ..compiler.bits import count_bits
from ..compiler.jit import kernel

Card: TypeAlias = int
CardSet: TypeAlias = int

CARDS = 52
"""The number of cards in the deck: 52."""
RANKS = 13
SUITS = 4
KING = 12
NO_CARD = -1

ALL_CARDS = (1 << CARDS) - 1
ACES = 0b1111
KINGS = ACES << (SUITS * KING)
HEARTS = ALL_CARDS // ACES
RED_CARDS = HEARTS * 0b0011
FIRST_TWINS = HEARTS * 0b0101  # hearts and clubs


@kernel
def rank(card: Card) -> int:
    return card >> 2


@kernel
def suit(card: Card) -> int:
    return card & 3


@kernel
def twin(card: Card) -> Card:
    return card ^ 1


@kernel
def first_host(card: Card) -> Card:
    """Return the first, in suit order, of the two cards that `card` can lie on. Not for a king."""
    return ((card + SUITS) ^ 2) & ~1


@kernel
def only(card: Card) -> CardSet:
    """Return the set that holds just `card`."""
    return 1 << int(card)


@kernel
def has(cards: CardSet, card: Card) -> bool:
    return (cards >> card) & 1 != 0


@kernel
def twins(cards: CardSet) -> CardSet:
    return (cards & FIRST_TWINS) << 1 | (cards >> 1) & FIRST_TWINS


@kernel
def with_twins(cards: CardSet) -> CardSet:
    return cards | twins(cards)


@kernel
def swap_colours(cards: CardSet) -> CardSet:
    """Exchange hearts with clubs, and diamonds with spades."""
    return (cards & RED_CARDS) << 2 | (cards >> 2) & RED_CARDS


@kernel
def guests(cards: CardSet) -> CardSet:
    """Return the cards that can lie on one of `cards`."""
    return swap_colours(with_twins(cards)) >> SUITS


@kernel
def hosts(cards: CardSet) -> CardSet:
    """Return the cards that one of `cards` can lie on."""
    return swap_colours(with_twins(cards)) << SUITS & ALL_CARDS


@kernel
def foundation_height(foundations: CardSet, of_suit: int) -> int:
    return count_bits(foundations & HEARTS << of_suit)


@kernel
def foundation_tops(foundations: CardSet) -> CardSet:
    return foundations & ~(foundations >> SUITS)


@kernel
def next_up(foundations: CardSet) -> CardSet:
    """Return the cards that the foundations take next."""
    return (foundations << SUITS | ACES) & ~foundations & ALL_CARDS


@kernel
def safe_cards(foundations: CardSet) -> CardSet:
    """Return the *safe* cards, which no win needs to bring back from the foundations.

    A card is safe once both cards of the other colour that are two ranks lower are up, and so is
    the card of its twin's suit that is three ranks lower (Blake and Gent).
    """
    two_lower_is_up = foundations << 2 * SUITS | 0xFF
    three_lower_is_up = (foundations & ALL_CARDS >> 3 * SUITS) << 3 * SUITS | 0xFFF
    other_colour = swap_colours(two_lower_is_up & twins(two_lower_is_up))
    return other_colour & twins(three_lower_is_up)
