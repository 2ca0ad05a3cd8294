"""From what a policy returns to actions. An answer is an action, or a move's name."""

import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from klondike_env.compiler.records import Bools, Int64s
from klondike_env.engine.actions import ACTIONS, NEVER_LEGAL, write_mask
from klondike_env.engine.planning import planning_moves
from klondike_env.engine.rules import legal_moves
from klondike_env.engine.state import State
from klondike_env.piles import read_piles
from klondike_env.text.notation import MOVE_TEXTS, check_action
from klondike_env.text.typed_moves import read_action


class IllegalActionError(ValueError):
    """An agent returned something that is not a legal action."""


class Answers(NamedTuple):
    actions: Int64s  # an answer that cannot be read stands as an action that is never legal
    faults: dict[int, str]  # what is wrong with each such answer, by row

    def checked(self) -> Int64s:
        if self.faults:
            raise IllegalActionError(next(iter(self.faults.values())))
        return self.actions


def read_answers(returned: Any, count: int, read_name: Callable[[int, str], int]) -> Answers:
    """`read_name(row, text)` gives an action or raises. Only a wrong count raises here."""
    given = returned if isinstance(returned, list | tuple) else np.asarray(returned)
    shape = given.shape if isinstance(given, np.ndarray) else (len(given),)
    if shape != (count,):
        raise IllegalActionError(
            f"returned answers of shape {shape}; expected one for each game, in shape ({count},)"
        )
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


def read_name_in(state: State, text: str, planning: bool) -> int:
    """The action that `text` means in a position."""
    mask = np.empty(ACTIONS, np.int8)
    write_mask(planning_moves(state) if planning else legal_moves(state), mask)
    return read_action(text, names_in(mask != 0), read_piles(state))


def names_in(mask: Bools) -> list[str]:
    return [MOVE_TEXTS[action] for action in np.flatnonzero(mask)]


def illegal_choice(action: int, mask: Bools, planning: bool) -> str:
    kind = "a legal planning move" if planning else "legal"
    offered = ", ".join(names_in(mask))
    return f"chose {MOVE_TEXTS[action]}, which is not {kind}; the mask has {offered}"
