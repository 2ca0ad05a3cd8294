"""Converting a policy's *answers*, each of which is an action or a move's name, to actions."""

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
    """The actions that a policy's answers stand for."""

    actions: Int64s  # `NEVER_LEGAL` for an answer that cannot be read
    faults: dict[int, str]  # what is wrong with each such answer, by row

    def checked(self) -> Int64s:
        """Return the actions, or raise an IllegalActionError if any answer could not be read."""
        if self.faults:
            raise IllegalActionError(next(iter(self.faults.values())))
        return self.actions


def one_each(returned: Any, count: int) -> Any:
    """Return the answers as a list, a tuple or an array, or raise unless there are `count`."""
    given = returned if isinstance(returned, list | tuple) else np.asarray(returned)
    shape = given.shape if isinstance(given, np.ndarray) else (len(given),)
    if shape != (count,):
        raise IllegalActionError(
            f"returned answers of shape {shape}; expected one for each game, in shape ({count},)"
        )
    return given


def read_answers(returned: Any, count: int, read_name: Callable[[int, str], int]) -> Answers:
    """Convert what a policy returned to actions, and note each answer that cannot be read.

    `read_name(row, text)` returns the action for a move's name, or raises a ValueError. This
    function itself raises only if there are not `count` answers.
    """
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
    """Return the message for an agent that chose an illegal action."""
    kind = "a legal planning move" if planning else "legal"
    offered = ", ".join(names_in(mask))
    return f"chose {MOVE_TEXTS[action]}, which is not {kind}; the mask has {offered}"
