"""`Attempt`, which is one search of the real game or of an easier one, with its memory.

An attempt is made of many short *descents* from the root, which share a transposition table.
PROOFS.md explains the easier games, and the *queue*: the part of the talon drawn by the rules.
"""

from collections.abc import Iterator

import numpy as np

from klondike_env.compiler.bits import count_bits, lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int64s, Records
from klondike_env.engine.actions import UP, action_of, card_of, target_of
from klondike_env.engine.cards import CARDS
from klondike_env.engine.expansion import append_table_moves
from klondike_env.engine.planning import next_finishing_move
from klondike_env.engine.state import DEALT_TO_STOCK, UNLIMITED, State
from klondike_env.game import Game
from klondike_env.notation import MOVE_TEXTS
from ..compact import planning_action
from .descent import MOST_CHILDREN, descend, set_root
from .moves import skipped_cards
from .state import Descent, Frame, copy_entries, empty_transpositions

_FIRST_SLOTS = 1 << 12
_FIRST_STACK = 1 << 10
_SLOTS_COPIED_AT_ONCE = 1 << 20  # Ctrl-C is seen between kernel calls
# Many short descents, each in a shuffled order, find wins soonest. They hardly slow a proof that
# there is no win, since the table keeps what each has refuted.
_FIRST_DESCENT, _DESCENT_GROWTH, _LONGEST_DESCENT = 4000, 16, 1 << 19
_NOISE = 3000


class Attempt:
    """A search of `state`, in which the first `queue_size` talon cards form the queue."""

    def __init__(self, state: State, queue_size: int) -> None:
        self._descent = Descent.array(1)
        self._stack = Frame.array(_FIRST_STACK)
        self._transpositions = empty_transpositions(_FIRST_SLOTS)
        self._descent_count = self._stack_size = self._transposition_count = 0
        set_root(self._descent, self._stack, state, queue_size)

    @property
    def bytes(self) -> int:
        return self._stack.nbytes + self._transpositions.nbytes

    def descend(
        self, most_nodes: int, to_beat: int = CARDS - 1, goal: int = CARDS
    ) -> tuple[int, int, int]:
        """Run one short descent, in search of a line that sends more than `to_beat` cards up.

        A line that sends `goal` cards up ends the search.

        Returns:
            `SOLVED`, `REFUTED` or `STOPPED`; the most cards up so far; and the number of nodes
            made.
        """
        nodes = min(
            _FIRST_DESCENT + _DESCENT_GROWTH * self._descent_count, _LONGEST_DESCENT, most_nodes
        )
        noise = _NOISE if self._descent_count else 0
        outcome, most, made, self._stack_size, self._transposition_count = descend(
            self._descent, self._stack, self._transpositions, nodes, noise, to_beat, goal
        )
        self._descent_count += 1
        return outcome, most, made

    def make_room(self, spare_bytes: int) -> bool:
        """Grow the stack and the table if needed. Return False if `spare_bytes` are too few."""
        if self._stack_size + MOST_CHILDREN > len(self._stack):
            if 4 * self._stack.nbytes > spare_bytes:
                return False
            spare_bytes -= 3 * self._stack.nbytes
            old, self._stack = self._stack, Frame.array(4 * len(self._stack))
            self._stack[: len(old)] = old
        if 2 * self._transposition_count > len(self._transpositions):
            most = spare_bytes // self._transpositions.nbytes
            if most < 2:
                return 4 * self._transposition_count < 3 * len(self._transpositions)
            self.grow_transpositions(4 if most >= 4 else 2)
        return True

    def play_best(self, state: State) -> tuple[tuple[str, ...], int]:
        """Play the best line on `state`, the root. Return its table moves and the cards up."""
        actions = np.empty(2 * len(self._stack) + _MOST_IMPLIED_MOVES, np.int64)
        length = _write_best(self._descent, self._stack, state, actions)
        moves = tuple([MOVE_TEXTS[action] for action in actions[:length].tolist()])
        return moves, count_bits(state.foundations)

    def grow_transpositions(self, factor: int) -> None:
        old = self._transpositions
        self._transpositions = empty_transpositions(factor * len(old))
        for start in range(0, len(old), _SLOTS_COPIED_AT_ONCE):
            copy_entries(old[start : start + _SLOTS_COPIED_AT_ONCE], self._transpositions)


def real_game(game: Game) -> Attempt:
    """Return an attempt on the game under its own rules."""
    state = _plain_state(game)
    return Attempt(state, _queue_sizes(state)[-1])


def each_easier_game(game: Game) -> Iterator[Attempt]:
    """Yield attempts on games that allow every line of the real one, easiest first.

    All of them have unlimited passes.
    """
    real, state = _plain_state(game), game.state
    state.passes = UNLIMITED
    for state.split_runs in dict.fromkeys([True, real.split_runs]):
        is_real = (state.passes, state.split_runs) == (real.passes, real.split_runs)
        for size in _queue_sizes(state)[: -1 if is_real else None]:
            yield Attempt(state, size)


def _plain_state(game: Game) -> State:
    """Return the game's state, with no limit on passes if each talon card has a recycle left."""
    state = game.state
    if state.passes - state.recycles > state.talon_size:
        state.passes = UNLIMITED
    return state


def _queue_sizes(state: State) -> range:
    """Return the queue sizes to try, easiest first. The last gives the rules of `state`."""
    is_free = state.draw == 1 and state.passes == UNLIMITED
    return range(1) if is_free else range(0, DEALT_TO_STOCK + 1, 3)


# The table moves that a line may need besides a split and a move for each node: a whole pass for
# each stock card, and each card's last move to its foundation.
_MOST_IMPLIED_MOVES = DEALT_TO_STOCK * (DEALT_TO_STOCK + 1) + CARDS


@kernel
def _write_best(descents: Records, stack: Records, state: State, out: Int64s) -> int:
    """Play the best line on `state`, write its actions, and return their number."""
    length = 0
    for index in range(descents[0].line_length - 1, -1, -1):
        move = stack[index].best_move
        skipped = skipped_cards(state.foundations, card_of(move)) if target_of(move) == UP else 0
        while skipped:
            length = append_table_moves(state, action_of(lowest_bit(skipped), UP), out, length)
            skipped = without_lowest_bit(skipped)
        length = append_table_moves(state, planning_action(state, move), out, length)
    while descents[0].best & ~state.foundations:
        length = append_table_moves(state, next_finishing_move(state), out, length)
    return length
