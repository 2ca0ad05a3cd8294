"""Names for the parts of a `"features"` observation, and the way from observations to positions."""

from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from ..checks import InputError, quoted
from ..compiler.jit import kernel
from ..compiler.records import Floats, Records
from ..engine.state import COLUMNS, State
from ..piles import Piles, read_piles, write_piles
from ..rules import Rules, read_rules, write_rules
from . import cards, text
from .features import AT, BLOCK, FACE_DOWN, IN_BLOCK, OBSERVATION_SIZE, read_observation, read_view

_ALL_READ = -1
_AS_GIVEN = (
    "pass it as the environment gave it, without scaling or noise; "
    "if it is an afterstate, first let `outcomes` name the cards that it reveals"
)

OBSERVATION_SLICES = MappingProxyType(
    {
        "cards": slice(0, FACE_DOWN),
        **{name: slice(i, FACE_DOWN, BLOCK) for name, i in IN_BLOCK._asdict().items()},
        "globals": slice(FACE_DOWN, OBSERVATION_SIZE),
        "face_down": slice(FACE_DOWN, FACE_DOWN + COLUMNS),
        **{name: slice(i, i + 1) for name, i in AT._asdict().items()},
    }
)
"""The slice of each named part of a `"features"` observation.

A card's feature, such as `"safe"`, selects 52 values, one for each card.
"""


def check_observation(observation: ArrayLike) -> Floats:
    """Return a float32 copy of a `"features"` observation, or raise unless it shows a position."""
    values = np.array(observation, np.float32)
    _read_view(values)
    return values


def decode_observation(observation: ArrayLike) -> tuple[Piles, Rules]:
    """Return the piles and rules in `"features"`, `"cards"` or `"text"`. Unseen cards are -1."""
    if isinstance(observation, str):
        return text.decode(observation)
    if np.shape(observation) == (cards.SIZE,):
        return cards.decode(observation)
    if np.shape(observation) != (OBSERVATION_SIZE,):
        raise InputError(
            f'an observation has shape ({OBSERVATION_SIZE},) as "features" or ({cards.SIZE},) as '
            f'"cards", not {np.shape(observation)}; "text" too can be read back'
        )
    state = _read_view(np.array(observation, np.float32))
    return read_piles(state), read_rules(state)


def _read_view(values: Floats) -> State:
    if values.shape != (OBSERVATION_SIZE,):
        raise InputError(f"an observation has shape ({OBSERVATION_SIZE},), not {values.shape}")
    state = State.new()
    if not read_observation(values, state):
        raise InputError(f"this observation shows no possible position: {_AS_GIVEN}")
    return state


def read_views(observations: ArrayLike, *, allow_afterstates: bool = False) -> Records:
    """Return the player's view in each observation, as an array of engine states.

    `observations` is a batch of `"features"` or of `"cards"`, or a single one of either.
    """
    given = np.atleast_2d(np.asarray(observations))
    is_numeric = given.dtype.kind in "biuf"
    if not is_numeric or given.shape[1:] not in ((OBSERVATION_SIZE,), (cards.SIZE,)):
        raise InputError(
            f'expected "features" in shape ({OBSERVATION_SIZE},) or (n, {OBSERVATION_SIZE}), or '
            f'"cards", not {np.shape(observations) if is_numeric else quoted(observations)}'
        )
    views = State.array(len(given))
    if given.shape[1] == cards.SIZE:
        for view, (piles, rules) in zip(views, map(cards.decode, given), strict=True):
            write_rules(rules, view)
            write_piles(piles, view)
        return views
    rows = np.require(given, np.float32, ["C", "A", "W"])
    if (row := _read_views(rows, allow_afterstates, views)) != _ALL_READ:
        raise InputError(f"observation {row} shows no possible position: {_AS_GIVEN}")
    return views


@kernel
def _read_views(observations: Floats, allow_afterstates: bool, out: Records) -> int:
    """Read each observation. Return the first row that shows no position, or `_ALL_READ`."""
    for row in range(len(observations)):
        if not read_view(observations[row], allow_afterstates, out[row]):
            return row
    return _ALL_READ
