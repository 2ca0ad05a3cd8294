r"""Finding the move in a language model's answer, and telling the model why one was rejected.

An answer is read by one rule, in three steps:

1. Reasoning is skipped. That is everything up to the last `</think>`.
2. The last marked part of the rest is the move. The marks are `<answer>…</answer>`, `\boxed{…}`,
   a JSON object's `move`, `action` or `answer`, and a label such as `Move:`.
3. Without a mark, the move must stand alone, as the whole answer or on a line of its own.

Bold, backticks, quotes, a full stop and the kind of dash make no difference. A move that a
sentence merely mentions is never played, and neither is a bare number.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from ..checks import InputError, quoted
from ..notation import parse_move

_REASONING_TAG = r"(?:think|thinking|reasoning)>"
_UP_TO_END_OF_REASONING = re.compile(rf"\A.*</{_REASONING_TAG}", re.DOTALL | re.IGNORECASE)
_START_OF_REASONING = re.compile(rf"<{_REASONING_TAG}", re.IGNORECASE)

_FIELDS = ("move", "action", "answer")
_FIELD = f"(?:{'|'.join(_FIELDS)})"
_TAG = re.compile(rf"<{_FIELD}>([^<]*)</{_FIELD}>", re.IGNORECASE)
_BOX = re.compile(r"\\boxed *\{([^{}]*)\}")
# A label starts a line or a sentence, so that "A bad move: 9S-TH" has none, and marks the rest.
_LABEL = re.compile(
    rf"(?:^[# ]*|[.!?] +)(?:(?:my|the|final|best|next|chosen) )*{_FIELD} ?:\s*(.+?)(?=\. |$)",
    re.IGNORECASE | re.MULTILINE,
)
_JSON_OBJECT = re.compile(r'\{\s*".*\}', re.DOTALL)

_LATEX_FONT = re.compile(r"\\(?:text|math)[a-z]*\{([^{}]*)\}")
_EMPHASIS = re.compile(r"^ *```\w* *$|\*\*|[`$]", re.MULTILINE)
_AROUND_A_MOVE = " \t\r\n*_.!\"'“”‘’[]()"  # noqa: RUF001
_DASH = re.compile(r"-+>|[\u2010-\u2015\u2212→]| (?:to|on|onto) ", re.IGNORECASE)


def stated_move(answer: str) -> str:
    """Returns the part of a model's answer that states its move, without any decoration.

    The result is not checked: it may be an illegal move, or no move at all.

    Raises:
        InputError: The answer is cut off, is a bare number, or states no single move.

    Example:
        >>> stated_move("<think>AH-up can wait.</think> **9S-TH**")
        '9S-TH'
    """
    text = _UP_TO_END_OF_REASONING.sub("", unicodedata.normalize("NFKC", answer))
    if _START_OF_REASONING.search(text):
        raise InputError("the answer ends before its reasoning does")
    text = _EMPHASIS.sub("", _LATEX_FONT.sub(r"\1", text))
    while marked := list(_marked_parts(text)):  # marks can nest, as in "Answer: \boxed{draw}"
        _, text = max(marked)
    move = _undecorated(text)
    words = move.replace("-", " ").split()
    if len(words) > 2 or "\n" in move:  # a move is at most a card and its destination
        return _move_on_its_own_line(text)
    if not words:
        raise InputError("the answer is empty")
    if len(words) == 1 and words[0].isdecimal():
        raise InputError("a number is not a move: write the move's name")
    return move


def _marked_parts(text: str) -> Iterator[tuple[int, str]]:
    """Yields the index at which each mark ends, with the text that it marks."""
    for mark in (_TAG, _BOX, _LABEL):
        yield from ((match.end(), match[1]) for match in mark.finditer(text))
    if match := _JSON_OBJECT.search(text):
        with suppress(ValueError, RecursionError, StopIteration):
            fields = {name.lower(): value for name, value in json.loads(match[0]).items()}
            yield match.end(), next(str(fields[name]) for name in _FIELDS if name in fields)


def _undecorated(text: str) -> str:
    return _DASH.sub("-", text.strip(_AROUND_A_MOVE))


def _move_on_its_own_line(text: str) -> str:
    moves = {}
    for line in text.splitlines():
        if not line.lstrip().startswith(("- ", "* ")):  # a list names options, not a choice
            with suppress(InputError):
                moves[parse_move(_undecorated(line))] = _undecorated(line)
    if len(moves) != 1:
        raise InputError("the answer must give one move by itself, not in a sentence or a list")
    return moves.popitem()[1]


def with_rejection(prompt: str, answer: object, reason: str) -> str:
    """Returns a `"text"` observation with a notice that the previous answer was not played.

    The notice is one short line. It goes above the last line, which still lists the moves on offer.

    Args:
        prompt: The observation, as the environment gave it.
        answer: What the model answered. A long answer is quoted in part.
        reason: Why the answer was rejected, as `why_rejected` words it.
    """
    above, _, moves = prompt.rpartition("\n")
    notice = f"Your answer {quoted(answer)} was not played: {reason}."
    return f"{above}\n{' '.join(notice.split())}\n{moves}"
