"""`hindsight`, which finds the move that made a win impossible, and the moves that cost dollars."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from klondike_env.checks import InputError, quoted
from klondike_env.game import Game
from klondike_env.notation import format_dollars
from .solving import Limits, Solution, Verdict, solve_game


class Fall(NamedTuple):
    """A fall, between two positions of a game, in the most dollars that it could still make.

    Attributes:
        before, after: The two positions, as numbers of moves played. They are one move apart
            unless the solver reached its limits in between. If `after` is one more than the
            game's number of moves, the fall includes the decision to stop.
        dollars: The size of the fall.
        is_exact: Whether that size is exact. If not, the fall was at least that large.
        line: The best table moves that the solver found from `before`.

    Example:
        >>> Fall(before=3, after=4, dollars=10, is_exact=False, line=()).amount()
        'at least $10'
    """

    before: int
    after: int
    dollars: int
    is_exact: bool
    line: tuple[str, ...]

    def amount(self) -> str:
        """Return the size in words, such as `$10` or `at least $10`."""
        return f"{'' if self.is_exact else 'at least '}${self.dollars}"


@dataclass(frozen=True)
class Hindsight:
    """What the solver, which knows every card, can say about a game that has been played.

    A move that it blames need not be a mistake, since the player saw fewer cards. Positions are
    numbered by the moves played, from 0 for the start. The solver could not decide any of the
    positions that it tried between `last_winnable` and `first_unwinnable`.

    Attributes:
        moves: The game's moves.
        last_winnable: The last position proved winnable, if any.
        first_unwinnable: The first position proved unwinnable, if any.
        line: Table moves that win from `last_winnable`.
        vegas_score: With limited passes, what the game made.
        vegas_best: With limited passes, what the best line that the solver found makes.
        vegas_bound: With limited passes, an amount that no line exceeds.
        falls: The proved falls, in order. They add up to `vegas_best - vegas_score` if the solver
            decided every position, and otherwise to no more than that.

    Example:
        >>> hindsight(Game.deal(0, draw=1)).verdict
        'winnable'
    """

    moves: tuple[str, ...]
    last_winnable: int | None
    first_unwinnable: int | None
    line: tuple[str, ...]
    vegas_score: int | None = None
    vegas_best: int | None = None
    vegas_bound: int | None = None
    falls: tuple[Fall, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """The verdict on the game's start."""
        if self.last_winnable is not None:
            return "winnable"
        return "unwinnable" if self.first_unwinnable == 0 else "unknown"

    @property
    def losing_move(self) -> str | None:
        """Move number `first_unwinnable`, counted from 1, if it is proved to have lost the game."""
        if self.last_winnable is None or self.first_unwinnable != self.last_winnable + 1:
            return None
        return self.moves[self.last_winnable]

    def __str__(self) -> str:
        return f"In hindsight, with every card known: {self._finding()}.{self._in_dollars()}"

    def _in_dollars(self) -> str:
        if self.vegas_score is None or self.vegas_best is None:
            return ""
        made, best = (format_dollars(each, 0) for each in (self.vegas_score, self.vegas_best))
        if self.vegas_score == self.vegas_bound:
            return f" No line makes more than its {made}."
        falls = ", ".join(f"by {fall.amount()} {self._place_of(fall)}" for fall in self.falls)
        best = best if self.vegas_best == self.vegas_bound else f"at least {best}"
        return f" The game made {made}, and the best line makes {best}." + (
            f" The most that it could still make fell {falls}." if falls else ""
        )

    def _place_of(self, fall: Fall) -> str:
        if fall.before == len(self.moves):
            return "where it stopped"
        if fall.after == fall.before + 1:
            return f"at move {fall.after} ({self.moves[fall.before]})"
        return f"in moves {fall.before + 1} to {min(fall.after, len(self.moves))}"

    def _finding(self) -> str:
        last, first = self.last_winnable, self.first_unwinnable
        if first == 0:
            return "no play could have won"
        if last is None:
            return "the solver could not tell, within its limits, whether any play could have won"
        if last == len(self.moves):
            return "the game could still be won where it stopped" if self.line else "it was won"
        if self.losing_move:
            return f"the game could be won until move {first}, {self.losing_move}"
        still = f"the game could still be won before move {last + 1}"
        if first is None:
            return f"{still}; the solver could not tell, within its limits, what came after"
        return (
            f"{still}, but not after move {first}; the solver could not tell more within its limits"
        )


