"""`solve`: whether a position can be won by someone who knows every card."""

import functools
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, SupportsIndex, TypeAlias, Unpack

import numpy as np

from klondike_env.checks import check_integer, quoted, with_keywords
from klondike_env.compiler.bits import lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int64s, Records
from klondike_env.engine.actions import DRAW, FIRST_HOST, UP, Action, action_of
from klondike_env.engine.cards import CARDS, only
from klondike_env.engine.planning import next_finishing_move, next_table_move
from klondike_env.engine.rules import apply_move, is_won
from klondike_env.engine.state import DEALT_TO_STOCK, State
from klondike_env.game import Game
from klondike_env.rules import RuleKeywords, Rules, check_planning
from klondike_env.text.notation import MOVE_TEXTS
from ..compact import planning_action
from .descent import MOST_CHILDREN, REFUTED, SOLVED, STOPPED, descend, set_root
from .moves import skipped_cards
from .state import NO_NODE, ROOT, Descent, Frame, copy_entries, empty_transpositions

Verdict: TypeAlias = Literal["winnable", "unwinnable", "unknown"]
Limit: TypeAlias = Literal["seconds", "nodes", "memory"]

_MOST = 2**62
_MEGABYTE = 10**6
_EASIER_QUEUES = range(0, DEALT_TO_STOCK, 3)
_FIRST_SLOTS = 1 << 12
_FIRST_STACK = 1 << 10
_SLOTS_COPIED_AT_ONCE = 1 << 20  # Ctrl-C is seen between kernel calls
# Many short descents in shuffled orders find wins soonest, and cost a refutation next to nothing.
_FIRST_DESCENT, _DESCENT_GROWTH, _LONGEST_DESCENT = 4000, 16, 1 << 19
_NOISE = 3000


@dataclass(frozen=True)
class Solution:
    """What the solver found.

    Attributes:
        verdict: `winnable`, `unwinnable` after a complete search, or `unknown` at a limit.
        moves: If winnable, table moves that win from the position.
        limit: If unknown, the limit that was reached: `seconds`, `nodes` or `memory`.
        nodes: How many moves the search made.
        seconds: The processor time that it took.
    """

    verdict: Verdict
    moves: tuple[str, ...] = ()
    limit: Limit | None = None
    nodes: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Limits:
    """When to give up on one position. None is no limit."""

    seconds: float | None = 2.0
    nodes: int | None = None
    memory_mb: int = 1000

    def __post_init__(self) -> None:
        if self.seconds is not None:
            if not (isinstance(self.seconds, Real) and 0 < self.seconds < math.inf):
                raise ValueError(f"seconds must be a number above 0, not {quoted(self.seconds)}")
            object.__setattr__(self, "seconds", float(self.seconds))
        if self.nodes is not None:
            object.__setattr__(self, "nodes", check_integer("nodes", self.nodes, 1, _MOST))
        object.__setattr__(self, "memory_mb", check_integer("memory_mb", self.memory_mb, 1, 10**9))


@with_keywords(Rules)
def solve(
    game: Game | SupportsIndex | Iterable[SupportsIndex | str],
    *,
    seconds: float | None = Limits.seconds,
    nodes: int | None = Limits.nodes,
    memory_mb: int = Limits.memory_mb,
    rules: Rules | None = None,
    **keywords: Unpack[RuleKeywords],
) -> Solution:
    """Decide whether a position can be won with every card known, face-down ones included.

    Args:
        game: A `Game`, from where it stands, which is left as it is. Or a deal number or a deck.
        seconds: A limit on this thread's processor time, so a busy machine changes little.
        nodes: A limit on the moves made. With `seconds=None`, results repeat exactly.
        memory_mb: A limit on the search's memory, in megabytes.
        rules, draw, passes, worry_back, split_runs: As for `Game.deal`, with a deal number or a
            deck. The solver needs unlimited passes and `split_runs`.
    """
    if not isinstance(game, Game):
        start: Any = Game.from_deck if isinstance(game, Iterable) else Game.deal
        return solve_game(start(game, rules, **keywords), Limits(seconds, nodes, memory_mb))
    if rules or keywords:
        raise ValueError(f"a Game has its own rules; leave out {', '.join(keywords) or 'rules'}")
    return solve_game(game, Limits(seconds, nodes, memory_mb))


def check_rules(rules: Rules) -> None:
    """Refuse the rules that the prunings are not proved for."""
    check_planning(rules, "the solver needs")


def solve_game(game: Game, limits: Limits, poll: Callable[[], None] = lambda: None) -> Solution:
    """`solve`, calling `poll` many times a second, which may raise to end the search."""
    check_rules(game.rules)
    if game.has_unknown_cards:
        raise ValueError(
            "the solver needs every card, and some are unknown: "
            "name them in the position, or call resample_hidden first"
        )
    _load_kernels()
    return _Solver(game.state, game.rules.draw, limits).run(poll)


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


class _Solver:
    """Takes turns between the real game and, in draw-3, an easier one that may be refuted sooner.

    When an easier game proves winnable, the next one with a longer queue takes its place.
    """

    def __init__(self, state: State, draw: int, limits: Limits) -> None:
        self._started = time.thread_time()
        self._state, self._limits, self._nodes = state, limits, 0
        self._real = Attempt(state, DEALT_TO_STOCK if draw == 3 else 0)
        self._easier: Attempt | None = None
        self._queues = iter(_EASIER_QUEUES if draw == 3 else ())

    def run(self, poll: Callable[[], None]) -> Solution:
        while True:
            outcome = self._descend(self._real)
            if outcome == SOLVED:
                return self._solution("winnable", moves=self._real.play_win(self._state))
            if outcome == REFUTED or self._is_easier_game_lost():
                return self._solution("unwinnable")
            if limit := self._limit_reached():
                return self._solution("unknown", limit=limit)
            poll()

    def _is_easier_game_lost(self) -> bool:
        if self._easier is None:
            queue_size = next(self._queues, DEALT_TO_STOCK)
            if queue_size == DEALT_TO_STOCK:
                return False
            self._easier = Attempt(self._state, queue_size)
        outcome = self._descend(self._easier)
        if outcome != STOPPED or not self._easier.make_room(self._spare_bytes()):
            self._easier = None
        return outcome == REFUTED

    def _descend(self, attempt: Attempt) -> int:
        outcome, nodes = attempt.descend((self._limits.nodes or _MOST) - self._nodes)
        self._nodes += nodes
        return outcome

    def _limit_reached(self) -> Limit | None:
        if self._nodes >= (self._limits.nodes or _MOST):
            return "nodes"
        if time.thread_time() - self._started >= (self._limits.seconds or math.inf):
            return "seconds"
        return None if self._real.make_room(self._spare_bytes()) else "memory"

    def _spare_bytes(self) -> int:
        in_use = self._real.bytes + (self._easier.bytes if self._easier else 0)
        return self._limits.memory_mb * _MEGABYTE - in_use

    def _solution(self, verdict: Verdict, **details: Any) -> Solution:
        seconds = time.thread_time() - self._started
        return Solution(verdict, nodes=self._nodes, seconds=seconds, **details)


@functools.cache
def _load_kernels() -> None:
    """Compile or load every kernel now, so that this counts against no position's time."""
    state = Game.deal(0, draw=1).state
    attempt = Attempt(state, 0)
    while attempt.descend(_MOST)[0] == STOPPED:
        attempt.make_room(_MOST)
    attempt.grow_transpositions(2)
    attempt.play_win(state)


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
