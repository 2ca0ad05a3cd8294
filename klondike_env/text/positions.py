"""Writing a position as text, and reading it back as people type it.

    Rules: draw=3 passes=3
    Recycles: 1
    Foundations: 2H AS
    Waste: 9C 4D
    Stock: KH <7S> <??>*3
    1: KD QS
    2: <TH> 3C
    3: <??>*2 8D

Each foundation is named by its top card. The waste and the columns run from bottom to top, and the
stock is in drawing order. Angle brackets mark a card that has not been seen, `??` is an unknown
card, and `*3` repeats it. A pile may also start with the number of its unknown cards, as in
`3: 2 8D` or `Stock: 24`. Lines come in any order, empty piles may be left out, and `#` starts a
comment. Ordinary wording is read too, as in `Column 3: 2 face down, 8 of diamonds`.
"""

import re
from collections.abc import Callable, Sequence
from itertools import groupby, takewhile
from typing import Any

from ..checks import InputError, check_integer, check_names, parse_options
from ..deals import few_cards
from ..engine.cards import NO_CARD, Card
from ..engine.state import COLUMNS
from ..notation import CARD_TEXTS, parse_card
from ..piles import Piles, foundation_heights
from ..rules import MOST_PASSES, RULE_NAMES, Rules

COLUMN_LABELS = tuple(str(number) for number in range(1, COLUMNS + 1))

_FENCE = re.compile(r"\s*(```|~~~)\w*\s*")
_HASHES_FOR_CARDS = re.compile(
    r"[\w\s]+:(\s*|[^#]*#)#[#\s,]*(10|[2-9ATJQK])[HDCS♥♦♣♠](?!\w)", re.IGNORECASE
)
_UNKNOWN = re.compile(r"(?:<\?\?>|\?\??|xx)(?:\*([0-9]{1,2}))?", re.IGNORECASE)

# Ordinary wording.
_COLUMN_PREFIX = re.compile(r"^(column|col\.?|pile|tableau) ?(?=[0-9])")
_OTHER_LABELS = {
    "foundation": "foundations",
    "discard": "waste",
    "deck": "stock",
    "draw pile": "stock",
}
_NO_CARDS = re.compile(r"\(?(none|empty|nothing|[-\u2013\u2014])\)?\.?", re.IGNORECASE)
_COUNT = re.compile(
    r"^\(?([0-9]{1,2})(?: (?:cards?|face[- ]?down|down|hidden|unknown|unseen|left|then|and))*"
    r"\)?(?= |$)",
    re.IGNORECASE,
)
_CARD_IN_WORDS = re.compile(
    r"\b(10|[2-9AJQK]|ace|ten|jack|queen|king) (?:of )?(heart|diamond|club|spade)s?\b",
    re.IGNORECASE,
)


def format_position(piles: Piles, rules: Rules, *, reveal: bool = True) -> str:
    """Returns the text of a position. Without `reveal`, every unseen card is written `<??>`."""
    seen_stock = len(piles.stock) - piles.never_drawn
    names_pass = piles.recycles or is_pass_in_doubt(piles, rules)
    lines = {
        "Rules": [str(rules)],
        **({"Recycles": [str(piles.recycles)]} if names_pass else {}),
        "Foundations": _seen([card for card in piles.foundation_tops if card != NO_CARD]),
        "Waste": _seen(piles.waste),
        "Stock": _seen(piles.stock[:seen_stock]) + _unseen(piles.stock[seen_stock:], reveal),
    }
    for label, cards, down in zip(COLUMN_LABELS, piles.columns, piles.face_down, strict=True):
        lines[label] = _unseen(cards[:down], reveal) + _seen(cards[down:])
    return "\n".join(" ".join([f"{label}:", *words]) for label, words in lines.items())


def is_pass_in_doubt(piles: Piles, rules: Rules) -> bool:
    """Returns whether passes are counted and the cards do not show that this is the first."""
    is_first = 0 < piles.never_drawn == len(piles.stock)
    return (rules.passes or 1) > 1 and bool(piles.waste or piles.stock) and not is_first


def _seen(cards: Sequence[Card]) -> list[str]:
    """A person may have forgotten a card that was seen, which is then written `??`."""
    return [
        f"??*{len(list(run))}".removesuffix("*1") if card == NO_CARD else CARD_TEXTS[card]
        for card, run in groupby(cards)
    ]


def _unseen(cards: Sequence[Card], reveal: bool) -> list[str]:
    words = [f"<{CARD_TEXTS[card]}>" if reveal and card != NO_CARD else "<??>" for card in cards]
    return [f"<??>*{len(words)}"] if len(words) > 1 and set(words) == {"<??>"} else words


def parse_position(text: str, first_line: int = 1) -> tuple[Piles, Rules]:
    """Returns the piles and the rules in a text. `check_piles` says whether they are valid.

    Args:
        text: One position.
        first_line: The number that error messages give to the text's first line.
    """
    found = _parse_lines(text, first_line)
    columns = [found.get(label, ((), 0)) for label in COLUMN_LABELS]
    stock, never_drawn = found.get("stock", ((), 0))
    piles = Piles(
        columns=tuple(cards for cards, _ in columns),
        face_down=tuple(face_down for _, face_down in columns),
        foundations=found.get("foundations", Piles.foundations),
        waste=found.get("waste", ()),
        stock=stock,
        never_drawn=never_drawn,
        recycles=found.get("recycles", 0),
    )
    return piles, found.get("rules", Rules())


