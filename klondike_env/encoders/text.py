"""`"text"`: a prompt with the position as the player knows it, and the moves on offer."""

import string
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory
from numpy.typing import NDArray

from ..compiler.records import Int8s, Records
from ..engine.state import State
from ..piles import Piles, check_piles, read_piles
from ..rules import Rules, read_rules
from ..text.notation import MOVE_TEXTS
from ..text.positions import format_position, parse_position
from .encoder import Encoder

LONGEST = 2048
_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " \n"
_PROMPT = """\
You are playing Klondike solitaire. Columns build down in alternating colours, and only a king \
fills a gap. Foundations build up by suit, and the game is won when they hold every card.
A card is its rank and its suit: TD is the ten of diamonds. <??> is a card that you have not seen, \
and <??>*3 is three of them. Foundations show their top cards. The waste and the columns 1 to 7 \
run from bottom to top, and the stock is in drawing order.
A move names a card and where it goes: onto another card, up to its foundation, or into a gap. \
Answer with one of the moves on offer.

{position}

Moves: {moves}"""


def _write(states: Records, masks: Int8s, out: NDArray[np.object_]) -> None:
    out[:] = list(map(_prompt, states, masks))


def _prompt(state: State, mask: Int8s) -> str:
    position = format_position(read_piles(state), read_rules(state), reveal=False)
    return _PROMPT.format(
        position=position.replace("Recycles: 0\n", ""),
        moves=", ".join(MOVE_TEXTS[action] for action in np.flatnonzero(mask)),
    )


def decode(prompt: str) -> tuple[Piles, Rules]:
    """The view that a prompt holds."""
    paragraphs = prompt.split("\n\n")
    if len(paragraphs) != _PROMPT.count("\n\n") + 1:
        raise ValueError('this is not a "text" observation as the environment gave it')
    piles, rules = parse_position(paragraphs[1])
    check_piles(piles, rules)
    return piles, rules


class _Prompt(spaces.Text):
    """An `AsyncVectorEnv` reads its shared memory once, and so needs a view of it, not the text."""


class _SharedPrompts(Sequence[str]):
    def __init__(self, space: _Prompt, memory: Any, n: int = 1) -> None:
        self._read = partial(read_from_shared_memory.dispatch(spaces.Text), space, memory, n)

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __len__(self) -> int:
        return len(self._read())

    def __deepcopy__(self, _: object) -> Any:
        return self._read()


read_from_shared_memory.register(_Prompt, _SharedPrompts)  # type: ignore[arg-type]
ENCODER = Encoder(lambda: _Prompt(LONGEST, charset=_CHARACTERS), _write, (), object)
