"""Names for the parts of an observation, and a checked way from one back to a position."""

from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from klondike_env.checks import quoted
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Records
from klondike_env.encoders import cards, text
from klondike_env.encoders.features import (
    CARD_FEATURES,
    GLOBAL_FEATURES,
    OBSERVATION_SIZE,
    read_observation,
    read_view,
)
from klondike_env.engine.cards import CARDS
from klondike_env.engine.state import COLUMNS, State
from klondike_env.piles import Piles, read_piles, write_piles
from klondike_env.rules import Rules, read_rules, write_rules

_GLOBALS = CARDS * len(CARD_FEATURES)
_ALL_READ = -1
_AS_GIVEN = "pass it as the environment gave it, without scaling or noise"

OBSERVATION_SLICES = MappingProxyType(
    {
        "cards": slice(0, _GLOBALS),
        **{name: slice(i, _GLOBALS, len(CARD_FEATURES)) for i, name in enumerate(CARD_FEATURES)},
        "globals": slice(_GLOBALS, OBSERVATION_SIZE),
        "table": slice(_GLOBALS, OBSERVATION_SIZE),  # an alias of "globals"
        "face_down": slice(_GLOBALS, _GLOBALS + COLUMNS),
        **{name: slice(i, i + 1) for i, name in enumerate(GLOBAL_FEATURES, _GLOBALS + COLUMNS)},
    }
)


def check_observation(observation: ArrayLike) -> Floats:
    """A float32 copy of `observation`, which must be the view of a possible position."""
    values = np.array(observation, np.float32)
    _read_view(values)
    return values


def decode_observation(observation: ArrayLike) -> tuple[Piles, Rules]:
    """The player's view in `"features"`, `"cards"` or `"text"`. Cards not yet seen are unknown."""
    if isinstance(observation, str):
        return text.decode(observation)
    if np.shape(observation) == (cards.SIZE,):
        return cards.decode(observation)
    if np.shape(observation) != (OBSERVATION_SIZE,):
        raise ValueError(
            f'an observation has shape ({OBSERVATION_SIZE},) as "features" or ({cards.SIZE},) as '
            f'"cards", not {np.shape(observation)}; "text" too can be read back'
        )
    state = _read_view(np.array(observation, np.float32))
    return read_piles(state), read_rules(state)


def _read_view(values: Floats) -> State:
    if values.shape != (OBSERVATION_SIZE,):
        raise ValueError(f"an observation has shape ({OBSERVATION_SIZE},), not {values.shape}")
    state = State.new()
    if not read_observation(values, state):
        raise ValueError(f"this observation shows no possible position: {_AS_GIVEN}")
    return state


def read_views(observations: ArrayLike, *, allow_afterstates: bool = False) -> Records:
    """The player's view in each of some `"features"` or `"cards"`, or in a single one."""
    given = np.atleast_2d(np.asarray(observations))
    is_numeric = given.dtype.kind in "biuf"
    if not is_numeric or given.shape[1:] not in ((OBSERVATION_SIZE,), (cards.SIZE,)):
        raise ValueError(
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
        raise ValueError(f"observation {row} shows no possible position: {_AS_GIVEN}")
    return views


@kernel
def _read_views(observations: Floats, allow_afterstates: bool, out: Records) -> int:
    for row in range(len(observations)):
        if not read_view(observations[row], allow_afterstates, out[row]):
            return row
    return _ALL_READ
