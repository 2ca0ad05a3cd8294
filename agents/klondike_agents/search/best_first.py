"""The search of `value`: best first through the known cards, up to the next card to be turned.

Its leaves are the positions just before a card turns, wins and, for dollars, the best place to
stop. Their values are the logits of their worth.

It calls no network itself. `next_nodes` runs until some nodes need an estimate, and `rate` takes
each, so that many searches can share a batch.
"""

from typing import Annotated, NamedTuple

from klondike_agents.network.features import Features, write_features
from klondike_agents.search.moves import count_moves, play, take_move
from klondike_agents.search.position import Layout, Position, is_won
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
from klondike_agents.search.worth import (
    LOSS_LOGIT,
    WIN_LOGIT,
    Stake,
    logit_of,
    sigmoid,
    worth_logit,
    worth_of_stopping,
)
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int32s, Record
from klondike_env.engine.actions import Action

MOST_MOVES = 24  # four up, two onto each column, four kings and a draw is more than there can be


class Budget(NamedTuple):
    expansions: int  # once a leaf is known
    margin: float  # positions this far below the best leaf are not expanded
    nodes: int = CAPACITY  # while no leaf is known
    negligible: float = 0.0  # nor are those that are worth only this much more than stopping


class Search(Record):
    layout: Layout
    for_dollars: bool
    banked: int
    expansions: int
    best_stop: Node
    is_over: bool
    unrated_count: int
    unrated: Annotated[Int32s, MOST_MOVES]
    tree: Tree


@kernel
def begin(search: Search, root: Position, stake: Stake) -> None:
    """`search.layout` must go with `root`."""
    search.for_dollars, search.banked = stake
    search.expansions = search.unrated_count = 0
    search.best_stop, search.is_over = ROOT, False
    clear(search.tree)
    add_node(search.tree, root, NO_NODE, 0)
    if _is_leaf(search, ROOT):
        _await_rating(search, ROOT)
    else:
        enqueue(search.tree, ROOT)


@kernel
def next_nodes(search: Search, budget: Budget) -> int:
    """Search on. Returns how many nodes need an estimate, which is 0 once the search is over."""
    while search.unrated_count == 0 and not search.is_over:
        if search.tree.waiting and _is_worth_going_on(search, budget):
            _expand(search, dequeue(search.tree))
            search.expansions += 1
        else:
            _finish(search)
    return search.unrated_count


@kernel
def describe(search: Search, index: int, out: Features) -> None:
    """Write the features of a node that needs an estimate."""
    write_features(position_at(search.tree, search.unrated[index]), search.layout, out)


@kernel
def rate(search: Search, index: int, value: float) -> None:
    """Take the network's estimate for such a node. The last of them must come last."""
    tree, node = search.tree, int(search.unrated[index])
    tree.values[node] = worth_logit(position_at(tree, node), value, stake_of(search))
    if _is_leaf(search, node):
        add_leaf(tree, node)
    else:
        enqueue(tree, node)
    if index == search.unrated_count - 1:
        search.unrated_count = 0


@kernel
def best_value(search: Search) -> float:
    tree = search.tree
    return float(tree.values[tree.leaves[0]]) if tree.leaf_count else LOSS_LOGIT


@kernel
def stake_of(search: Search) -> Stake:
    return Stake(search.for_dollars, search.banked)


@kernel
def _is_worth_going_on(search: Search, budget: Budget) -> bool:
    tree = search.tree
    promise = tree.values[tree.queue[0]]
    if search.expansions and sigmoid(promise) < _worth_of_best_stop(search) + budget.negligible:
        return False
    if tree.leaf_count == 0:
        return tree.node_count < budget.nodes
    shortfall = tree.values[tree.leaves[0]] - promise
    return search.expansions < budget.expansions and bool(shortfall < budget.margin)


@kernel
def _expand(search: Search, node: Node) -> None:
    moves = promising_moves(position_at(search.tree, node), search.layout)
    while moves.up and count_moves(moves) == 1:  # no choice, so nothing to estimate
        node = _add_child(search, node, take_move(moves)[0])
        if node == NO_NODE or _is_leaf(search, node):
            _await_rating(search, node)
            return
        moves = promising_moves(position_at(search.tree, node), search.layout)
    for _ in range(count_moves(moves)):
        move, moves = take_move(moves)
        _await_rating(search, _add_child(search, node, move))


@kernel
def _add_child(search: Search, node: Node, move: Action) -> Node:
    after = play(position_at(search.tree, node), search.layout, move)
    child = add_node(search.tree, after, node, move)
    is_better_stop = worth_of_stopping(after, stake_of(search)) > _worth_of_best_stop(search)
    if child != NO_NODE and is_better_stop:
        search.best_stop = child
    return child


@kernel
def _is_leaf(search: Search, node: Node) -> bool:
    position = position_at(search.tree, node)
    return position.turning != 0 or is_won(position, search.layout)


@kernel
def _await_rating(search: Search, node: Node) -> None:
    if node == NO_NODE:
        return
    if is_won(position_at(search.tree, node), search.layout):
        search.tree.values[node] = WIN_LOGIT
        add_leaf(search.tree, node)
    else:
        search.unrated[search.unrated_count] = node
        search.unrated_count += 1


@kernel
def _worth_of_best_stop(search: Search) -> float:
    return worth_of_stopping(position_at(search.tree, search.best_stop), stake_of(search))


@kernel
def _finish(search: Search) -> None:
    search.is_over = True
    worth = _worth_of_best_stop(search)
    if worth > 0 and not _is_leaf(search, search.best_stop):
        search.tree.values[search.best_stop] = logit_of(worth)
        add_leaf(search.tree, search.best_stop)
