"""`ppo`: the card network's policy, with no search."""

import numpy as np

from klondike_agents.interface import BatchedAgent, Policy, RankedMove, batch_of_one, rank_by_scores
from klondike_agents.network.features import features_of
from klondike_agents.network.small import build_network, forward
from klondike_agents.network.weights import Weights
from klondike_env.compiler.records import Bools, Floats, Int64s, Records
from klondike_env.rules import Rules


class PolicyPlayer(BatchedAgent):
    """Plays the most probable move in the mask."""

    name = "ppo"

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.plays, self.draw = weights.moves, weights.rules.draw

    def check_rules(self, rules: Rules) -> None:
        self.weights.check_rules(rules, self.name)

    def start(self, seeds: Int64s) -> Policy:
        network = build_network(self.weights.arrays)
        return lambda _, observations, masks: _logits(network, observations, masks).argmax(axis=1)

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        observations, masks = batch_of_one(observation, mask)
        logits = _logits(build_network(self.weights.arrays), observations, masks)[0]
        return rank_by_scores(logits, masks[0])


def _logits(network: Records, observations: Floats, masks: Bools) -> Floats:
    """Minus infinity outside the masks."""
    logits = np.empty(masks.shape, np.float32)
    forward(network, features_of(observations), np.empty(len(masks), np.float32), logits)
    return np.where(masks, logits, np.float32(-np.inf))
