"""Cards as a file has them, with their lines, and the checks that point to a line."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeAlias

from ..checks import InputError
from ..deals import check_all_cards, few_cards
from ..engine.cards import CARDS, NO_CARD, SUITS, Card
from ..engine.state import COLUMNS, DEALT_TO_COLUMNS, DEALT_TO_STOCK
from ..notation import CARD_TEXTS, parse_card
from ..piles import Piles, check_piles
from ..rules import Rules

Deck: TypeAlias = list[Card]

_WORD = re.compile(r'"([^"]*)"|[^\s,;]+')
_DEALT_SIZES = (*range(1, COLUMNS + 1), DEALT_TO_STOCK)
_PILE_NAMES = (*(f"column {number}" for number in range(1, COLUMNS + 1)), "the stock")


class SourceLine(NamedTuple):
    """Some text, without comments, and the number of the line that it is on."""

    number: int
    text: str

    def words(self) -> Iterator["SourceLine"]:
        """What stands between quotes is one word."""
        for found in _WORD.finditer(self.text):
            if word := (found[0] if found[1] is None else found[1]).strip():
                yield SourceLine(self.number, word)


class WrittenCard(NamedTuple):
    card: Card
    line: int
    face_down: bool = False


Pile: TypeAlias = list[WrittenCard]


@dataclass(frozen=True)
class WrittenPosition:
    """A position that is not checked yet. `pile_lines` are those of the columns and the stock."""

    piles: Piles
    line: int
    cards: Sequence[WrittenCard]
    pile_lines: Sequence[int]
    rules: Rules = field(default_factory=Rules)
    label: str = ""  # which deal of the file it is, where the lines do not tell


@contextmanager
def at_line(number: int) -> Iterator[None]:
    """Put the line before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"line {number}: {error}") from None


