"""`ppo`: the card network's policy, with no search."""

from typing import Any

import numpy as np

from klondike_agents.inputs import InputCheck
from klondike_agents.interface import BatchedAgent, Policy, RankedMove, batch_of_one, rank_by_scores
from klondike_agents.network.features import features_of
from klondike_agents.network.inference import Network, build_network
from klondike_agents.network.weights import Weights
from klondike_env.compiler.records import Bools, Floats, Int64s
from klondike_env.rules import Rules


class PolicyPlayer(BatchedAgent):
    """Plays the most probable move in the mask."""

    name = "ppo"
    observation = "features"

    def __init__(self, weights: Weights, definition: Any = None) -> None:
        self.weights, self._definition = weights, definition
        self.plays, self.draw = weights.moves, weights.rules.draw
        build_network(weights, definition)  # so that a missing definition shows now

    def check_rules(self, rules: Rules) -> None:
        self.weights.check_rules(rules, self.name)

    def start(self, seeds: Int64s) -> Policy:
        network, check = build_network(self.weights, self._definition), InputCheck(self, len(seeds))

        def policy(games: Int64s, observations: Floats, masks: Bools) -> Any:
            with check.lock:
                _, observations, masks = check(games, observations, masks)
                return self._logits(network, observations, masks).argmax(axis=1)

        return policy

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        _, observations, masks = InputCheck(self, 1)([0], *batch_of_one(observation, mask))
        logits = self._logits(build_network(self.weights, self._definition), observations, masks)[0]
        return rank_by_scores(logits, masks[0])

    def _logits(self, network: Network, observations: Floats, masks: Bools) -> Floats:
        """Minus infinity outside the masks."""
        _, logits = network(features_of(observations, self.weights.network_version))
        return np.where(masks, logits, np.float32(-np.inf))
