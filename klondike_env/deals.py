"""Deal numbers, the three named sets of deals, and decks.

A *deal* is one shuffle of the deck, and its number gives the same cards on every machine. A *pool*
is a list of deals that an environment samples from.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from types import MappingProxyType
from typing import Any, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .checks import InputError, at_most, check_choice, check_integer, quoted
from .compiler.bits import signed
from .compiler.records import Int8s, Int64s
from .engine.cards import CARDS, Card
from .engine.shuffle import write_deck
from .notation import CARD_TEXTS, as_card

_Item = TypeVar("_Item")

LAST_DEAL = 2**64 - 1
LARGEST_POOL = 100_000_000
MOST_DEALS = 10_000_000  # the most in one run, or in one file that we write
_RANGE = re.compile(r"(-?\d+):(-?\d+)")

DEAL_SETS = MappingProxyType(
    {
        "validation": range(1_000_000_000, 1_000_100_000),
        "test": range(2_000_000_000, 2_000_100_000),
        "train": range(3_000_000_000, 3_000_100_000),
    }
)


def deal_set(name: str) -> range:
    """Return the 100,000 deal numbers of a named set.

    Args:
        name: `"train"` to train on, `"validation"` to tune on, or `"test"` to publish on.

    Returns:
        The numbers, as a range.

    Example:
        >>> deal_set("test")[:1000]
        range(2000000000, 2000001000)
    """
    check_choice("a set of deals", name, DEAL_SETS)
    return DEAL_SETS[name]


def parse_range(text: str) -> range | None:
    """Return the deals of a text such as `test`, `test:1000` or `5000:6000`, or else None."""
    if ends := _RANGE.fullmatch(text):
        if int(ends[2]) <= int(ends[1]):
            raise InputError(f"there are no deals in {text}; a range leaves out its end")
        return range(check_deal(int(ends[1])), check_deal(int(ends[2]) - 1) + 1)
    name, colon, count = text.partition(":")
    if (deals := DEAL_SETS.get(name)) is None or not colon:
        return deals
    if not (count.isdecimal() and 1 <= int(count) <= len(deals)):
        raise InputError(f"in {name}:N, N must be from 1 to {len(deals)}, not {quoted(count)}")
    return deals[: int(count)]


def check_deal(number: object) -> int:
    return check_integer("a deal number", number, 0, LAST_DEAL)


def deal_pool(deals: str | Iterable[SupportsIndex] | None) -> Int64s:
    """Convert a named set, a range or some deal numbers to the array that kernels sample from.

    None, which means that there is no pool, gives an empty array.
    """
    if deals is None:
        return np.empty(0, np.int64)
    given = (parse_range(deals) or ()) if isinstance(deals, str) else deals
    # A curriculum may pass a large array at every update, so arrays skip the check of each number.
    if isinstance(given, np.ndarray) and _is_pool(given):
        return given.astype(np.int64)
    too_many = f"deals must hold at most {LARGEST_POOL:,} numbers, not {quoted(given)}"
    try:
        pool = np.fromiter(map(check_deal, at_most(LARGEST_POOL, given, too_many)), np.uint64)
    except TypeError:
        pool = np.empty(0, np.uint64)
    if not len(pool):
        names = ", ".join(map(repr, DEAL_SETS))
        raise InputError(f"deals must be None, {names} or some deal numbers, not {quoted(deals)}")
    return pool.view(np.int64)


def _is_pool(array: NDArray[Any]) -> bool:
    is_row = array.dtype.kind in "iu" and array.ndim == 1
    return is_row and 0 < len(array) <= LARGEST_POOL and bool(array.min() >= 0)


def weight_totals(weights: ArrayLike | None, count: int) -> Int64s:
    """Return the cumulative weights of `count` deals as integers, or an empty array for None."""
    if weights is None:
        return np.empty(0, np.int64)
    given = np.asarray(weights)
    if given.shape != (count,) or given.dtype.kind not in "biuf":
        raise InputError(
            f"weights must be {count} numbers, one for each deal, "
            f"not {given.dtype} in shape {given.shape}"
        )
    if (bad := given[~np.isfinite(given) | (given < 0)]).size:
        raise InputError(f"weights must be finite and 0 or more, not {bad[0]}")
    if not given.any():
        raise InputError("weights must not all be 0")
    totals = np.cumsum(given.astype(float) / given.max())
    return np.array(totals * (2**52 / totals[-1]), np.int64)


def deck_of(deal: SupportsIndex) -> list[Card]:
    """Return the 52 cards of a numbered deal.

    Args:
        deal: The deal's number, from 0 to 2**64 - 1.

    Returns:
        The cards' numbers: each column from the left, bottom card first, and then the stock.

    Example:
        >>> from klondike_env import Game
        >>> Game.from_deck(deck_of(7)) == Game.deal(7)
        True
    """
    deck = np.empty(CARDS, np.int8)
    write_deck(signed(check_deal(deal)), deck)
    return list(deck.tolist())


def check_deck(deck: Iterable[SupportsIndex | str] | str) -> Int8s:
    """Convert 52 different cards, given by number or by name, to the array that kernels take."""
    try:
        given = list(few_cards(deck.split() if isinstance(deck, str) else deck))
    except TypeError:
        raise InputError(
            f"a deck must be a sequence of {CARDS} cards, not {quoted(deck)}"
        ) from None
    cards = [as_card(card) for card in given]
    check_all_cards("the deck", cards)
    return np.array(cards, np.int8)


def few_cards(cards: Iterable[_Item]) -> Iterator[_Item]:
    """Yield the cards, but raise early if there are far more than a deck has.

    A few too many are let through, so that `check_all_cards` can name the duplicates.
    """
    return at_most(2 * CARDS - 1, cards, f"there are far more cards than the {CARDS} of a deck")


def check_all_cards(holder: str, known: list[Card], unknown: int = 0) -> None:
    """Raise an InputError unless `known`, with `unknown` more cards, can be a whole deck."""
    counts = Counter(known)
    problems = [f"{CARD_TEXTS[card]} is there {n} times" for card, n in counts.items() if n > 1]
    if len(known) + unknown != CARDS:
        problems.append(f"it has {len(known) + unknown} cards")
    if problems and not unknown and len(counts) < CARDS:
        missing = (text for card, text in enumerate(CARD_TEXTS) if card not in counts)
        problems.append(f"it lacks {' '.join(missing)}")
    if problems:
        raise InputError(
            f"{holder} must hold each of the {CARDS} cards once: {'; '.join(problems)}"
        )
