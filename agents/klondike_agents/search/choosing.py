"""Choosing among the leaves of finished searches, for many games at once.

A leaf is the end of a line of moves. It is a position in which a card is about to be revealed,
which is called a *turn*; a win; or, for dollars, a *stop*, where the player concedes and keeps the
cards that are up. `Effort` in effort.py explains each limit that is used here.

1. The leaves that are nearly the best go on a *shortlist*.
2. If there is a second network, it scores them too, and the two estimates are averaged.
3. The few that are still close are compared by expectimax: a short search for each card that may
   turn there, and the mean of those. The leaf's own estimate may keep a share.
"""

from typing import Annotated

import numpy as np

from klondike_env.compiler.bits import widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int8s, Int32s, Int64s, Record, Records
from klondike_env.engine.cards import CARDS
from ..network.features import Features, write_features
from ..network.weights import Network
from .best_first import ROOT, Node, Search, objective_of, position_at
from .chance import begin_outcomes, count_outcomes, mean_return
from .effort import Effort
from .exploring import Explorer
from .returns import logit_of, return_logit, sigmoid

_LONGEST = 512  # more than the highest effort shortlists


class Shortlist(Record):
    """The leaves of one search that may still be chosen, best first."""

    count: int
    leaves: Annotated[Int32s, _LONGEST]
    scores: Annotated[Floats, _LONGEST]  # from `_score`


class Chooser:
    """Chooses for up to `capacity` searches at once. Only one thread may use it.

    Args:
        explorer: Runs the searches after a turn. It needs room for `outcomes` of them.
        effort: The limits of each step.
        second: The second network of an ensemble, if there is one.
        capacity: The most searches in one call of `choose`.
        outcomes: How many searches after a turn run side by side: at least one for each card.
    """

    def __init__(
        self,
        explorer: Explorer,
        effort: Effort,
        second: Network | None,
        capacity: int = 1,
        outcomes: int = CARDS,
    ) -> None:
        self._explorer, self._effort, self._second = explorer, effort, second
        self._longest = max(effort.candidates, effort.rescored if second else 1)
        self._shortlists, self._cards = Shortlist.array(capacity), np.empty(CARDS, np.int8)
        self._outcomes = Search.array(outcomes if effort.candidates > 1 else 0)

    def choose(self, searches: Records) -> list[tuple[Node, float]]:
        """Return each search's best leaf and its expected return, or the root and 0 if no leaf."""
        effort, shortlists = self._effort, self._shortlists[: len(searches)]
        _write_shortlists(searches, effort, self._longest, shortlists)
        if self._second:
            self._rescore(searches, _contested(shortlists))
        _narrow(searches, effort.turn_odds, effort.candidates, effort.spread, shortlists)
        if effort.candidates > 1:
            self.expectimax(searches, _contested(shortlists))
            _narrow(searches, effort.turn_odds, 1, 0.0, shortlists)
        leaves, returns = np.empty(len(searches), np.int64), np.empty(len(searches), np.float32)
        _write_choices(searches, shortlists, leaves, returns)
        return list(zip(leaves.tolist(), returns.tolist(), strict=True))

    def expectimax(self, searches: Records, leaves: Int64s) -> None:
        """Estimate `leaves` again, as the mean over the next card. Each is a search and a node."""
        while len(leaves):
            taken, count = _begin_outcomes(searches, leaves, self._cards, self._outcomes)
            outcomes = self._outcomes[:count]
            self._explorer.explore(outcomes, self._effort.search_after_turn)
            if self._second:
                trees = outcomes["tree"]
                (rows,) = trees["leaf_count"].nonzero()
                self._rescore(outcomes, np.column_stack([rows, trees["leaves"][rows, 0]]))
            _back_up(searches, leaves[:taken], outcomes, self._effort.first_share)
            leaves = leaves[taken:]

    def _rescore(self, searches: Records, leaves: Int64s) -> None:
        """Average the second network's estimates into `leaves`."""
        if self._second and len(leaves):
            _describe(searches, leaves, features := Features.array(len(leaves)))
            _mix_in(searches, leaves, self._second(features)[0], self._effort.second_share)


def _contested(shortlists: Records) -> Int64s:
    """Return the leaves of the shortlists that have several, each as its search and its node."""
    counts = shortlists["count"]
    is_listed = np.arange(counts.max()) < np.where(counts > 1, counts, 0)[:, None]
    rows, places = is_listed.nonzero()
    return np.column_stack([rows, shortlists["leaves"][rows, places]])


