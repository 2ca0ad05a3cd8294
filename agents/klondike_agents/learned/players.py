"""Making players from weights: the shipped `ppo`, `value` and `lookahead`, and a training run's."""

from pathlib import Path
from typing import Any

import numpy as np

from klondike_env import Bools, Floats, Int64s, Rules
from klondike_env.checks import InputError, check_choice, check_integer
from ..inputs import InputCheck
from ..interface import BatchedAgent, Policy, RankedMove, batch_of_one, rank_by_scores
from ..network.migrations import features_for
from ..network.weights import Network, Weights
from ..search.effort import DEFAULT_EFFORT, MOST_EFFORT
from .afterstates import AfterstatePlayer
from .shipped import policy_weights, second_opinion_weights, value_weights
from .spare_passes import with_spare_passes
from .value_player import ValuePlayer


def ppo(rules: Rules) -> BatchedAgent:
    """Return the shipped policy network."""
    return with_spare_passes(lambda each: PolicyPlayer(policy_weights(each)), rules)


def value(rules: Rules, search: bool = True) -> BatchedAgent:
    """Return the shipped value network with its search or, without `search`, one move ahead."""
    _check_search(search)
    if search:
        return with_spare_passes(lambda each: _searching(each, 0), rules)
    return with_spare_passes(lambda each: AfterstatePlayer(value_weights(each), 0), rules)


def lookahead(rules: Rules, effort: int = DEFAULT_EFFORT) -> BatchedAgent:
    """Return the shipped value network with a longer search, followed by expectimax."""
    check_integer("effort", effort, 1, MOST_EFFORT)
    return with_spare_passes(lambda each: _searching(each, effort), rules)


def _searching(rules: Rules, effort: int) -> BatchedAgent:
    return ValuePlayer(value_weights(rules), effort, second=second_opinion_weights(rules))


def _check_search(search: bool, **options: Any) -> None:
    check_choice("search", search, (True, False))
    if not search and (given := [name for name, each in options.items() if each]):
        raise InputError(f"{given[0]} is for a search, so it cannot go with search=false")


def load_weights(
    path: Path,
    effort: int = 0,
    network: Any = None,
    second_opinion: str | Path | None = None,
    search: bool = True,
) -> BatchedAgent:
    """Make a player from a weights file. A policy network plays as `ppo` does.

    Args:
        path: The `.safetensors` file.
        effort: For a value network: 0 plays as `value` does, and more as `lookahead` does.
        network: The class, an instance or the `file.py:Class` of a user's own network.
        second_opinion: The file of a second value network, which joins the first in an ensemble
            that scores the best few leaves of the search.
        search: For a value network: False plays the best afterstate, with no search.
    """
    weights = Weights.read(path)
    _check_search(search, effort=effort, second_opinion=second_opinion)
    network = weights.own_definition(network)
    if weights.kind == "policy":
        if effort or second_opinion or not search:
            raise InputError(
                f"{path} holds a policy, and only a value network takes effort, search or "
                "second_opinion"
            )
        return PolicyPlayer(weights, network)
    second = _read_second_opinion(Path(second_opinion), weights) if second_opinion else None
    return (ValuePlayer if search else AfterstatePlayer)(weights, effort, network, second)


def _read_second_opinion(path: Path, first: Weights) -> Weights:
    if not path.is_file():
        raise InputError(f"second_opinion must name a weights file, and there is none at {path}")
    second = Weights.read(path)
    second.check_rules(first.rules, str(path))
    if (second.kind, second.objective) != ("value", first.objective):
        raise InputError(
            f"{path} does not hold a value network with the objective {first.objective!r}"
        )
    return second


def player_of(weights: Weights, network: Any = None) -> BatchedAgent:
    """Return the default player for some weights: as `ppo` for a policy, or else as `value`."""
    if weights.kind == "policy":
        return PolicyPlayer(weights, network)
    return ValuePlayer(weights, 0, network)


class PolicyPlayer(BatchedAgent):
    """Plays the most probable move in the mask."""

    name = "ppo"
    observation = "features"

    def __init__(self, weights: Weights, definition: Any = None) -> None:
        self.weights, self.worker_code = weights, definition
        self.plays, self.draw = weights.moves, weights.rules.draw
        weights.network(definition)  # raises now if the definition does not fit the weights

    def check_rules(self, rules: Rules) -> None:
        self.weights.check_rules(rules, self.name)

    def weights_digest(self) -> str:
        return self.weights.digest()

    def start(self, seeds: Int64s) -> Policy:
        network, check = self.weights.network(self.worker_code), InputCheck(self, len(seeds))

        def policy(games: Int64s, observations: Floats, masks: Bools) -> Any:
            with check.lock:
                _, observations, masks = check(games, observations, masks)
                return self._logits(network, observations, masks).argmax(axis=1)

        return policy

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        _, observations, masks = InputCheck(self, 1)([0], *batch_of_one(observation, mask))
        logits = self._logits(self.weights.network(self.worker_code), observations, masks)[0]
        return rank_by_scores(logits, masks[0])

    def _logits(self, network: Network, observations: Floats, masks: Bools) -> Floats:
        """Return the policy's logits, with minus infinity outside the masks."""
        _, logits = network(features_for(self.weights.network_version)(observations))
        return np.where(masks, logits, np.float32(-np.inf))
