"""From what a policy returns to actions. An answer is an action, or a move's name."""

import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from klondike_env.checks import InputError
from klondike_env.compiler.records import Bools, Int64s
from klondike_env.engine.actions import ACTIONS, NEVER_LEGAL
from klondike_env.notation import MOVE_TEXTS, check_action, names_in


class IllegalActionError(InputError):
    """An agent returned something that is not a legal action."""


class Answers(NamedTuple):
    actions: Int64s  # an answer that cannot be read stands as an action that is never legal
    faults: dict[int, str]  # what is wrong with each such answer, by row

    def checked(self) -> Int64s:
        if self.faults:
            raise IllegalActionError(next(iter(self.faults.values())))
        return self.actions


def one_each(returned: Any, count: int) -> Any:
    """The answers as a list, a tuple or a NumPy array, unless there are not `count` of them."""
    given = returned if isinstance(returned, list | tuple) else np.asarray(returned)
    shape = given.shape if isinstance(given, np.ndarray) else (len(given),)
    if shape != (count,):
        raise IllegalActionError(
            f"returned answers of shape {shape}; expected one for each game, in shape ({count},)"
        )
    return given


def read_answers(returned: Any, count: int, read_name: Callable[[int, str], int]) -> Answers:
    """`read_name(row, text)` gives an action or raises. Only a wrong count raises here."""
    given = one_each(returned, count)
    if isinstance(given, np.ndarray) and given.dtype.kind in "iu":
        actions = given.astype(np.int64)
        if actions.view(np.uint64).max(initial=0) < ACTIONS:
            return Answers(actions, {})
    answers = Answers(np.full(count, NEVER_LEGAL), {})
    for row, answer in enumerate(given.tolist() if isinstance(given, np.ndarray) else given):
        is_name = isinstance(answer, str)
        try:
            answers.actions[row] = read_name(row, answer) if is_name else check_action(answer)
        except ValueError as error:
            reason = error if is_name else f"actions are 0 to {ACTIONS - 1}, or moves' names"
            answers.faults[row] = f"returned {reprlib.repr(answer)}; {reason}"
    return answers


def illegal_choice(action: int, mask: Bools, planning: bool) -> str:
    kind = "a legal planning move" if planning else "legal"
    offered = ", ".join(names_in(mask))
    return f"chose {MOVE_TEXTS[action]}, which is not {kind}; the mask has {offered}"
