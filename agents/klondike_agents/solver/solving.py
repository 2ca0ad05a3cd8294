"""`solve`: whether a position can be won by someone who knows every card."""

import functools
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, SupportsIndex, TypeAlias, Unpack

from klondike_env.checks import InputError, check_integer, quoted, with_keywords
from klondike_env.compiler.bits import count_bits
from klondike_env.engine.cards import CARDS
from klondike_env.engine.scoring import dollars_for
from klondike_env.game import Game
from klondike_env.rules import RuleKeywords, Rules
from .attempts import Attempt, each_easier_game, real_game
from .descent import REFUTED, STOPPED

Verdict: TypeAlias = Literal["winnable", "unwinnable", "unknown"]
Limit: TypeAlias = Literal["seconds", "nodes", "memory"]

_MOST = 2**62
_MEGABYTE = 10**6


@dataclass(frozen=True)
class Solution:
    """What the solver found.

    Attributes:
        verdict: `winnable`, `unwinnable` after a complete search, or `unknown` at a limit.
        moves: If winnable, table moves that win from the position. With limited passes, the best
            line that was found, whatever the verdict.
        limit: If unknown, the limit that was reached: `seconds`, `nodes` or `memory`.
        nodes: How many moves the search made.
        seconds: The processor time that it took.
        vegas_score: With limited passes, the dollars that the game has made after `moves`.
        vegas_bound: With limited passes, an amount that no line exceeds. It equals `vegas_score`
            if the line is proved to be the best.

    Example:
        >>> solution = solve(0, draw=1)
        >>> solution.verdict, len(solution.moves) > 52
        ('winnable', True)
    """

    verdict: Verdict
    moves: tuple[str, ...] = ()
    limit: Limit | None = None
    nodes: int = 0
    seconds: float = 0.0
    vegas_score: int | None = None
    vegas_bound: int | None = None


@dataclass(frozen=True)
class Limits:
    """When to give up on one position, as `solve` documents. None means no limit."""

    seconds: float | None = 2.0
    nodes: int | None = None
    memory_mb: int = 1000

    def __post_init__(self) -> None:
        if self.seconds is not None:
            if not (isinstance(self.seconds, Real) and 0 < self.seconds < math.inf):
                raise InputError(f"seconds must be a number above 0, not {quoted(self.seconds)}")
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

    With limited passes, any time that is left after the verdict goes to finding the line that makes
    the most dollars.

    Args:
        game: A `Game`, which is solved from its current position and not changed. It may also be a
            deal number or a deck.
        seconds: A limit on this thread's processor time, so a busy machine changes little.
        nodes: A limit on the moves made. With `seconds=None`, results repeat exactly.
        memory_mb: A limit on the search's memory, in megabytes.
        rules, draw, passes, worry_back, split_runs: The rules for a deal number or a deck, as for
            `Game.deal`.

    Returns:
        The verdict, with the winning moves if there are any.

    Example:
        >>> solve(0, draw=1).verdict
        'winnable'
    """
    if not isinstance(game, Game):
        start: Any = Game.from_deck if isinstance(game, Iterable) else Game.deal
        return solve_game(start(game, rules, **keywords), Limits(seconds, nodes, memory_mb))
    if rules or keywords:
        raise InputError(f"a Game has its own rules; leave out {', '.join(keywords) or 'rules'}")
    return solve_game(game, Limits(seconds, nodes, memory_mb))


def solve_game(game: Game, limits: Limits, poll: Callable[[], None] = lambda: None) -> Solution:
    """Do what `solve` does. `poll` is called many times a second, and may raise to stop it."""
    if game.has_unknown_cards:
        raise InputError(
            "the solver needs every card, and some are unknown: "
            "name them in the position, or call resample_hidden first"
        )
    _load_kernels()
    return _Solver(game, limits, poll).run()


class _Solver:
    """Alternates between the real game and an easier one, which may be proved lost sooner."""

    def __init__(self, game: Game, limits: Limits, poll: Callable[[], None]) -> None:
        self._started, self._nodes = time.thread_time(), 0
        self._game, self._limits, self._poll = game, limits, poll
        self._moves: tuple[str, ...] = ()
        self._most, self._bound = count_bits(game.state.foundations), CARDS  # in cards up
        self._floor = 0

    def run(self) -> Solution:
        limit, dollars = self._search(CARDS - 1), {}
        if self._game.rules.passes:
            if not limit and self._most < CARDS:
                self._search(0)
            score, bound = dollars_for(self._most), dollars_for(self._bound)
            dollars = {"vegas_score": score, "vegas_bound": bound}
        decided: Verdict = "winnable" if self._most == CARDS else "unwinnable"
        spent = self._nodes, time.thread_time() - self._started
        return Solution("unknown" if limit else decided, self._moves, limit, *spent, **dollars)

    def _search(self, floor: int) -> Limit | None:
        """Go on until no line that sends more than `floor` cards up can beat the best one."""
        self._floor = floor
        real, easier_games, easier = real_game(self._game), each_easier_game(self._game), None
        while self._is_open():
            most = self._descend(real)[1]
            if most > self._most and (most == CARDS or self._game.rules.passes):
                self._moves, self._most = real.play_best(self._game.state)
            if self._is_open() and (easier := easier or next(easier_games, None)):
                has_stopped = self._descend(easier)[0] == STOPPED
                if not (has_stopped and easier.make_room(self._spare_bytes(real, easier))):
                    easier = None
            if self._is_open() and (limit := self._limit_reached(real, easier)):
                return limit
            self._poll()
        return None

    def _is_open(self) -> bool:
        return self._bound > max(self._floor, self._most)

    def _limit_reached(self, real: Attempt, easier: Attempt | None) -> Limit | None:
        if self._nodes >= (self._limits.nodes or _MOST):
            return "nodes"
        if time.thread_time() - self._started >= (self._limits.seconds or math.inf):
            return "seconds"
        return None if real.make_room(self._spare_bytes(real, easier)) else "memory"

    def _descend(self, attempt: Attempt) -> tuple[int, int]:
        """Run one descent. Return its outcome, and the most cards the attempt has sent up."""
        to_beat, left = max(self._floor, self._most), (self._limits.nodes or _MOST) - self._nodes
        outcome, most, nodes = attempt.descend(left, to_beat, self._bound)
        self._nodes += nodes
        if outcome == REFUTED:
            self._bound = max(to_beat, most)
        return outcome, most

    def _spare_bytes(self, *attempts: Attempt | None) -> int:
        return self._limits.memory_mb * _MEGABYTE - sum(each.bytes for each in attempts if each)


@functools.cache
def _load_kernels() -> None:
    """Compile or load every kernel now, so that this counts against no position's time."""
    game = Game.deal(0, draw=1)
    attempt = real_game(game)
    attempt.descend(_MOST)
    attempt.grow_transpositions(2)
    attempt.play_best(game.state)