def has_line(text: str, label: str) -> bool:
    """Returns whether `text` has a line with this label, such as `rules`, that is not blank."""
    return any(found == label and rest for found, rest in map(split_line, plain_lines(text)))


def split_line(line: str) -> tuple[str, str]:
    """Returns a line's label in its standard form, such as `3` or `stock`, and what follows it."""
    label, _, rest = " ".join(line.partition("#")[0].replace(",", " ").split()).partition(":")
    label = _COLUMN_PREFIX.sub("", label.strip().lower())
    label = label if label in _OTHER_LABELS else label.removesuffix(" pile")
    return _OTHER_LABELS.get(label, label), rest.strip()


def plain_lines(text: str, first_line: int = 1) -> list[str]:
    """Returns the lines of a text, without byte-order marks and with Markdown's fences blank."""
    lines = text.replace("\ufeff", "").splitlines()
    for number, line in enumerate(lines, start=first_line):
        if _HASHES_FOR_CARDS.match(line):
            raise InputError(f"line {number}: # starts a comment; write ?? for a face-down card")
    return ["" if _FENCE.fullmatch(line) else line for line in lines]


def _parse_lines(text: str, first_line: int) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for number, line in enumerate(plain_lines(text, first_line), start=first_line):
        label, rest = split_line(line)
        if not label and not rest:
            continue
        try:
            check_names("label", [label], _PARSERS)
            if label in found:
                raise InputError(f"the label {label!r} was used before")
            found[label] = _PARSERS[label]("" if _NO_CARDS.fullmatch(rest) else rest)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
    return found


def _parse_rules(text: str) -> Rules:
    options = parse_options(re.sub(r" ?= ?|(?<=[a-z])[ -](?=[0-9])", "=", text.lower()).split())
    check_names("rule", options, RULE_NAMES)
    return Rules(**options)


def _parse_recycles(text: str) -> int:
    count = int(text or 0) if re.fullmatch("[0-9]{0,9}", text) else text
    return check_integer("recycles", count, 0, MOST_PASSES - 1)


def _parse_foundations(text: str) -> tuple[int, ...]:
    words = few_cards(_with_short_names(text).split())
    return foundation_heights(parse_card(word) for word in words if not _NO_CARDS.fullmatch(word))


def _parse_waste(text: str) -> tuple[Card, ...]:
    cards = _parse_cards(text)
    if any(is_unseen and card != NO_CARD for card, is_unseen in cards):
        raise InputError("every card in the waste has been seen: write it without angle brackets")
    return tuple(card for card, _ in cards)


def _parse_stock(text: str) -> tuple[tuple[Card, ...], int]:
    """Returns the cards, and how many at the end are unseen. An earlier `??` was forgotten."""
    cards = _parse_cards(text)
    unseen = _count_unseen(cards[::-1])
    if any(is_unseen and card != NO_CARD for card, is_unseen in cards[: len(cards) - unseen]):
        raise InputError("cards in angle brackets are unseen, so they come last in the stock")
    return tuple(card for card, _ in cards), unseen


def _parse_column(text: str) -> tuple[tuple[Card, ...], int]:
    """Returns the cards, and how many are face down."""
    cards = _parse_cards(text)
    face_down = _count_unseen(cards)
    if any(is_unseen for _, is_unseen in cards[face_down:]):
        raise InputError("unknown and unseen cards are face down, so they come first in a column")
    return tuple(card for card, _ in cards), face_down


def _count_unseen(cards: list[tuple[Card, bool]]) -> int:
    """Returns how many cards at the start are unseen."""
    return len(list(takewhile(bool, (is_unseen for _, is_unseen in cards))))


def _parse_cards(text: str) -> list[tuple[Card, bool]]:
    """Returns each card of a pile, and whether it is marked as unseen."""
    words = _COUNT.sub(r"??*\1", _with_short_names(text)).split()
    return list(few_cards(card for word in words for card in _parse_word(word)))


def _with_short_names(text: str) -> str:
    """Rewrites `queen of hearts` as `qh`."""
    return _CARD_IN_WORDS.sub(lambda card: card[1].replace("10", "T")[0] + card[2][0], text)


def _parse_word(word: str) -> list[tuple[Card, bool]]:
    if unknown := _UNKNOWN.fullmatch(word):
        return [(NO_CARD, True)] * int(unknown[1] or 1)
    if word.startswith("<") and word.endswith(">"):
        return [(parse_card(word[1:-1]), True)]
    return [(parse_card(word), False)]


_PARSERS: dict[str, Callable[[str], Any]] = {
    "rules": _parse_rules,
    "recycles": _parse_recycles,
    "foundations": _parse_foundations,
    "waste": _parse_waste,
    "stock": _parse_stock,
    **dict.fromkeys(COLUMN_LABELS, _parse_column),
}