def hindsight(
    game: Game,
    *,
    seconds: float | None = Limits.seconds,
    nodes: int | None = Limits.nodes,
    memory_mb: int = Limits.memory_mb,
) -> Hindsight:
    """Find where a `Game` with moves played was lost, by solving about ten of its positions.

    With limited passes it solves some more positions, to find each move after which the game could
    make fewer dollars than before.

    Args:
        game: A game in which moves have been played.
        seconds, nodes, memory_mb: The limits for each position, as in `solve`.

    Returns:
        A `Hindsight`, which prints as a sentence or two.

    Example:
        >>> game = Game.from_text("Foundations: JH KD KC KS\\nStock: QH KH", draw=1, passes=1)
        >>> hindsight(game).falls[0].dollars
        10
    """
    if not isinstance(game, Game):
        raise InputError(f"hindsight needs a Game with its moves played, not {quoted(game)}")
    limits, moves = Limits(seconds, nodes, memory_mb), tuple(game.moves)
    solutions: dict[int, Solution] = {}

    def solution_at(played: int) -> Solution:
        if played not in solutions:
            earlier = game.copy()
            for _ in moves[played:]:
                earlier.undo()
            solutions[played] = solve_game(earlier, limits)
        return solutions[played]

    while (played := _next_position(solutions, len(moves))) is not None:
        solution_at(played)
    last = max(_with_verdict(solutions, "winnable"), default=None)
    first = min(_with_verdict(solutions, "unwinnable"), default=None)
    found = Hindsight(moves, last, first, () if last is None else solutions[last].moves)
    if not game.rules.passes:
        return found
    made, stopped, start = game.vegas_score, len(moves) + 1, solutions[0]
    solutions[stopped] = Solution("unknown", vegas_score=made, vegas_bound=made)
    falls = _falls(solution_at, 0, stopped)
    # Under its limits, the solver may find a better line from a later position than from the start.
    # With the moves that led to that position, it is a line from the start too.
    best = max(
        made if each.vegas_score is None else each.vegas_score for each in solutions.values()
    )
    return replace(
        found, vegas_score=made, vegas_best=best, vegas_bound=start.vegas_bound, falls=falls
    )


def _falls(solution_at: Callable[[int], Any], before: int, after: int) -> tuple[Fall, ...]:
    """Find the falls between two positions by bisection: what a game can make never rises."""
    high, low, middle = solution_at(before), solution_at(after), (before + after) // 2
    if high.vegas_score <= low.vegas_bound:
        return ()
    is_exact = (high.vegas_score, low.vegas_score) == (high.vegas_bound, low.vegas_bound)
    whole = (Fall(before, after, high.vegas_score - low.vegas_bound, is_exact, high.moves),)
    if middle == before:
        return whole
    return _falls(solution_at, before, middle) + _falls(solution_at, middle, after) or whole


def _next_position(solutions: dict[int, Solution], end: int) -> int | None:
    """Return the next position to solve, or None when the search is over.

    A game that cannot be won stays so, which allows bisection. If some positions are undecided,
    the search narrows the gap on each side of them.
    """
    low = max(_with_verdict(solutions, "winnable"), default=-1)
    high = min(_with_verdict(solutions, "unwinnable"), default=end + 1)
    for played in (0, end):
        if low < played < high and played not in solutions:
            return played
    undecided = [played for played in solutions if low < played < high]
    for start, stop in ((low, min(undecided, default=high)), (max(undecided, default=low), high)):
        if stop - start > 1:
            return (start + stop) // 2
    return None


def _with_verdict(solutions: dict[int, Solution], verdict: Verdict) -> list[int]:
    return [played for played, solution in solutions.items() if solution.verdict == verdict]