@contextmanager
def within(label: str) -> Iterator[None]:
    """Put a label, if there is one, after the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{error} ({label})" if label else str(error)) from None


def read_card(word: SourceLine, face_down: bool = False) -> WrittenCard:
    try:
        return WrittenCard(parse_card(word.text), word.number, face_down)
    except ValueError as error:
        raise InputError(f"line {word.number}: {error}") from None


def few_written(cards: Iterable[WrittenCard], line: int) -> list[WrittenCard]:
    """As `few_cards`, for cards whose own errors have their lines already."""
    some = list(islice(cards, 2 * CARDS))
    with at_line(line):
        return list(few_cards(some))


def lines_by_deal(
    lines: Iterable[SourceLine], length: Callable[[str], int], whole: int
) -> Iterator[list[SourceLine]]:
    """A deal may be wrapped over lines. One that lacks a card does not borrow from the next."""
    deal: list[SourceLine] = []
    so_far = 0
    for line in lines:
        more = length(line.text)
        if deal and so_far + more > whole:
            yield deal
            deal, so_far = [], 0
        deal.append(line)
        so_far += more
    if deal:
        yield deal


def checked_deck(cards: Iterable[WrittenCard], line: int) -> Deck:
    written = few_written(cards, line)
    check_cards("a deal", plain(written), written, line)
    return list(plain(written))


def position_of(
    columns: Sequence[Pile],
    face_down: tuple[int, ...],
    stock: Pile,
    waste: Pile,
    up: Pile,
    line: int,
    pile_lines: Sequence[int],
) -> WrittenPosition:
    """From piles that run from the bottom up. No card of the stock counts as seen."""
    piles = Piles(
        columns=tuple(map(plain, columns)),
        face_down=face_down,
        foundations=tuple(
            max((card // SUITS + 1 for card in plain(up) if card % SUITS == suit), default=0)
            for suit in range(SUITS)
        ),
        waste=plain(waste),
        stock=plain(stock)[::-1],
        never_drawn=len(stock),
    )
    cards = [each for pile in (*columns, stock, waste, up) for each in pile if each.card != NO_CARD]
    return WrittenPosition(piles, line, sorted(cards, key=lambda each: each.line), pile_lines)


def plain(cards: Sequence[WrittenCard]) -> tuple[Card, ...]:
    return tuple(written.card for written in cards)


def count_face_down(columns: Sequence[Sequence[WrittenCard]]) -> tuple[int, ...]:
    """From the marks on the cards, which must be on the lowest ones of a column."""
    counts = tuple(sum(written.face_down for written in column) for column in columns)
    for name, column, count in zip(_PILE_NAMES, columns, counts, strict=False):
        for card, line, face_down in column[min(count, len(column) - 1) :]:
            if face_down:
                text = "an unknown card" if card == NO_CARD else CARD_TEXTS[card]
                raise InputError(
                    f"line {line}: {text} cannot be face down: in {name} "
                    "the face-down cards come first, and the last card is face up"
                )
    return counts


def all_but_the_tops(columns: Sequence[Sequence[WrittenCard]]) -> tuple[int, ...]:
    """The face-down cards of a deal that does not mark them."""
    return tuple(max(0, len(column) - 1) for column in columns)


def check_cards(
    holder: str, cards: Sequence[Card], written: Sequence[WrittenCard], line: int
) -> None:
    """Check that each card is there once. The error is at a doubled card, or else at `line`."""
    known = [card for card in cards if card != NO_CARD]
    try:
        check_all_cards(holder, known, len(cards) - len(known))
    except ValueError as error:
        first_lines: dict[Card, int] = {}
        for card, second_line, _ in written:
            if card in first_lines:
                first = f" ({CARD_TEXTS[card]} is first on line {first_lines[card]})"
                where = first if first_lines[card] != second_line else ""
                raise InputError(f"line {second_line}: {error}{where}") from None
            first_lines[card] = second_line
        raise InputError(f"line {line}: {error}") from None


def check_position(position: WrittenPosition, rules: Rules) -> None:
    piles = position.piles
    cards = piles.seen_cards + piles.unseen_cards
    with within(position.label):
        check_cards("a position", cards, position.cards, _likely_line(position))
        try:
            check_piles(piles, rules)
        except ValueError as error:
            lines = zip(_PILE_NAMES, position.pile_lines, strict=True)
            line = next((line for name, line in lines if name in str(error)), position.line)
            raise InputError(f"line {line}: {error}") from None


def as_deck(position: WrittenPosition) -> Deck:
    """The deck of a position, which must be the start of a game with every card named."""
    piles = position.piles
    deck = [card for pile in (*piles.columns, piles.stock) for card in pile]
    with within(position.label), at_line(position.line):
        if piles.waste or any(piles.foundations):
            raise InputError(
                "this is a game in progress, and a deal has no waste and no foundations; "
                "read it with Game.from_file, `klondike solve --position` "
                "or `klondike play --resume`"
            )
        if NO_CARD in deck:
            raise InputError("a deal must name every card, and this one has unknown cards")
    with within(position.label):
        check_cards("a deal", deck, position.cards, _likely_line(position))
        for index, pile in enumerate((*piles.columns, piles.stock)):
            with at_line(position.pile_lines[index]):
                _check_dealt_pile(index, pile, piles)
    return deck


def dealt_piles(deck: Sequence[Card]) -> Piles:
    """The start of the game with this deck."""
    cards = iter(deck)
    columns = tuple(tuple(next(cards) for _ in range(size)) for size in _DEALT_SIZES[:COLUMNS])
    stock = tuple(deck[DEALT_TO_COLUMNS:])
    return Piles(columns, tuple(range(COLUMNS)), stock=stock, never_drawn=len(stock))


def _check_dealt_pile(index: int, pile: tuple[Card, ...], piles: Piles) -> None:
    name, size = _PILE_NAMES[index], _DEALT_SIZES[index]
    if len(pile) != size:
        cards = " ".join(CARD_TEXTS[card] for card in pile) or "nothing"
        raise InputError(f"{name} holds {cards}, but a deal has {size} there, not {len(pile)}")
    if index < COLUMNS and piles.face_down[index] != index:
        card = CARD_TEXTS[pile[min(piles.face_down[index], index)]]
        raise InputError(f"{card} is the wrong way up: a deal shows just the last card of {name}")


def _likely_line(position: WrittenPosition) -> int:
    """Where a card is likely to be missing: in the one pile that is not as it was dealt."""
    piles = zip((*position.piles.columns, position.piles.stock), _DEALT_SIZES, strict=True)
    odd = [index for index, (pile, size) in enumerate(piles) if len(pile) != size]
    return position.pile_lines[odd[0]] if len(odd) == 1 else position.line
