"""Files with one or more positions in our own text, each of which `parse_position` reads."""

from collections.abc import Iterator, Sequence

from ..rules import Rules
from ..text.positions import COLUMN_LABELS, format_position, parse_position, split_line
from .layouts import Deck, Layout, dealt_piles
from .lines import Line

_PILE_LABELS = (*COLUMN_LABELS, "stock")


def read(lines: Sequence[Line]) -> Iterator[Layout]:
    """Yields each position. It ends where its first label repeats, or any label once complete."""
    labels, start = [split_line(line.text)[0] for line in lines], 0
    for index, label in enumerate(labels):
        so_far = set(labels[start:index])
        if label in so_far and (label == labels[start] or so_far.issuperset(_PILE_LABELS)):
            yield _read_position(lines[start:index])
            start = index
    yield _read_position(lines[start:])


def write(deck: Deck) -> str:
    """Returns the piles alone, since a deal has no rules."""
    lines = format_position(dealt_piles(deck), Rules()).splitlines()
    return "\n".join(line for line in lines if split_line(line)[0] in _PILE_LABELS)


def _read_position(lines: Sequence[Line]) -> Layout:
    first, texts = lines[0].number, dict(lines)
    text = "\n".join(texts.get(number, "") for number in range(first, lines[-1].number + 1))
    piles, rules = parse_position(text, first)
    return Layout(piles, first, rules)
