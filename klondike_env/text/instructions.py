"""The rules in force, in words that a language model can play from.

These words are part of the `"text"` observation, so changing them needs new versions of the ids.
"""

from functools import cache

from ..engine.scoring import VEGAS_PER_CARD
from ..rules import Rules

_GAME = (
    "You are playing Klondike solitaire, and win when the foundations hold every card. "
    "Foundations build up by suit from the ace. Columns build down in alternating colours: "
    "H and D are red, C and S black. Only a king fills a gap, and not from a column's base. "
    "A face-down card turns once it is uncovered."
)
_TABLE = "Of the waste only the top card can move, and of a column only the top card can go up."
_FREE_DRAWING = (
    "Drawing is done for you: you may play any waste or stock card that it would bring to the top."
)
_ONE_PASS = "Of the waste only the top card can move."
_LIMITED_DRAWING = (
    "Draw the unseen cards. Then play any card that drawing reaches in this pass or, "
    "spending one, in the next."
)
_SPLITTING = (
    "A covered card can go up if the cards on it fit another column. "
    "A card that fits two is offered one."
)
_NO_SPLITTING = "Of a column only the top card can go up."
_NOTATION = """\
TD is the ten of diamonds, <??> a face-down card that you have not seen, and <??>*3 three. \
Foundations show their top cards. The waste and the columns 1 to 7 run from bottom to top, and \
the stock is in drawing order.
A move names a card and where it goes: onto a column's top card, up to its foundation, or into \
the leftmost gap. Moves that repeat a position may be left out. Answer with one on offer."""


@cache
def instructions(rules: Rules, planning: bool, patience: int | None) -> str:
    """Returns the rules as one paragraph, for table moves or for planning moves."""
    movable = _planning(rules) if planning else _TABLE
    lines = (
        _GAME,
        f"{movable} {_runs(rules, planning)} {_back(rules, planning)}",
        f"{_drawing(rules)} {_endings(rules, planning, patience)}",
        _NOTATION,
    )
    return "\n".join(lines)


def _planning(rules: Rules) -> str:
    drawing = {None: _FREE_DRAWING, 1: _ONE_PASS}.get(rules.passes, _LIMITED_DRAWING)
    going_up = _SPLITTING if rules.split_runs else _NO_SPLITTING
    return f"{drawing} {going_up} The last easy moves play themselves."


def _runs(rules: Rules, planning: bool) -> str:
    if rules.split_runs and not planning:
        return "Any face-up card can move to another column, with the cards on it."
    return "Between columns, all of a column's face-up cards must move together."


def _back(rules: Rules, planning: bool) -> str:
    if not rules.worry_back:
        return "Cards never leave the foundations."
    return f"A foundation's top card can come back{' if a win could need it' * planning}."


def _drawing(rules: Rules) -> str:
    cards = "1 card" if rules.draw == 1 else "3 cards, or what is left,"
    turning = "On an empty stock it turns the waste over"
    if rules.passes is None:
        again = f"{turning}, any number of times."
    elif rules.passes == 1:
        again = "There is one pass: the waste is never turned over."
    else:
        again = f"{turning}, for {rules.passes} passes in all. Recycles counts those turns."
    return f"A draw turns {cards} from the stock onto the waste. {again}"


def _endings(rules: Rules, planning: bool, patience: int | None) -> str:
    locked = "no move is left" + ", or a whole pass offers only draws" * (not planning)
    text = f"The game ends when you concede, or when {locked}."
    if patience:
        text += (
            f" It ends too after {patience} moves in a row that turn no face-down card, "
            "play none from the waste and reach no new high on the foundations."
        )
    if rules.passes:
        text += f" Each card that is then up pays ${VEGAS_PER_CARD}."
    return text
