"""`solve`: whether a position can be won by someone who knows every card."""

import functools
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, SupportsIndex, TypeAlias, Unpack

from klondike_env.checks import check_integer, quoted, with_keywords
from klondike_env.engine.state import DEALT_TO_STOCK, State
from klondike_env.game import Game
from klondike_env.rules import RuleKeywords, Rules, check_planning
from .attempt import Attempt
from .descent import REFUTED, SOLVED, STOPPED

Verdict: TypeAlias = Literal["winnable", "unwinnable", "unknown"]
Limit: TypeAlias = Literal["seconds", "nodes", "memory"]

_MOST = 2**62
_MEGABYTE = 10**6
_EASIER_QUEUES = range(0, DEALT_TO_STOCK, 3)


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
    given = {**keywords, "rules": rules} if rules else dict(keywords)
    return solve_game(as_game(game, given), Limits(seconds, nodes, memory_mb))


def as_game(game: Any, rules: dict[str, Any]) -> Game:
    """A game as it is, or the start of a numbered deal or of a deck."""
    if not isinstance(game, Game):
        return (Game.from_deck if isinstance(game, Iterable) else Game.deal)(game, **rules)
    if rules:
        raise ValueError(f"a Game has its own rules; leave out {', '.join(rules)}")
    return game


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
