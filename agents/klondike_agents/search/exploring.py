"""Run searches to their end, with any network."""

import numpy as np

from klondike_agents.network.features import Features
from klondike_agents.network.inference import Network
from klondike_agents.network.memo import Memo, recall_or_evaluate
from klondike_agents.network.small import Activations, CompiledSmall, Parameters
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


class Explorer:
    """A network and what it has said of late, for one thread."""

    def __init__(self, network: Network) -> None:
        self._network, self._memo, self._features = network, Memo.array(1), Features.array(1)

    def explore(self, searches: Records, budget: Budget) -> None:
        """For searches that have begun."""
        network = self._network
        if isinstance(network, CompiledSmall):  # which is faster than a call from Python
            small = network.parameters, network.activations, self._memo
            _explore_each(searches, small, budget, self._features)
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
    searches: Records, small: tuple[Records, Records, Records], budget: Budget, features: Records
) -> None:
    for search in searches:
        explore_with_small(search, (small[0][0], small[1][0], small[2][0]), budget, features[0])


@kernel
def explore_with_small(
    search: Search, small: tuple[Parameters, Activations, Memo], budget: Budget, features: Features
) -> None:
    while next_nodes(search, budget):
        for index in range(search.unrated_count):
            describe(search, index, features)
            rate(search, index, recall_or_evaluate(small[2], small[0], small[1], features))