@kernel
def _score(search: Search, leaf: Node, turn_odds: float) -> float:
    """Return a leaf's expected return, with a bonus if the leaf turns a column's card."""
    expected = sigmoid(float(search.tree.values[leaf]))
    turns_column = position_at(search.tree, leaf).turning > 0  # it is negative for a draw
    odds = turn_odds if turns_column else 1.0
    return expected * odds / (1 + expected * (odds - 1))


@kernel
def _insert(shortlist: Shortlist, leaf: Node, score: float, longest: int) -> None:
    """Add a leaf, unless `longest` are ahead of it. Among equals the first stays ahead."""
    place = shortlist.count
    shortlist.count = min(place + 1, longest)
    while place and shortlist.scores[place - 1] < np.float32(score):
        shortlist.leaves[place] = shortlist.leaves[place - 1]
        shortlist.scores[place] = shortlist.scores[place - 1]
        place -= 1
    shortlist.leaves[place], shortlist.scores[place] = leaf, score


@kernel
def _drop_distant(shortlist: Shortlist, spread: float) -> None:
    while shortlist.count and shortlist.scores[shortlist.count - 1] < shortlist.scores[0] - spread:
        shortlist.count -= 1


@kernel
def _write_shortlists(searches: Records, effort: Effort, longest: int, out: Records) -> None:
    for row in range(len(searches)):
        search: Search = searches[row]
        shortlist: Shortlist = out[row]
        shortlist.count = 0
        for leaf in search.tree.leaves[: search.tree.leaf_count]:
            _insert(shortlist, widen(leaf), _score(search, widen(leaf), effort.turn_odds), longest)
        _drop_distant(shortlist, effort.shortlist_spread)
        if shortlist.count and sigmoid(search.tree.values[shortlist.leaves[0]]) > effort.settled:
            shortlist.count = 1


@kernel
def _narrow(
    searches: Records, turn_odds: float, longest: int, spread: float, shortlists: Records
) -> None:
    """Sort each shortlist by its leaves' latest estimates, and keep the best."""
    for row in range(len(searches)):
        shortlist: Shortlist = shortlists[row]
        count, shortlist.count = shortlist.count, 0
        for place in range(count):  # an insertion writes no place beyond the one that was read
            leaf = widen(shortlist.leaves[place])
            _insert(shortlist, leaf, _score(searches[row], leaf, turn_odds), longest)
        _drop_distant(shortlist, spread)


@kernel
def _write_choices(searches: Records, shortlists: Records, leaves: Int64s, returns: Floats) -> None:
    for row in range(len(searches)):
        leaves[row], returns[row] = ROOT, 0.0
        if shortlists[row].count:
            leaves[row] = shortlists[row].leaves[0]
            returns[row] = sigmoid(float(searches[row].tree.values[leaves[row]]))


@kernel
def _describe(searches: Records, leaves: Int64s, out: Records) -> None:
    for row in range(len(leaves)):
        search: Search = searches[leaves[row, 0]]
        write_features(position_at(search.tree, leaves[row, 1]), search.layout, out[row])


@kernel
def _mix_in(searches: Records, leaves: Int64s, values: Floats, share: float) -> None:
    """Average in the second network's `values`. A win or a stop is certain, and is left alone."""
    for row in range(len(leaves)):
        search, leaf = searches[leaves[row, 0]], leaves[row, 1]
        if count_outcomes(search, leaf):
            logit = return_logit(position_at(search.tree, leaf), values[row], objective_of(search))
            _move_towards(search, leaf, sigmoid(logit), share)


@kernel
def _begin_outcomes(
    searches: Records, leaves: Int64s, cards: Int8s, out: Records
) -> tuple[int, int]:
    """Begin the outcomes of as many leaves as fit. Return the numbers of leaves and outcomes."""
    begun = 0
    for row in range(len(leaves)):
        search, leaf = searches[leaves[row, 0]], leaves[row, 1]
        end = begun + count_outcomes(search, leaf)
        if end > len(out):
            return row, begun
        begin_outcomes(search, leaf, cards, out[begun:end])
        begun = end
    return len(leaves), begun


@kernel
def _back_up(searches: Records, leaves: Int64s, outcomes: Records, first_share: float) -> None:
    """Move each leaf's estimate towards the mean of its outcomes."""
    start = 0
    for row in range(len(leaves)):
        search, leaf = searches[leaves[row, 0]], leaves[row, 1]
        end = start + count_outcomes(search, leaf)
        if end > start:
            _move_towards(search, leaf, mean_return(outcomes[start:end]), 1 - first_share)
        start = end


@kernel
def _move_towards(search: Search, leaf: Node, expected: float, share: float) -> None:
    """Make a leaf's estimate a weighted mean, in which `expected` has the weight `share`."""
    before = sigmoid(search.tree.values[leaf])
    search.tree.values[leaf] = logit_of(before + share * (expected - before))
