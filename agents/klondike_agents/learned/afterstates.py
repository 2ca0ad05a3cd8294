"""The agent `value:search=false`, which plays the move whose afterstate has the highest value.

Without the search, its win rate shows what the network alone has learned.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from klondike_env import CARDS, CONCEDE, Bools, Floats, Int64s, move_text
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.encoders.decoding import read_views
from klondike_env.engine.scoring import dollars_for
from ..compact import Layout, count_moves, is_won, planning_action, play, read_state, take_move
from ..inputs import InputCheck
from ..interface import Policy, RankedMove, batch_of_one
from ..network.features import Features, write_features
from ..network.weights import Network
from ..search.best_first import MOST_MOVES, promising_moves
from ..search.returns import Objective, return_of_stopping
from .value_player import ValuePlayer


class AfterstatePlayer(ValuePlayer):
    """Looks one move ahead, among the moves of the mask that the search would try."""

    def start(self, seeds: Int64s) -> Policy:
        network, check = self.weights.network(self.worker_code), InputCheck(self, len(seeds))

        def policy(games: Int64s, observations: Floats, masks: Bools) -> Any:
            with check.lock:
                _, *inputs = check(games, observations, masks)
                return afterstate_returns(network, self.for_dollars, *inputs).argmax(axis=1)

        return policy

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        _, *inputs = InputCheck(self, 1)([0], *batch_of_one(observation, mask))
        network = self.weights.network(self.worker_code)
        (returns,) = afterstate_returns(network, self.for_dollars, *inputs)
        returns[~inputs[1][0]] = -np.inf  # conceding gets a return even if the mask lacks it
        actions = np.argsort(-returns, kind="stable")[: np.isfinite(returns).sum()].tolist()
        unit = "dollars" if self.for_dollars else "win_chance"
        figures = dollars_for(CARDS * returns) if self.for_dollars else returns
        return [
            RankedMove(each, move_text(each), **{unit: figures[each].item()}) for each in actions
        ]


def afterstate_returns(network: Network, for_dollars: bool, observations: Any, masks: Any) -> Any:
    """Return the expected return of each action, counted from the start of the game.

    It is minus infinity for a move that is outside the mask, or that the search would not try.
    """
    features, certain = Features.array(MOST_MOVES * len(masks)), np.full(masks.shape, -np.inf)
    places, views = np.empty(len(features), np.int64), read_views(observations)
    count = _list(views, Layout.array(1), masks, for_dollars, certain, places, features)
    values, _ = network(features[: max(count, 1)])
    returns = certain.ravel()
    returns[places[:count]] += (1 - returns[places[:count]]) * expit(values[:count])
    return certain


@kernel
def _list(
    views: Records,
    layouts: Records,
    masks: Bools,
    for_dollars: bool,
    certain: Any,
    places: Int64s,
    features: Records,
) -> int:
    """Write to `certain` the return that each move has already secured.

    Also write each move's afterstate to `features`, and its flat index in `certain` to `places`.
    Return the number of moves.
    """
    count, layout, objective = 0, layouts[0], Objective(for_dollars, 0)
    for row in range(len(views)):
        position = read_state(views[row], layout)
        moves = promising_moves(position, layout)
        certain[row, CONCEDE] = return_of_stopping(position, objective)
        for _ in range(count_moves(moves)):
            move, moves = take_move(moves)
            action, after = planning_action(views[row], move), play(position, layout, move)
            if masks[row, action]:
                certain[row, action] = (
                    1 if is_won(after, layout) else return_of_stopping(after, objective)
                )
                write_features(after, layout, features[count])
                places[count], count = row * masks.shape[1] + action, count + 1
    return count
