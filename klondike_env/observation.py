"""Names for the parts of an observation, and a checked way from one back to a position."""

from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from klondike_env.engine.cards import CARDS, RANKS
from klondike_env.engine.observation import (
    CARD_FEATURES,
    OBSERVATION_SIZE,
    TABLE_FEATURES,
    read_observation,
    write_observation,
)
from klondike_env.engine.records import Floats
from klondike_env.engine.table import COLUMNS, Table
from klondike_env.piles import Piles, check_piles, read_piles
from klondike_env.rules import Rules, read_rules

_TABLE = CARDS * len(CARD_FEATURES)

OBSERVATION_SLICES = MappingProxyType(
    {
        "cards": slice(0, _TABLE),
        **{name: slice(i, _TABLE, len(CARD_FEATURES)) for i, name in enumerate(CARD_FEATURES)},
        "table": slice(_TABLE, OBSERVATION_SIZE),
        "face_down": slice(_TABLE, _TABLE + COLUMNS),
        **{name: slice(i, i + 1) for i, name in enumerate(TABLE_FEATURES, _TABLE + COLUMNS)},
    }
)


def observe(table: Table) -> Floats:
    observation = np.empty(OBSERVATION_SIZE, np.float32)
    write_observation(table, observation)
    return observation


def decode_observation(observation: ArrayLike) -> tuple[Piles, Rules]:
    """The player's view, in which the cards that have not been seen are unknown."""
    values = np.array(observation, np.float32)
    if values.shape != (OBSERVATION_SIZE,):
        raise ValueError(f"an observation has shape ({OBSERVATION_SIZE},), not {values.shape}")
    try:
        _check_fits_table(values)
        table = Table.new()
        read_observation(values, table)
        piles, rules = read_piles(table), read_rules(table)
        check_piles(piles, rules)
    except ValueError as error:
        raise ValueError(f"this is not an observation of a game: {error}") from None
    return piles, rules


def _check_fits_table(values: Floats) -> None:
    """The kernel checks no bounds, so rule out what would make it write outside the table."""
    if not ((values >= 0) & (values <= 1)).all() or not values[OBSERVATION_SLICES["recycles"]]:
        raise ValueError("its values are out of range")
    in_column = values[OBSERVATION_SLICES["in_column"]] != 0
    columns = np.rint(values[OBSERVATION_SLICES["column"]][in_column] * COLUMNS).astype(int)
    if not columns.all() or np.bincount(columns, minlength=1).max() > RANKS:
        raise ValueError("its face-up cards do not fit the columns")
