"""Running searches with a network, and choosing among the leaves that are nearly the best.

The unseen cards always lie in a uniform shuffle. So a leaf is worth the plain mean, over those
cards, of the position in which that card has turned.
"""

from typing import Annotated, NamedTuple

import numpy as np

from klondike_env.compiler.bits import lowest_bit, widen, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int8s, Int64s, Record, Records
from klondike_env.engine.cards import CARDS
from klondike_env.engine.shuffle import next_below, scramble
from ..compact import copy_layout, is_won, position_key, turn, unseen_cards
from ..network.features import CARD_SETS, Features, write_features
from ..network.small import Activations, CompiledSmall, Parameters, evaluate
from ..network.weights import Network
from .best_first import (
    CAPACITY,
    MOST_MOVES,
    ROOT,
    Budget,
    Node,
    Search,
    Tree,
    begin,
    best_value,
    describe,
    next_nodes,
    objective_of,
    position_at,
    rate,
)
from .worth import logit_of, sigmoid, worth_logit

_SLOTS = 1 << 14


class Memo(Record):
    """Values by position, since two lines that turn the same card soon meet. For one thread."""

    keys: Annotated[Int64s, _SLOTS]
    values: Annotated[Floats, _SLOTS]


@kernel
def recall_or_evaluate(
    memo: Memo, weights: Parameters, work: Activations, features: Features
) -> float:
    key = _key_of(features)
    slot = key & _SLOTS - 1
    if memo.keys[slot] != key:
        memo.keys[slot], memo.values[slot] = key, evaluate(weights, work, features)
    return float(memo.values[slot])


@kernel
def _key_of(features: Features) -> int:
    """A Zobrist hash. Each set and each talon card has its number in the bits above the cards."""
    key = scramble(scramble(features.facts))
    for index in range(CARD_SETS):
        key ^= scramble(index << CARDS | features.card_sets[index])
    for index in range(features.ordered):
        key ^= scramble((CARD_SETS + index) << CARDS | widen(features.order[index]))
    return key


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
    weights, work, memo = small[0][0], small[1][0], small[2][0]
    for search in searches:
        while next_nodes(search, budget):
            for index in range(search.unrated_count):
                describe(search, index, features[0])
                rate(search, index, recall_or_evaluate(memo, weights, work, features[0]))


SECOND_SHARE = 1 / 2  # of a second opinion in a leaf's worth


class Effort(NamedTuple):
    """How much work one decision gets."""

    search: Budget
    candidates: int = 1  # the most leaves to look past; with one there is nothing to compare
    opinions: int = 1  # the most leaves to ask a second network about, if there is one
    shortlist_spread: float = 1.0  # either kind first ranks at most this far below the best
    spread: float = 0.0  # a candidate ranks at most this far below the best leaf
    search_after_turn: Budget = Budget(1, 0.0)
    settled: float = 0.999  # a best leaf that is worth more is compared with no other
    first_share: float = 0.0  # of a candidate's first estimate, beside the mean over the next card
    turn_odds: float = 1.0  # a leaf that turns a column's card ranks with its odds times this


class Chooser:
    """For one thread. `second` is another network, whose errors differ from those of the first."""

    def __init__(self, explorer: Explorer, effort: Effort, second: Network | None) -> None:
        self._explorer, self._effort, self._second = explorer, effort, second
        self._outcomes, self._cards = Search.array(CARDS), np.empty(CARDS, np.int8)
        self._first_ranks = np.empty(CAPACITY, np.float32)
        self._features = Features.array(max(CARDS, effort.opinions, effort.candidates))

    def choose(self, search: Records) -> tuple[Node, float]:
        """The best leaf of `search[0]`, and its worth. With no leaf, the root and nothing."""
        effort, values = self._effort, search["tree"]["values"][0]
        leaves = self._shortlist(search)
        if not leaves:
            return ROOT, 0.0
        first = sigmoid(float(values[leaves[0]]))
        if len(leaves) == 1 or first > effort.settled:
            return leaves[0], first
        self._consult(search, np.array([(0, leaf) for leaf in leaves]))
        worths = {leaf: sigmoid(float(values[leaf])) for leaf in leaves}
        rank = {leaf: _rank(search, leaf, worths[leaf], effort.turn_odds) for leaf in leaves}
        best = sorted(leaves, key=lambda leaf: -rank[leaf])[: effort.candidates]
        close = [leaf for leaf in best if rank[leaf] >= rank[best[0]] - effort.spread]
        if len(close) > 1:
            for leaf in close:
                mean = self._expectimax(search, leaf)
                worths[leaf] = mean + effort.first_share * (worths[leaf] - mean)
        chosen = max(close, key=lambda leaf: _rank(search, leaf, worths[leaf], effort.turn_odds))
        return chosen, worths[chosen]

    def _expectimax(self, search: Records, leaf: Node) -> float:
        """A leaf's worth by a search for each card that may turn there."""
        outcomes = self._outcomes[: _begin_outcomes(search, leaf, self._cards, self._outcomes)]
        self._explorer.explore(outcomes, self._effort.search_after_turn)
        (going_on,) = outcomes["tree"]["leaf_count"].nonzero()
        self._consult(
            outcomes, np.column_stack([going_on, outcomes["tree"]["leaves"][going_on, 0]])
        )
        return _mean_worth(outcomes, search, leaf)

    def _shortlist(self, search: Records) -> list[Node]:
        """The leaves that rank highest, best first."""
        count = _rank_leaves(search, self._effort.turn_odds, self._first_ranks)
        effort, ranks = self._effort, self._first_ranks[:count]
        most = max(effort.candidates, effort.opinions if self._second else 1)
        places = np.argsort(-ranks, kind="stable")[:most]
        places = places[ranks[places] >= ranks[places[:1]] - effort.shortlist_spread]
        return list(search["tree"]["leaves"][0, places].tolist())

    def _consult(self, searches: Records, leaves: Int64s) -> None:
        """Mix any second opinion into some leaves, each given as a search and a node."""
        if self._second and len(leaves):
            _describe(searches, leaves, self._features)
            _mix_in(searches, leaves, self._second(self._features[: len(leaves)])[0])


