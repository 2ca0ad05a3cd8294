"""`hindsight`: the move after which a game could no longer be won."""

from dataclasses import dataclass

from klondike_env.checks import quoted
from klondike_env.game import Game
from .solving import Limits, Solution, Verdict, solve_game


@dataclass(frozen=True)
class Hindsight:
    """What someone who knows every card can say of a game. Its player may have chosen well.

    Positions are numbered by the moves played, from 0 for the start. The solver could decide
    none of those that it tried between `last_winnable` and `first_unwinnable`.

    Attributes:
        moves: The game's moves.
        last_winnable: The last position proved winnable, if any.
        first_unwinnable: The first position proved unwinnable, if any.
        line: Table moves that win from `last_winnable`.
    """

    moves: tuple[str, ...]
    last_winnable: int | None
    first_unwinnable: int | None
    line: tuple[str, ...]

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
        return f"In hindsight, with every card known: {self._finding()}."

    def _finding(self) -> str:
        last, first = self.last_winnable, self.first_unwinnable
        if first == 0:
            return "no play could have won"
        if last is None:
            return "the solver could not tell in time whether any play could have won"
        if last == len(self.moves):
            return "the game could still be won where it stopped" if self.line else "it was won"
        if self.losing_move:
            return f"the game could be won until move {first}, {self.losing_move}"
        still = f"the game could still be won before move {last + 1}"
        if first is None:
            return f"{still}; the solver could not tell in time what came after"
        return f"{still}, but not after move {first}; the solver could not tell more in time"


def hindsight(
    game: Game,
    *,
    seconds: float | None = Limits.seconds,
    nodes: int | None = Limits.nodes,
    memory_mb: int = Limits.memory_mb,
) -> Hindsight:
    """Find where a `Game` with moves played was lost, by solving about ten of its positions.

    The limits are those of `solve`, for each position.
    """
    if not isinstance(game, Game):
        raise ValueError(f"hindsight needs a Game with its moves played, not {quoted(game)}")
    limits, moves = Limits(seconds, nodes, memory_mb), tuple(game.moves)
    solutions: dict[int, Solution] = {}
    while (played := _next_position(solutions, len(moves))) is not None:
        earlier = game.copy()
        for _ in moves[played:]:
            earlier.undo()
        solutions[played] = solve_game(earlier, limits)
    last = max(_with_verdict(solutions, "winnable"), default=None)
    first = min(_with_verdict(solutions, "unwinnable"), default=None)
    return Hindsight(moves, last, first, () if last is None else solutions[last].moves)


def _next_position(solutions: dict[int, Solution], end: int) -> int | None:
    """Bisect, since a lost game stays lost. Undecided positions are closed in on from each side."""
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
