"""The checks between a caller and a policy whose kernels trust their input."""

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
    "Klondike-Draw3-v0, or load(..., moves='planning') if the agent thinks in planning moves",
    "planning": "chooses planning moves, but this mask is from a table id: make a planning id, "
    "load it without moves='planning', or wrap it in klondike_agents.planning",
}


class InputCheck:
    """Checks each call of one policy that takes `"features"`, started with `count` seeds.

    Attributes:
        lock: For the policy to hold throughout a call, so that threads take turns.
    """

    def __init__(self, agent: BatchedAgent, count: int) -> None:
        self._agent, self._takes = agent, (MOVE_KINDS.index(agent.plays), agent.draw or 0)
        self._has_begun, self._view = np.zeros(count, np.bool_), State.array(1)
        self.lock = Lock()

    def __call__(
        self, games: ArrayLike, observations: ArrayLike, masks: ArrayLike
    ) -> tuple[Int64s, Floats, Bools]:
        """The arguments as kernels take them."""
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
        raise InputError(f"expected {name} in shape {shape}, a row a game, not {array.shape}")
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
    """`takes` is the agent's kind of moves, and its draw or else 0."""
    plays, draw = takes
    for row in range(len(games)):
        game, mask = games[row], masks[row]
        if not 0 <= game < len(has_begun):
            return _UNKNOWN_GAME
        is_suspect = plays == (_PLANNING if mask[DRAW] else _TABLE)
        is_first = not has_begun[game]
        if (is_suspect or is_first) and read_observation(observations[row], view[0]):
            if draw not in (0, view[0].draw):
                return _WRONG_DRAW
            if is_suspect and _is_of_other_id(view[0], mask, is_first):
                return _WRONG_ID
        has_begun[game] = True
    return _FINE


@kernel
def _is_of_other_id(view: State, mask: Bools, is_first: bool) -> bool:
    """For a planning agent's mask with `draw`, or a table agent's without."""
    if mask[DRAW]:
        # A planning id has looked through a free stock, and draws only unseen cards otherwise.
        return (view.never_drawn > 0) == (view.passes == UNLIMITED)
    return _is_planning_mask(view, mask, is_first)


@kernel
def _is_planning_mask(view: State, mask: Bools, is_first: bool) -> bool:
    """For a mask without `draw`, which a table's may lack too, as a repeat."""
    moves = legal_moves(view)
    if is_first and moves.draw and view.waste_size == DEALT_TO_STOCK and view.recycles == 0:
        return True
    for action in range(DRAW):  # noqa: SIM110 (Numba has no generator expressions)
        if mask[action] and not is_among(moves, action):
            return True
    return False
