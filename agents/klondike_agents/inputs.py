"""Checks of the arguments that a policy gets, since its kernels trust their input.

They also catch an agent that was loaded for one game and is given another: the other draw, or a
planning id in place of a table id. The policy sees only observations and masks, so the wrong id
is recognised by a mask that the right one would not give.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from klondike_env.checks import InputError
from klondike_env.compiler.calls import Lock
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Bools, Floats, Int64s, Records
from klondike_env.encoders.features import OBSERVATION_SIZE, read_observation
from klondike_env.engine.actions import ACTIONS, DRAW, is_among
from klondike_env.engine.rules import legal_moves
from klondike_env.engine.state import DEALT_TO_STOCK, UNLIMITED, State
from klondike_env.rules import read_rules
from .interface import MOVE_KINDS, BatchedAgent

_EITHER, _TABLE, _PLANNING = range(len(MOVE_KINDS))
_FINE, _UNKNOWN_GAME, _WRONG_ID, _WRONG_DRAW = range(4)
_REMEDIES = {
    "table": "plays the table ids, but this mask is from a planning id: make Klondike-Draw1-v0 or "
    "Klondike-Draw3-v0, or load(..., moves='planning') if the agent chooses planning moves",
    "planning": "chooses planning moves, but this mask is from a table id: make a planning id, "
    "load it without moves='planning', or wrap it in klondike_agents.planning",
}


class InputCheck:
    """Checks each call of one policy that takes `"features"`, and was started with `count` seeds.

    Attributes:
        lock: The policy holds this throughout a call, so that threads take turns.
    """

    def __init__(self, agent: BatchedAgent, count: int) -> None:
        self._agent, self._takes = agent, (MOVE_KINDS.index(agent.plays), agent.draw or 0)
        self._has_begun, self._view = np.zeros(count, np.bool_), State.array(1)
        self.lock = Lock()

    def __call__(
        self, games: ArrayLike, observations: ArrayLike, masks: ArrayLike
    ) -> tuple[Int64s, Floats, Bools]:
        """Return the arguments with the types that kernels take, or raise an InputError."""
        indices, rows = np.asarray(games), np.size(games)
        if indices.ndim != 1 or indices.dtype.kind not in "iu":
            raise InputError(
                f"games must be a row of integers, not {indices.dtype} {indices.shape}"
            )
        inputs = (
            _as_rows("games", indices, np.int64, (rows,)),
            _as_rows('"features" observations', observations, np.float32, (rows, OBSERVATION_SIZE)),
            _as_rows("masks", masks, np.bool_, (rows, ACTIONS)),
        )
        fault = _find_fault(*inputs, self._takes, self._has_begun, self._view)
        if fault == _UNKNOWN_GAME:
            raise InputError(
                f"games must be indices into the {len(self._has_begun)} seeds that start() was "
                f"given, not from {indices.min()} to {indices.max()}"
            )
        if fault == _WRONG_ID:
            raise InputError(f"{self._agent.name} {_REMEDIES[self._agent.plays]}")
        if fault == _WRONG_DRAW:
            self._agent.check_rules(read_rules(self._view[0]))
        return inputs


def _as_rows(name: str, given: ArrayLike, dtype: type, shape: tuple[int, ...]) -> Any:
    array = np.asarray(given)
    if array.shape != shape:
        raise InputError(f"expected {name} in shape {shape}, one row per game, not {array.shape}")
    return np.require(array, dtype, ["C", "A", "W"])


@kernel
def _find_fault(
    games: Int64s,
    observations: Floats,
    masks: Bools,
    takes: tuple[int, int],
    has_begun: Bools,
    view: Records,
) -> int:
    """Return the first fault in a call, or `_FINE`.

    `takes` holds the agent's kind of moves, and its draw or 0 for both. Reading an observation
    takes time, so only two kinds of row are read: a game's first, and one whose `draw` action is
    unusual for the agent's kind of moves.
    """
    plays, draw = takes
    for row in range(len(games)):
        game, mask = games[row], masks[row]
        if not 0 <= game < len(has_begun):
            return _UNKNOWN_GAME
        is_unusual = plays == (_PLANNING if mask[DRAW] else _TABLE)
        is_first = not has_begun[game]
        if (is_unusual or is_first) and read_observation(observations[row], view[0]):
            if draw not in (0, view[0].draw):
                return _WRONG_DRAW
            if is_unusual and _is_of_other_id(view[0], mask, is_first):
                return _WRONG_ID
        has_begun[game] = True
    return _FINE


@kernel
def _is_of_other_id(view: State, mask: Bools, is_first: bool) -> bool:
    """Return whether a row whose `draw` action is unusual comes from the other kind of id."""
    if mask[DRAW]:
        # A planning id offers a draw only with limited passes, and only while cards are unseen.
        return (view.never_drawn > 0) == (view.passes == UNLIMITED)
    # A table id also leaves out a draw, if that would repeat a position. So a planning id is known
    # by starting with the whole stock drawn, or by offering a move that is not legal at the table.
    moves = legal_moves(view)
    if is_first and moves.draw and view.waste_size == DEALT_TO_STOCK and view.recycles == 0:
        return True
    for action in range(DRAW):  # noqa: SIM110 (Numba has no generator expressions)
        if mask[action] and not is_among(moves, action):
            return True
    return False
