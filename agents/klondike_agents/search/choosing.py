"""Which leaf of a finished search to play for: a closer look at those that are nearly the best."""

from typing import NamedTuple

from klondike_agents.network.features import Features, write_features
from klondike_agents.network.inference import Network
from klondike_agents.search.best_first import Budget, Search, stake_of
from klondike_agents.search.expectimax import Expectimax, has_outcomes
from klondike_agents.search.exploring import Explorer
from klondike_agents.search.tree import Node, position_at
from klondike_agents.search.worth import sigmoid, worth_logit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records

# The share of a second opinion in a leaf's worth, beside the first estimate and beside the mean
# over the next card, which knows more.
SHARE_AT_FIRST, SHARE_AT_LAST = 1 / 2, 1 / 3


class Effort(NamedTuple):
    """How much work one decision gets."""

    search: Budget
    candidates: int = 1  # the most leaves to look past; with one there is nothing to compare
    spread: float = 0.0  # a candidate's worth is at most this far below the best leaf's
    search_after_turn: Budget = Budget(1, 0.0)


class Chooser:
    """For one thread. `second` is another network, whose errors differ from those of the first."""

    def __init__(self, explorer: Explorer, effort: Effort, second: Network | None) -> None:
        self._effort, self._second = effort, second
        self._expectimax = Expectimax(explorer)

    def choose(self, search: Records, leaves: list[Node]) -> tuple[Node, float]:
        """The best of the `leaves` of `search[0]`, which come best first, and its worth."""
        effort, values = self._effort, search["tree"]["values"][0]
        worths = {leaf: sigmoid(float(values[leaf])) for leaf in leaves}
        if len(leaves) == 1 or worths[leaves[0]] > 1 - effort.search.negligible:
            return leaves[0], worths[leaves[0]]
        opinions = self._second_opinions(search, leaves)
        worths = _blend(worths, opinions, SHARE_AT_FIRST)
        best = sorted(leaves, key=lambda leaf: -worths[leaf])[: effort.candidates]
        close = [leaf for leaf in best if worths[leaf] >= worths[best[0]] - effort.spread]
        if len(close) == 1:
            return best[0], worths[best[0]]
        budget = effort.search_after_turn
        means = {leaf: self._expectimax.worth(search, leaf, budget) for leaf in close}
        return max(_blend(means, opinions, SHARE_AT_LAST).items(), key=lambda item: item[1])

    @property
    def most_leaves(self) -> int:
        """How many `choose` has a use for."""
        return self._effort.candidates * (2 if self._second else 1)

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
def _describe(searches: Records, leaf: Node, out: Records, row: int) -> None:
    search: Search = searches[0]
    write_features(position_at(search.tree, leaf), search.layout, out[row])


@kernel
def _worth(searches: Records, leaf: Node, value: float) -> float:
    search: Search = searches[0]
    return sigmoid(worth_logit(position_at(search.tree, leaf), value, stake_of(search)))
