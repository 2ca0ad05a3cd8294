"""Running many best-first searches side by side, so that they share each call of the network."""

from typing import Annotated

import numpy as np

from klondike_env.compiler.bits import widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int32s, Int64s, Record, Records
from klondike_env.engine.cards import CARDS
from klondike_env.engine.shuffle import scramble
from ..network.features import CARD_SETS, Features
from ..network.weights import Network
from .best_first import MOST_MOVES, Budget, describe, next_nodes, rate

_SLOTS = 1 << 15


class Explorer:
    """Runs up to `capacity` searches at once with one network. Only one thread may use it."""

    def __init__(self, network: Network, capacity: int) -> None:
        self._network = CachedNetwork(network, MOST_MOVES * capacity)
        self._features = Features.array(MOST_MOVES * capacity)

    def explore(self, searches: Records, budget: Budget) -> None:
        """Run searches, each of which has been begun, until all have ended."""
        values = np.empty(0, np.float32)
        while count := _exchange(searches, values, budget, self._features):
            values = self._network(self._features[:count])


@kernel
def _exchange(searches: Records, values: Floats, budget: Budget, out: Records) -> int:
    """Give the searches the `values` that they asked for, and write the features they want next."""
    taken = wanted = 0
    for search in searches:
        for index in range(search.unrated_count if len(values) else 0):
            rate(search, index, values[taken])
            taken += 1
        for index in range(next_nodes(search, budget)):
            describe(search, index, out[wanted])
            wanted += 1
    return wanted


class _Cache(Record):
    keys: Annotated[Int64s, _SLOTS]
    values: Annotated[Floats, _SLOTS]
    misses: Annotated[Int32s, _SLOTS]  # the latest miss that fell in each slot


class _Row(Record):
    """Scratch space for one call. The first field is by position, and the second by miss."""

    miss: int  # the miss that has this position's value, or -1 if the cache had it
    key: int


class CachedNetwork:
    """A network with a cache, so that it is rarely asked about the same position twice.

    Two lines of play that turn the same card soon meet, so about half of `lookahead`'s positions
    come again. A call takes up to `capacity` positions, and overwrites the result of the last.
    """

    def __init__(self, network: Network, capacity: int) -> None:
        self._network, self._cache = network, _Cache.array(1)
        self._rows, self._missed = _Row.array(capacity), Features.array(capacity)
        self._values = np.empty(capacity, np.float32)

    def __call__(self, features: Records) -> Floats:
        values = self._values[: len(features)]
        if count := _look_up(self._cache, features, self._rows, self._missed, values):
            fresh, _ = self._network(self._missed[:count])
            _store(self._cache, fresh, self._rows, values)
        return values


@kernel
def _look_up(
    caches: Records, features: Records, rows: Records, missed: Records, values: Floats
) -> int:
    """Write the values that the cache has, list the other positions once each, and count those."""
    cache: _Cache = caches[0]
    count = 0
    for index in range(len(features)):
        key = _key_of(features[index])
        slot = key & _SLOTS - 1
        if cache.keys[slot] == key:
            rows[index].miss, values[index] = -1, cache.values[slot]
            continue
        miss = widen(cache.misses[slot])
        if miss >= count or rows[miss].key != key:
            miss, count = count, count + 1
            cache.misses[slot], rows[miss].key, missed[miss] = miss, key, features[index]
        rows[index].miss = miss
    return count


@kernel
def _store(caches: Records, fresh: Floats, rows: Records, values: Floats) -> None:
    cache: _Cache = caches[0]
    for miss in range(len(fresh)):
        slot = rows[miss].key & _SLOTS - 1
        cache.keys[slot], cache.values[slot] = rows[miss].key, fresh[miss]
    for index in range(len(values)):
        if rows[index].miss >= 0:
            values[index] = fresh[rows[index].miss]


@kernel
def _key_of(features: Features) -> int:
    """A Zobrist hash. Each set and each talon card has its number in the bits above the cards."""
    key = scramble(scramble(features.facts))
    for index in range(CARD_SETS):
        key ^= scramble(index << CARDS | features.card_sets[index])
    for index in range(features.ordered):
        key ^= scramble((CARD_SETS + index) << CARDS | widen(features.order[index]))
    return key
