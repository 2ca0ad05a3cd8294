"""The `"text"` observation: a prompt for a language model.

It has three paragraphs: the rules, the position as the player knows it, and the moves in the mask.
"""

import string
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory
from numpy.typing import NDArray

from ..checks import InputError
from ..compiler.records import Int8s, Records
from ..engine.state import State
from ..notation import names_in
from ..piles import Piles, check_piles, read_piles
from ..rules import Rules, read_rules
from ..text.instructions import instructions
from ..text.positions import format_position, parse_position
from .encoder import Encoder

LONGEST = 2048  # characters in a prompt
_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " \n"


def _write(
    planning: bool, patience: int | None, states: Records, masks: Int8s, out: NDArray[np.object_]
) -> None:
    out[:] = [_prompt(*pair, planning, patience) for pair in zip(states, masks, strict=True)]


def _prompt(state: State, mask: Int8s, planning: bool, patience: int | None) -> str:
    rules = read_rules(state)
    position = format_position(read_piles(state), rules, reveal=False).replace("Recycles: 0\n", "")
    moves = ", ".join(names_in(mask))
    return f"{instructions(rules, planning, patience)}\n\n{position}\n\nMoves: {moves}"


def decode(prompt: str) -> tuple[Piles, Rules]:
    """Returns the position and the rules that a prompt states. Unseen cards are unknown."""
    paragraphs = prompt.strip().split("\n\n")
    if len(paragraphs) != 3:
        raise InputError('this is not a "text" observation as the environment gave it')
    piles, rules = parse_position(paragraphs[1])
    check_piles(piles, rules)
    return piles, rules


class _Prompt(spaces.Text):
    """A `Text` space that also works in an `AsyncVectorEnv` with shared memory.

    That environment reads its shared memory only once, when it is made, and expects a live view of
    it. Gymnasium's `Text` gives it a copy, so every later observation would be stale.
    """


class _SharedPrompts(Sequence[str]):
    """A live view of the prompts in shared memory."""

    def __init__(self, space: _Prompt, memory: Any, n: int = 1) -> None:
        self._read = partial(read_from_shared_memory.dispatch(spaces.Text), space, memory, n)

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __len__(self) -> int:
        return len(self._read())

    def __deepcopy__(self, _: object) -> Any:
        return self._read()


read_from_shared_memory.register(_Prompt, _SharedPrompts)  # type: ignore[arg-type]


def encoder(planning: bool = False, patience: int | None = None) -> Encoder:
    """Returns the encoder. The prompt states `planning` and `patience`, which no state holds."""
    space = partial(_Prompt, LONGEST, charset=_CHARACTERS)
    return Encoder(space, partial(_write, planning, patience), (), object)
