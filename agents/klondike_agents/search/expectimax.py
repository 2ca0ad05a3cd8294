"""Looking past a chance node: what a leaf is worth once its card has turned.

The unseen cards always lie in a uniform shuffle. So a leaf is worth the plain mean, over those
cards, of the position in which that card has turned.
"""

import numpy as np

from klondike_agents.search.best_first import Budget, Search, begin, best_value, stake_of
from klondike_agents.search.exploring import Explorer
from klondike_agents.search.moves import turn
from klondike_agents.search.position import copy_layout, is_won, position_key, unseen_cards
from klondike_agents.search.tree import ROOT, Node, position_at
from klondike_agents.search.worth import sigmoid
from klondike_env.compiler.bits import lowest_bit, widen, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int8s, Records
from klondike_env.engine.cards import CARDS
from klondike_env.engine.shuffle import next_below


class Expectimax:
    """Room to search, for one thread."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self._searches, self._cards = Search.array(CARDS), np.empty(CARDS, np.int8)

    def worth(self, parent: Records, leaf: Node, budget: Budget) -> float:
        """For a leaf of the search `parent[0]`, by a search for each card that may turn."""
        searches = self._searches[: _begin_outcomes(parent, leaf, self._cards, self._searches)]
        self._explorer.explore(searches, budget)
        return _mean_worth(searches, parent, leaf)


@kernel
def has_outcomes(parent: Records, leaf: Node) -> bool:
    """Whether a card turns at this leaf of `parent[0]`. A win or a stop ends the game."""
    position = position_at(parent[0].tree, leaf)
    return position.turning != 0 and not is_won(position, parent[0].layout)


@kernel
def _begin_outcomes(parent: Records, leaf: Node, cards: Int8s, out: Records) -> int:
    """Begin a search for each outcome, and return their number.

    Where a draw shows three cards, each unseen card comes up once in each of the three places.
    """
    if not has_outcomes(parent, leaf):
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
        begin(out[outcome], turned, stake_of(search))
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
