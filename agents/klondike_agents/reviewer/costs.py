"""What a doubtful move cost, from paired rollouts in worlds that fit what the player had seen.

The search's first estimate of a cost is mostly its own noise: against a strong player, only about a
quarter of it is real. So each move with a large first estimate is played out beside the reviewer's
line, in the same worlds, and its cost is the mean difference. Worlds are added until that mean is
either precise or clearly too small to earn a label.
"""

from typing import NamedTuple

import numpy as np

from klondike_env import CARDS, CONCEDE, Int64s, Rules
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.engine.expansion import NO_MOVE
from klondike_env.engine.rules import apply_move
from klondike_env.engine.scoring import VEGAS_PER_CARD
from .doubts import Doubt, searched_again
from .estimator import Estimates, Estimator
from .following import gather
from .rollouts import roll_out, sample_worlds

# The least cost that earns each label, as a win probability.
LABELS = {"inaccuracy": 0.05, "mistake": 0.10, "blunder": 0.20}
DOLLARS_FOR_A_WIN = 100  # thresholds in dollars are this many times as large: $5, $10 and $20

_TRUE_SHARE = 0.2  # of a first estimate that is too small to check, as measured on validation deals
_NEGLIGIBLE = 0.001
_USUAL_SPREAD = 0.1  # of the difference between two rollouts. It steadies that of a few worlds


class _Effort(NamedTuple):
    least_first_cost: float  # that is checked by rollouts
    worlds: tuple[int, ...]  # how many there are after each round
    length: int  # how many of its own lines the reviewer plays after the first
    precision: float  # the standard error that is good enough, as a share of the cost


_IN_BULK = _Effort(0.045, (4, 8, 16), length=1, precision=0.2)
_DEEP = _Effort(0.02, (8, 16, 32, 64, 128), length=3, precision=0.07)


def label_of(cost: float, for_dollars: bool) -> str | None:
    """Return the label that a move of this cost earns, if any."""
    scale = DOLLARS_FOR_A_WIN if for_dollars else 1
    earned = [label for label, least in LABELS.items() if cost >= least * scale]
    return earned[-1] if earned else None


def costs_of(doubts: list[Doubt], rules: Rules, deep: bool) -> Estimates:
    """Return the cost of each move, which is 0 if it is negligible."""
    effort = _DEEP if deep else _IN_BULK
    estimator = Estimator(rules, "quick")
    scale = DOLLARS_FOR_A_WIN if estimator.for_dollars else 1
    doubts = searched_again(doubts, LABELS["mistake"] * scale, Estimator(rules, "thorough"))
    first_costs = np.array([doubt.first_cost for doubt in doubts]) / scale
    costs = _TRUE_SHARE * first_costs
    (rows,) = (first_costs >= effort.least_first_cost).nonzero()
    differences = np.empty((len(rows), 0))
    for worlds in effort.worlds:
        numbers = range(differences.shape[1], worlds)
        more = _differences([doubts[row] for row in rows], numbers, effort.length, estimator)
        differences = np.hstack([differences, more / scale])
        means = differences.mean(axis=1)
        squares = differences.var(axis=1) * worlds + _USUAL_SPREAD**2
        errors = np.sqrt(squares) / worlds
        # A noisy mean that looks large is likely to be too large, so it is shrunk towards zero.
        costs[rows] = means**3 / (means**2 + errors**2)
        is_open = (means + errors >= min(LABELS.values())) & (errors > effort.precision * means)
        rows, differences = rows[is_open], differences[is_open]
    most = VEGAS_PER_CARD * CARDS if estimator.for_dollars else 1  # taking out luck may overshoot
    return np.where(costs < _NEGLIGIBLE, 0, np.minimum(costs * scale, most))


def _differences(
    doubts: list[Doubt], numbers: range, length: int, estimator: Estimator
) -> Estimates:
    """Return by how much the reviewer's line beats each move, with a column for each world."""
    positions = gather([(doubt.game.states, doubt.move_index) for doubt in doubts])
    worlds, in_worlds = sample_worlds(positions, numbers), [d for d in doubts for _ in numbers]
    actions = np.array([doubt.action for doubt in in_worlds], np.int64)
    best = np.subtract(*roll_out(estimator, worlds, [doubt.best for doubt in in_worlds], length))

    # A move that shows a card is played as a line, so that the luck of that card is counted.
    goes_on = actions != CONCEDE
    shows = np.array([d.action != CONCEDE and d.game.shows[d.move_index] for d in in_worlds], bool)
    lines = [actions[row : row + 1] if shows[row] else d.rest for row, d in enumerate(in_worlds)]
    _play_each(worlds, np.where(goes_on & ~shows, actions, NO_MOVE))
    played = estimator.results(worlds)
    lines = [line for line, is_played in zip(lines, goes_on, strict=True) if is_played]
    played[goes_on] = np.subtract(*roll_out(estimator, worlds[goes_on], lines, length))
    return np.asarray(best - played).reshape(-1, len(numbers))


@kernel
def _play_each(states: Records, actions: Int64s) -> None:
    for row in range(len(states)):
        if actions[row] != NO_MOVE:
            apply_move(states[row], actions[row])
