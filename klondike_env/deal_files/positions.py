"""Our own text for positions, with several in a file. `parse_position` reads each."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..engine.state import COLUMNS
from ..rules import Rules
from ..text.positions import format_position, parse_position
from .written import Deck, SourceLine, WrittenCard, WrittenPosition, dealt_piles, read_card

_PILE_LABELS = (*(str(number) for number in range(1, COLUMNS + 1)), "stock")


def read(lines: Sequence[SourceLine]) -> Iterator[WrittenPosition]:
    """A position ends before its first label comes again, or any label once it has every pile."""
    start, labels = 0, set[str]()
    for index, line in enumerate(lines):
        label = _label(line)
        if label in labels and (label == _label(lines[start]) or labels.issuperset(_PILE_LABELS)):
            yield _read_position(lines[start:index])
            start, labels = index, set()
        labels.add(label)
    yield _read_position(lines[start:])


def write(deck: Deck) -> str:
    """The piles alone: a deal has no rules."""
    lines = format_position(dealt_piles(deck), Rules()).splitlines()
    return "\n".join(line for line in lines if _label(SourceLine(0, line)) in _PILE_LABELS)


def _label(line: SourceLine) -> str:
    return line.text.partition(":")[0].strip().lower()


def _read_position(lines: Sequence[SourceLine]) -> WrittenPosition:
    first, texts = lines[0].number, dict(lines)
    text = "\n".join(texts.get(number, "") for number in range(first, lines[-1].number + 1))
    piles, rules = parse_position(text, first)
    numbers = {_label(line): line.number for line in lines}
    pile_lines = [numbers.get(label, first) for label in _PILE_LABELS]
    return WrittenPosition(piles, first, list(_cards_in(lines)), pile_lines, rules)


def _cards_in(lines: Sequence[SourceLine]) -> Iterator[WrittenCard]:
    for number, text in lines:
        for word in SourceLine(number, text.partition(":")[2]).words():
            with suppress(ValueError):  # rules and unknown cards
                yield read_card(SourceLine(number, word.text.strip("<>")))
