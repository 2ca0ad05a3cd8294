"""Which leaf of a finished search to play for: a closer look at those that are nearly the best."""

from typing import NamedTuple

import numpy as np

from klondike_agents.network.features import Features, write_features
from klondike_agents.network.inference import Network
from klondike_agents.search.best_first import Budget, Search, stake_of
from klondike_agents.search.expectimax import Expectimax, has_outcomes
from klondike_agents.search.exploring import Explorer
from klondike_agents.search.tree import CAPACITY, ROOT, Node, Tree, position_at
from klondike_agents.search.worth import sigmoid, worth_logit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Records

# The share of a second opinion in a leaf's worth, beside the first estimate and beside the mean
# over the next card, which knows more.
SHARE_AT_FIRST, SHARE_AT_LAST = 1 / 2, 1 / 3


class Effort(NamedTuple):
    """How much work one decision gets."""

    search: Budget
    candidates: int = 1  # the most leaves to look past; with one there is nothing to compare
    spread: float = 0.0  # a candidate ranks at most this far below the best leaf
    search_after_turn: Budget = Budget(1, 0.0)
    first_share: float = 0.0  # of a candidate's first estimate, beside the mean over the next card
    turn_odds: float = 1.0  # a leaf that turns a column's card ranks with its odds times this


class Chooser:
    """For one thread. `second` is another network, whose errors differ from those of the first."""

    def __init__(self, explorer: Explorer, effort: Effort, second: Network | None) -> None:
        self._effort, self._second = effort, second
        self._expectimax = Expectimax(explorer)
        self._first_ranks = np.empty(CAPACITY, np.float32)

    def choose(self, search: Records) -> tuple[Node, float]:
        """The best leaf of `search[0]`, and its worth. With no leaf, the root and nothing."""
        effort, values = self._effort, search["tree"]["values"][0]
        leaves = self._shortlist(search)
        if not leaves:
            return ROOT, 0.0
        first = {leaf: sigmoid(float(values[leaf])) for leaf in leaves}
        if len(leaves) == 1 or first[leaves[0]] > 1 - effort.search.negligible:
            return leaves[0], first[leaves[0]]
        opinions = self._second_opinions(search, leaves)
        worths = _blend(first, opinions, SHARE_AT_FIRST)
        ranks = self._ranks(search, worths)
        best = sorted(leaves, key=lambda leaf: -ranks[leaf])[: effort.candidates]
        close = [leaf for leaf in best if ranks[leaf] >= ranks[best[0]] - effort.spread]
        if len(close) > 1:
            budget = effort.search_after_turn
            means = {leaf: self._expectimax.worth(search, leaf, budget) for leaf in close}
            worths = _blend(_blend(means, first, effort.first_share), opinions, SHARE_AT_LAST)
            ranks = self._ranks(search, worths)
        chosen = max(close, key=lambda leaf: ranks[leaf])
        return chosen, worths[chosen]

    def _shortlist(self, search: Records) -> list[Node]:
        """The leaves that rank highest, best first."""
        count = _rank_leaves(search, self._effort.turn_odds, self._first_ranks)
        most = self._effort.candidates * (2 if self._second else 1)
        places = np.argsort(-self._first_ranks[:count], kind="stable")[:most]
        return list(search["tree"]["leaves"][0, places].tolist())

    def _ranks(self, search: Records, worths: dict[Node, float]) -> dict[Node, float]:
        odds = self._effort.turn_odds
        return {leaf: _rank(search, leaf, worth, odds) for leaf, worth in worths.items()}

    def _second_opinions(self, search: Records, leaves: list[Node]) -> dict[Node, float]:
        """The worths of those that are not certain, as a win or a stop is."""
        if self._second is None:
            return {}
        features = Features.array(len(leaves))
        open_leaves = [leaf for leaf in leaves if has_outcomes(search, leaf)]
        for row, leaf in enumerate(open_leaves):
            _describe(search, leaf, features, row)
        values = self._second(features[: len(open_leaves)])[0].tolist() if open_leaves else []
        return {
            leaf: _worth(search, leaf, value)
            for leaf, value in zip(open_leaves, values, strict=True)
        }


def _blend(
    worths: dict[Node, float], opinions: dict[Node, float], share: float
) -> dict[Node, float]:
    return {
        leaf: worth + share * (opinions.get(leaf, worth) - worth) for leaf, worth in worths.items()
    }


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
def _describe(searches: Records, leaf: Node, out: Records, row: int) -> None:
    search: Search = searches[0]
    write_features(position_at(search.tree, leaf), search.layout, out[row])


@kernel
def _worth(searches: Records, leaf: Node, value: float) -> float:
    search: Search = searches[0]
    return sigmoid(worth_logit(position_at(search.tree, leaf), value, stake_of(search)))
