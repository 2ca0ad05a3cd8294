"""Run searches to their end, with any network."""

import numpy as np

from klondike_agents.network.features import Features
from klondike_agents.network.inference import Network
from klondike_agents.network.small import Activations, CompiledSmall, Parameters, evaluate
from klondike_agents.search.best_first import (
    MOST_MOVES,
    Budget,
    Search,
    describe,
    next_nodes,
    rate,
)
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Records


def explore(searches: Records, network: Network, budget: Budget) -> None:
    """For searches that have begun."""
    if isinstance(network, CompiledSmall):  # which is faster than a call from Python
        _explore_each(searches, network.parameters, network.activations, budget, Features.array(1))
        return
    features, values = Features.array(MOST_MOVES * len(searches)), np.empty(0, np.float32)
    while count := _exchange(searches, values, budget, features):
        values, _ = network(features[:count])


@kernel
def _exchange(searches: Records, values: Floats, budget: Budget, out: Records) -> int:
    """Hand out the values that were asked for last, and write the features that are wanted next."""
    taken = wanted = 0
    for search in searches:
        for index in range(search.unrated_count if len(values) else 0):
            rate(search, index, values[taken])
            taken += 1
        for index in range(next_nodes(search, budget)):
            describe(search, index, out[wanted])
            wanted += 1
    return wanted


@kernel
def _explore_each(
    searches: Records, parameters: Records, activations: Records, budget: Budget, features: Records
) -> None:
    for search in searches:
        explore_with_small(search, parameters[0], activations[0], budget, features[0])


@kernel
def explore_with_small(
    search: Search, weights: Parameters, work: Activations, budget: Budget, features: Features
) -> None:
    while next_nodes(search, budget):
        for index in range(search.unrated_count):
            describe(search, index, features)
            rate(search, index, evaluate(weights, work, features))