@kernel
def _rank(searches: Records, leaf: Node, worth: float, turn_odds: float) -> float:
    """The worth, raised where the leaf turns a column's card."""
    odds = turn_odds if position_at(searches[0].tree, leaf).turning > 0 else 1.0
    return worth * odds / (1 + worth * (odds - 1))


@kernel
def _rank_leaves(searches: Records, turn_odds: float, out: Floats) -> int:
    """Write each leaf's rank by its first estimate, and return how many there are."""
    tree: Tree = searches[0].tree
    for place, leaf in enumerate(tree.leaves[: tree.leaf_count]):
        out[place] = _rank(searches, leaf, sigmoid(float(tree.values[leaf])), turn_odds)
    return tree.leaf_count


@kernel
def _describe(searches: Records, leaves: Int64s, out: Records) -> None:
    for row in range(len(leaves)):
        search: Search = searches[leaves[row, 0]]
        write_features(position_at(search.tree, leaves[row, 1]), search.layout, out[row])


@kernel
def _mix_in(searches: Records, leaves: Int64s, values: Floats) -> None:
    """A win or a stop is certain, and stays as it is."""
    for row in range(len(leaves)):
        search, leaf = searches[leaves[row, 0]], leaves[row, 1]
        if has_outcomes(search, leaf):
            opinion = worth_logit(position_at(search.tree, leaf), values[row], objective_of(search))
            first = sigmoid(search.tree.values[leaf])
            search.tree.values[leaf] = logit_of(first + SECOND_SHARE * (sigmoid(opinion) - first))


@kernel
def has_outcomes(search: Search, leaf: Node) -> bool:
    """Whether a card turns at this leaf. A win or a stop ends the game."""
    position = position_at(search.tree, leaf)
    return position.turning != 0 and not is_won(position, search.layout)


@kernel
def _begin_outcomes(parent: Records, leaf: Node, cards: Int8s, out: Records) -> int:
    """Begin a search for each outcome, and return their number.

    Where a draw shows three cards, each unseen card comes up once in each of the three places.
    """
    if not has_outcomes(parent[0], leaf):
        return 0
    search: Search = parent[0]
    position = position_at(search.tree, leaf)
    count = shuffle_cards(
        unseen_cards(position), position_key(position_at(search.tree, ROOT)), cards
    )
    for outcome in range(count):
        layout, turned = out[outcome].layout, position
        copy_layout(search.layout, layout)
        for place in range(max(-position.turning, 1)):
            turned = turn(turned, layout, widen(cards[(outcome + place) % count]))
        begin(out[outcome], turned, objective_of(search))
    return count


@kernel
def shuffle_cards(cards: int, random: int, out: Int8s) -> int:
    """Write a set's cards in an order drawn from the state `random`, and count them."""
    count = 0
    while cards:
        random, place = next_below(random, count + 1)
        out[count] = out[place]
        out[place] = lowest_bit(cards)
        count, cards = count + 1, without_lowest_bit(cards)
    return count


@kernel
def _mean_worth(searches: Records, parent: Records, leaf: Node) -> float:
    if len(searches) == 0:
        return sigmoid(parent[0].tree.values[leaf])
    total = 0.0
    for search in searches:
        total += sigmoid(best_value(search))
    return total / len(searches)
