"""A search that goes on in short descents, and the memory that it owns."""

import numpy as np

from klondike_env.compiler.bits import lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int64s, Records
from klondike_env.engine.actions import DRAW, FIRST_HOST, UP, Action, action_of
from klondike_env.engine.cards import CARDS, only
from klondike_env.engine.planning import next_finishing_move, next_table_move
from klondike_env.engine.rules import apply_move, is_won
from klondike_env.engine.state import DEALT_TO_STOCK, State
from klondike_env.text.notation import MOVE_TEXTS
from ..compact import planning_action
from .descent import MOST_CHILDREN, descend, set_root
from .moves import skipped_cards
from .state import NO_NODE, ROOT, Descent, Frame, copy_entries, empty_transpositions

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
            most = spare_bytes // self._transpositions.nbytes
            if most < 2:
                return 4 * self._transposition_count < 3 * len(self._transpositions)
            self.grow_transpositions(4 if most >= 4 else 2)
        return True

    def play_win(self, state: State) -> tuple[str, ...]:
        """After `SOLVED`, play the win from the search's first state, and name its moves."""
        actions = np.empty(2 * self._stack_size + MOST_CHORES, np.int64)
        length = write_solution(self._descent, self._stack, state, actions)
        return tuple([MOVE_TEXTS[action] for action in actions[:length].tolist()])

    def grow_transpositions(self, factor: int) -> None:
        old = self._transpositions
        self._transpositions = empty_transpositions(factor * len(old))
        for start in range(0, len(old), _SLOTS_COPIED_AT_ONCE):
            copy_entries(old[start : start + _SLOTS_COPIED_AT_ONCE], self._transpositions)


# Besides two moves for each node: a pass for each stock card, and each card's last move up.
MOST_CHORES = DEALT_TO_STOCK * (DEALT_TO_STOCK + 1) + CARDS


@kernel
def write_solution(descents: Records, stack: Records, state: State, out: Int64s) -> int:
    """Play the win on `state`, write its actions, and return their number. Spoils `stack`."""
    index, length = _reverse_path(stack, descents[0].winner), 0
    while index != NO_NODE:
        node = stack[index]
        cards = only(node.card) | (skipped_cards(state.foundations, node.card) if node.up else 0)
        while cards:
            move = action_of(lowest_bit(cards), UP if node.up else FIRST_HOST)
            length = _play(state, planning_action(state, move), out, length)
            cards = without_lowest_bit(cards)
        index = node.parent
    while not is_won(state):
        length = _play(state, next_finishing_move(state), out, length)
    return length


@kernel
def _reverse_path(stack: Records, last: int) -> int:
    """Make `parent` point to the next node on the way to `last`, and return the first."""
    index, following = last, NO_NODE
    while index != ROOT:
        parent, stack[index].parent = stack[index].parent, following
        index, following = parent, index
    return following


@kernel
def _play(state: State, action: Action, out: Int64s, length: int) -> int:
    while True:
        move = action if action == DRAW else next_table_move(state, action)
        apply_move(state, move)
        out[length] = move
        length += 1
        if move == action:
            return length
