"""A position as text, which people can type and which parses back.

    Rules: draw=3 passes=3
    Recycles: 1
    Foundations: 2H AS
    Waste: 9C 4D
    Stock: KH <7S> <??>*3
    1: KD QS
    2: <TH> 3C
    3: <??>*2 8D

Foundations are named by their top cards. Waste and columns run from bottom to top, and the stock
is in drawing order. Angle brackets mark a card that has not been seen, `??` one that is unknown,
and `*3` repeats it. A column may start with the number of its unknown cards, as in `3: 2 8D`. Lines
come in any order, empty piles may be left out, and `#` starts a comment.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ..checks import InputError, check_integer, check_names, parse_options
from ..deals import few_cards
from ..engine.cards import NO_CARD, SUITS, Card
from ..engine.state import COLUMNS
from ..notation import CARD_TEXTS, parse_card
from ..piles import Piles
from ..rules import MOST_PASSES, RULE_NAMES, Rules

_COLUMN_LABELS = tuple(str(number) for number in range(1, COLUMNS + 1))
_UNKNOWN = re.compile(r"(?:<\?\?>|\?\?)(?:\*([0-9]{1,2}))?")
_FENCE = re.compile(r"\s*(```|~~~)\w*\s*")
_HASHES_FOR_CARDS = re.compile(
    r"\s*\w+\s*:(\s*|[^#]*#)#[#\s,]*(10|[2-9ATJQK])[HDCS♥♦♣♠](?!\w)", re.I
)


def format_position(piles: Piles, rules: Rules, *, reveal: bool = True) -> str:
    """The text of a position. Without `reveal`, every card that was not seen is `<??>`."""
    seen_stock = len(piles.stock) - piles.never_drawn
    names_pass = piles.recycles or is_pass_in_doubt(piles, rules)
    lines = {
        "Rules": [str(rules)],
        **({"Recycles": [str(piles.recycles)]} if names_pass else {}),
        "Foundations": _seen([card for card in piles.foundation_tops if card != NO_CARD]),
        "Waste": _seen(piles.waste),
        "Stock": _seen(piles.stock[:seen_stock]) + _unseen(piles.stock[seen_stock:], reveal),
    }
    for label, cards, down in zip(_COLUMN_LABELS, piles.columns, piles.face_down, strict=True):
        lines[label] = _unseen(cards[:down], reveal) + _seen(cards[down:])
    return "\n".join(" ".join([f"{label}:", *words]) for label, words in lines.items())


def is_pass_in_doubt(piles: Piles, rules: Rules) -> bool:
    """Whether passes count, and the cards do not show that this is the first."""
    is_first = 0 < piles.never_drawn == len(piles.stock)
    return (rules.passes or 1) > 1 and bool(piles.waste or piles.stock) and not is_first


def _seen(cards: Sequence[Card]) -> list[str]:
    return [CARD_TEXTS[card] for card in cards]


def _unseen(cards: Sequence[Card], reveal: bool) -> list[str]:
    words = [f"<{CARD_TEXTS[card]}>" if reveal and card != NO_CARD else "<??>" for card in cards]
    return [f"<??>*{len(words)}"] if len(words) > 1 and set(words) == {"<??>"} else words


def parse_position(text: str, first_line: int = 1) -> tuple[Piles, Rules]:
    """Read the text of a position. Whether it is a possible one is for `check_piles` to say."""
    found = _parse_lines(text, first_line)
    columns = [found.get(label, ((), 0)) for label in _COLUMN_LABELS]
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
    """Whether `text` has a line such as `rules`, without which it parses with the default."""
    return any(line.partition(":")[0].strip().lower() == label for line in plain_lines(text))


def plain_lines(text: str, first_line: int = 1) -> list[str]:
    """The lines, without the byte-order marks of joined files or the fences of Markdown."""
    lines = text.replace("\ufeff", "").splitlines()
    for number, line in enumerate(lines, start=first_line):
        if _HASHES_FOR_CARDS.match(line):
            raise InputError(f"line {number}: # starts a comment; write ?? for a face-down card")
    return ["" if _FENCE.fullmatch(line) else line for line in lines]


def _parse_lines(text: str, first_line: int) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for number, line in enumerate(plain_lines(text, first_line), start=first_line):
        content = line.partition("#")[0].strip()
        if not content:
            continue
        label, _, rest = content.partition(":")
        label = label.strip().lower()
        try:
            check_names("label", [label], _PARSERS)
            if label in found:
                raise InputError(f"the label {label!r} was used before")
            found[label] = _PARSERS[label](list(few_cards(rest.replace(",", " ").split())))
        except ValueError as error:
            raise InputError(f"line {number}: {error}") from None
    return found


def _parse_rules(words: list[str]) -> Rules:
    options = parse_options(map(str.lower, words))
    check_names("rule", options, RULE_NAMES)
    return Rules(**options)


def _parse_recycles(words: list[str]) -> int:
    text = " ".join(words)
    return check_integer("recycles", int(text) if text.isdecimal() else text, 0, MOST_PASSES - 1)


def _parse_foundations(words: list[str]) -> tuple[int, ...]:
    heights = [0] * SUITS
    for word in words:
        rank, suit = divmod(parse_card(word), SUITS)
        heights[suit] = max(heights[suit], rank + 1)
    return tuple(heights)


def _parse_waste(words: list[str]) -> tuple[Card, ...]:
    cards = _parse_cards(words)
    if any(unseen for _, unseen in cards):
        raise InputError("every card in the waste has been seen: name it, without angle brackets")
    return tuple(card for card, _ in cards)


def _parse_stock(words: list[str]) -> tuple[tuple[Card, ...], int]:
    cards = _parse_cards(words)
    return tuple(card for card, _ in cards), _count_unseen(cards[::-1], "last in the stock")


def _parse_column(words: list[str]) -> tuple[tuple[Card, ...], int]:
    has_count = bool(words) and len(words[0]) == 1 and words[0].isdecimal()
    cards = _parse_cards([f"??*{words[0]}", *words[1:]] if has_count else words)
    return tuple(card for card, _ in cards), _count_unseen(cards, "first in a column")


def _count_unseen(cards: list[tuple[Card, bool]], place: str) -> int:
    """The number of unseen cards, which must all be at the start."""
    marks = [unseen for _, unseen in cards]
    if marks != sorted(marks, reverse=True):
        raise InputError(f"cards in angle brackets have not been seen, so they come {place}")
    return sum(marks)


def _parse_cards(words: list[str]) -> list[tuple[Card, bool]]:
    """Each card, and whether it is marked as unseen."""
    return list(few_cards(card for word in words for card in _parse_word(word)))


def _parse_word(word: str) -> list[tuple[Card, bool]]:
    if unknown := _UNKNOWN.fullmatch(word):
        return [(NO_CARD, True)] * int(unknown[1] or 1)
    if word.startswith("<") and word.endswith(">"):
        return [(parse_card(word[1:-1]), True)]
    return [(parse_card(word), False)]


_PARSERS: dict[str, Callable[[list[str]], Any]] = {
    "rules": _parse_rules,
    "recycles": _parse_recycles,
    "foundations": _parse_foundations,
    "waste": _parse_waste,
    "stock": _parse_stock,
    **dict.fromkeys(_COLUMN_LABELS, _parse_column),
}
