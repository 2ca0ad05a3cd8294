"""Expectimax in plain NumPy: look at each move, at each card that may turn, and at the next move.

    python examples/expectimax.py --deals test:1000

At 0.1 s a game, it wins 50.0% of those deals (46.9 to 53.1%), which is no better than the 50.4% of
looking only one move ahead. `SearchAgent` does gain, by following the moves that turn no card to
any depth before it averages over the next card.

The tree is built one level at a time, for all games and all branches at once. `afterstates` takes
the player's part of a step and `outcomes` takes chance's part. The leaves are scored by the shipped
value network; to try your own, replace `win_chance`. No face-down card is ever looked at.
"""

import numpy as np
import typer

from klondike_agents import BatchedAgent, win_chance
from klondike_env import CONCEDE, Game, afterstates, outcomes
from klondike_training import evaluate

CANDIDATES = 3  # at each decision, only the moves with the best first estimates are searched


def action_values(observations, masks, depth):
    """The chance of winning after each action, looking `depth` more moves ahead."""
    values = np.full(masks.shape, -np.inf)
    rows, actions, after = afterstates(observations, masks)
    values[rows, actions] = np.where(actions == CONCEDE, 0, win_chance(after))
    if depth == 0:
        return values

    cutoffs = np.sort(values, axis=1)[:, -CANDIDATES]
    is_searched = (values[rows, actions] >= cutoffs[rows]) & (actions != CONCEDE)
    rows, actions, after = rows[is_searched], actions[is_searched], after[is_searched]
    if not len(after):
        return values

    # Chance averages over the cards that may turn, and the player then takes the best move.
    parents, _, probabilities, positions = outcomes(after)
    games = [Game.from_observation(position) for position in positions]
    next_masks = np.array([game.action_mask(planning=True) for game in games])
    best = action_values(positions, next_masks, depth - 1).max(axis=1)
    best[[game.won for game in games]] = 1
    values[:] = -np.inf
    values[rows, actions] = np.bincount(parents, probabilities * best)
    return values


class Expectimax(BatchedAgent):
    plays = "planning"

    def __init__(self, depth=1):
        self.depth = depth

    def start(self, seeds):
        def policy(games, observations, masks):
            values = action_values(observations, masks, self.depth)
            return np.where(masks, values.clip(min=-1), -np.inf).argmax(axis=1)

        return policy


def main(draw: int = 3, depth: int = 1, deals: str = "validation:200"):
    agents = {"expectimax": Expectimax(depth), "one-move-ahead": Expectimax(0)}
    print(evaluate(agents, draw=draw, deals=deals))


if __name__ == "__main__":
    typer.run(main)
