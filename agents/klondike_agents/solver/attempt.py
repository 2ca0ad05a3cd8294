"""A search that goes on in short descents, and the memory that it owns."""

import numpy as np

from klondike_agents.solver.descent import descend, set_root
from klondike_agents.solver.groups import MOST_CHILDREN
from klondike_agents.solver.line import MOST_CHORES, write_solution
from klondike_agents.solver.state import ROOT, Descent, Frame
from klondike_agents.solver.transpositions import copy_entries, empty_transpositions
from klondike_env.engine.state import State
from klondike_env.notation import MOVE_TEXTS

_FIRST_SLOTS = 1 << 12
_FIRST_STACK = 1 << 10
_SLOTS_COPIED_AT_ONCE = 1 << 20  # Ctrl-C is seen between kernel calls
# Many short descents in shuffled orders find wins soonest, and cost a refutation next to nothing.
_FIRST_DESCENT, _DESCENT_GROWTH, _LONGEST_DESCENT = 4000, 16, 1 << 19
_NOISE = 3000


class Attempt:
    """A search of the position on a table, with the first `queue_size` talon cards in a queue."""

    def __init__(self, state: State, queue_size: int) -> None:
        self._descent = Descent.array(1)
        self._stack = Frame.array(_FIRST_STACK)
        self._transpositions = empty_transpositions(_FIRST_SLOTS)
        self._descent_count = self._stack_size = self._transposition_count = 0
        set_root(self._descent, self._stack, state, queue_size)

    @property
    def bytes(self) -> int:
        return self._stack.nbytes + self._transpositions.nbytes

    def descend(self, most_nodes: int) -> tuple[int, int]:
        """Search for a moment. Returns `SOLVED`, `REFUTED` or `STOPPED`, and the nodes made."""
        nodes = min(
            _FIRST_DESCENT + _DESCENT_GROWTH * self._descent_count, _LONGEST_DESCENT, most_nodes
        )
        noise = _NOISE if self._descent_count else 0
        outcome, made, self._stack_size, self._transposition_count = descend(
            self._descent, self._stack, self._transpositions, nodes, noise
        )
        self._descent_count += 1
        return outcome, made

    def make_room(self, spare_bytes: int) -> bool:
        """Grow for the next descent where needed. False if `spare_bytes` are too few for that."""
        if self._stack_size + MOST_CHILDREN > len(self._stack):
            if 4 * self._stack.nbytes > spare_bytes:
                return False
            spare_bytes -= 3 * self._stack.nbytes
            root, self._stack = self._stack[ROOT], Frame.array(4 * len(self._stack))
            self._stack[ROOT] = root
        if 2 * self._transposition_count > len(self._transpositions):
            factors = [
                factor for factor in (2, 4) if factor * self._transpositions.nbytes <= spare_bytes
            ]
            if not factors:
                return 4 * self._transposition_count < 3 * len(self._transpositions)
            self.grow_transpositions(max(factors))
        return True

    def play_win(self, state: State) -> tuple[str, ...]:
        """After `SOLVED`, play the win from the search's first state, and name its moves."""
        actions = np.empty(2 * self._stack_size + MOST_CHORES, np.int64)
        length = write_solution(self._descent, self._stack, state, actions)
        return tuple([MOVE_TEXTS[action] for action in actions[:length].tolist()])

    def grow_transpositions(self, factor: int) -> None:
        old, self._transpositions = (
            self._transpositions,
            empty_transpositions(factor * len(self._transpositions)),
        )
        for start in range(0, len(old), _SLOTS_COPIED_AT_ONCE):
            copy_entries(
                old, start, min(start + _SLOTS_COPIED_AT_ONCE, len(old)), self._transpositions
            )
