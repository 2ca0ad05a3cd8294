"""The moves that left the reviewer's line, with a first estimate of what each cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from klondike_env import CONCEDE, DRAW, Int64s
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.engine.expansion import NO_MOVE
from klondike_env.engine.rules import apply_move
from klondike_env.engine.scoring import turns_card
from .estimator import Estimates, Estimator
from .following import Followed, gather
from .lines import NO_LINE, Line
from .rollouts import sample_worlds

_STOCKS = 8  # random stocks on which a move is first judged, while the real one is unseen


class Doubt(NamedTuple):
    """A move that may have been a mistake.

    Attributes:
        game, move_index: The game, and how many of its moves had been played.
        action: The table move, or `CONCEDE`.
        best: The reviewer's line. It is empty where the reviewer would first look at the stock.
        rest: The reviewer's line after the move, if the move shows no card and there is no look.
        first_cost: The difference between the search's estimates of the two. It tends to be too
            high, since the search chose its own line by those same estimates.
    """

    game: Followed
    move_index: int
    action: int
    best: Line
    rest: Line
    first_cost: float


def find_doubts(games: Sequence[Followed], estimator: Estimator) -> list[Doubt]:
    """Return the moves of these games that the reviewer would not have played."""
    unlooked, showing, doubts = [], [], []
    for game in games:
        must_look = estimator.must_look(game.states)
        differs = np.where(must_look[:-1], game.actions != DRAW, game.departs)
        for index in np.flatnonzero(differs & ~game.is_forced).tolist():
            if must_look[index]:
                unlooked.append((game, index))
            elif not len(game.lines[index]):
                continue  # the reviewer would give up, so there is nothing left to lose
            elif game.shows[index]:
                showing.append((game, index))
            else:
                cost = game.estimates[index] - game.estimates[index + 1]
                action, best, rest = game.actions[index], *game.lines[index : index + 2]
                doubts.append(Doubt(game, index, action, best, rest, cost))
    conceded = [game for game in games if game.end_reason == "conceded"]
    return [
        *doubts,
        *_showing_doubts(showing, estimator),
        *_unlooked_doubts(unlooked, estimator),
        *_concessions(conceded, estimator),
    ]


def searched_again(doubts: list[Doubt], least_cost: float, thorough: Estimator) -> list[Doubt]:
    """Return the doubts, with a better line after each costly move if a longer search finds one.

    Now and then the network takes a position for lost when a long line wins it. The move that led
    there would be called a blunder, and rollouts would miss that line too.
    """
    rows = [
        row
        for row, (game, index, action, best, _, cost) in enumerate(doubts)
        if cost >= least_cost and len(best) and action != CONCEDE and not game.shows[index]
    ]
    afters = gather([(doubts[row].game.states, doubts[row].move_index + 1) for row in rows])
    revised = doubts.copy()
    for row, estimate, line in zip(rows, *thorough.search(afters), strict=True):
        cost = doubts[row].game.estimates[doubts[row].move_index] - estimate
        if cost < doubts[row].first_cost / 2:  # a smaller gain may be the longer search's own noise
            revised[row] = doubts[row]._replace(rest=line, first_cost=cost)
    return revised


def _showing_doubts(places: list[tuple[Followed, int]], estimator: Estimator) -> list[Doubt]:
    """A move that shows a card is estimated as it is before that card shows."""
    states = gather([(game.states, index) for game, index in places])
    actions = np.array([game.actions[index] for game, index in places], np.int64)
    afters = estimator.search(states, actions).estimates
    return [
        Doubt(game, index, action, game.lines[index], NO_LINE, game.estimates[index] - after)
        for (game, index), action, after in zip(places, actions.tolist(), afters, strict=True)
    ]


def _unlooked_doubts(places: list[tuple[Followed, int]], estimator: Estimator) -> list[Doubt]:
    """A move before the look is compared with looking first, on stocks that it could be."""
    states = gather([(game.states, index) for game, index in places])
    actions = np.array([game.actions[index] for game, index in places], np.int64)
    worlds, turning = sample_worlds(states, range(-_STOCKS, 0)), actions.repeat(_STOCKS)
    before = estimator.without_search(estimator.after_look(worlds), np.full_like(turning, NO_MOVE))
    _play_unless_turning(worlds, turning)
    after = estimator.without_search(estimator.after_look(worlds), turning)
    costs = (before - after).reshape(-1, _STOCKS).mean(axis=1)
    return [
        Doubt(game, index, action, NO_LINE, NO_LINE, cost)
        for (game, index), action, cost in zip(places, actions.tolist(), costs, strict=True)
    ]


def _concessions(games: list[Followed], estimator: Estimator) -> list[Doubt]:
    """Giving up is in doubt if the reviewer has a line, or would look at the stock first."""
    ends = gather([(game.states, len(game.actions)) for game in games])
    must_look, worlds = estimator.must_look(ends), sample_worlds(ends, range(-_STOCKS, 0))
    unlooked = estimator.without_search(estimator.after_look(worlds), np.full(len(worlds), NO_MOVE))
    searched: Estimates = np.array([game.estimates[-1] for game in games])
    estimates = np.where(must_look, unlooked.reshape(-1, _STOCKS).mean(axis=1), searched)
    costs = estimates - estimator.results(ends)
    return [
        Doubt(game, len(game.actions), CONCEDE, NO_LINE if looks else game.lines[-1], NO_LINE, cost)
        for game, looks, cost in zip(games, must_look, costs, strict=True)
        if looks or len(game.lines[-1])
    ]


@kernel
def _play_unless_turning(states: Records, actions: Int64s) -> None:
    """Play each move that uncovers no card, and replace it in `actions` by `NO_MOVE`."""
    for row in range(len(states)):
        if not turns_card(states[row], actions[row]):
            apply_move(states[row], actions[row])
            actions[row] = NO_MOVE
