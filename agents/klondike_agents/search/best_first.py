"""The search of `value`: best first through the known cards, up to the next card to be turned.

Its leaves are the positions just before a card turns, and wins. Values are logits.
"""

import math
from typing import NamedTuple

from klondike_agents.network.features import Features, write_features
from klondike_agents.network.small import Network, evaluate
from klondike_agents.search.position import Layout, Position, is_won, play
from klondike_agents.search.pruning import promising_moves
from klondike_agents.search.tree import (
    CAPACITY,
    NO_NODE,
    ROOT,
    Node,
    Tree,
    add_leaf,
    add_node,
    clear,
    dequeue,
    enqueue,
    position_at,
)
from klondike_env.compiler.bits import count_bits, lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Record
from klondike_env.engine.actions import FIRST_HOST, UP, action_of
from klondike_env.engine.cards import Card

WIN_LOGIT = 100.0
LOSS_LOGIT = -WIN_LOGIT


class Budget(NamedTuple):
    expansions: int  # once a leaf is known
    margin: float  # positions this far below the best leaf are not expanded
    nodes: int = CAPACITY  # while no leaf is known


class Search(Record):
    layout: Layout
    features: Features
    tree: Tree


@kernel
def chance(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@kernel
def estimate(search: Search, network: Network, position: Position) -> float:
    if is_won(position, search.layout):
        return WIN_LOGIT
    write_features(position, search.layout, search.features)
    return evaluate(network, search.features)


@kernel
def explore(search: Search, network: Network, root: Position, budget: Budget) -> float:
    """Fill `search.tree`, and return the value of its best leaf."""
    tree = search.tree
    clear(tree)
    add_node(tree, root, NO_NODE, 0)
    if _is_leaf(search, ROOT):
        _rate(search, network, ROOT)
    else:
        enqueue(tree, ROOT)
    expansions = 0
    while tree.waiting and _is_worth_going_on(tree, budget, expansions):
        _expand(search, network, dequeue(tree))
        expansions += 1
    return float(tree.values[tree.leaves[0]]) if tree.leaf_count else LOSS_LOGIT


@kernel
def _is_worth_going_on(tree: Tree, budget: Budget, expansions: int) -> bool:
    if tree.leaf_count == 0:
        return tree.node_count < budget.nodes
    shortfall = tree.values[tree.leaves[0]] - tree.values[tree.queue[0]]
    return expansions < budget.expansions and bool(shortfall < budget.margin)


@kernel
def _expand(search: Search, network: Network, node: Node) -> None:
    tree = search.tree
    up, to_column = promising_moves(position_at(tree, node), search.layout)
    while count_bits(up) == 1 and to_column == 0:  # no choice, so nothing to estimate
        node = _add_child(search, node, lowest_bit(up), True)
        if node == NO_NODE or _is_leaf(search, node):
            _rate(search, network, node)
            return
        up, to_column = promising_moves(position_at(tree, node), search.layout)
    for goes_up, cards in ((True, up), (False, to_column)):
        while cards:
            _rate(search, network, _add_child(search, node, lowest_bit(cards), goes_up))
            cards = without_lowest_bit(cards)


@kernel
def _add_child(search: Search, node: Node, card: Card, up: bool) -> Node:
    after = play(position_at(search.tree, node), search.layout, card, up)
    return add_node(search.tree, after, node, action_of(card, UP if up else FIRST_HOST))


@kernel
def _is_leaf(search: Search, node: Node) -> bool:
    position = position_at(search.tree, node)
    return position.turning > 0 or is_won(position, search.layout)


@kernel
def _rate(search: Search, network: Network, node: Node) -> None:
    """Estimate a new node, and put it among the leaves or in the queue."""
    if node == NO_NODE:
        return
    search.tree.values[node] = estimate(search, network, position_at(search.tree, node))
    if _is_leaf(search, node):
        add_leaf(search.tree, node)
    else:
        enqueue(search.tree, node)
