"""The search of `value`: best first through the known cards, up to the next card to be turned.

A leaf is a position just before a card turns, or a win. When playing for dollars, the best place to
stop is a leaf too. A node's value is the logit of its expected return. The positions are those of
compact.py, where `covering` are the cards that lie directly on a face-down card, and `floor` those
at the bottom of a column.

The search never calls a network itself, so that many searches can share one batch. Its caller
repeats three steps: `next_nodes` searches until some nodes need an estimate, `describe` writes
their features, and `rate` takes each estimate.
"""

from typing import Annotated, NamedTuple, TypeAlias

from klondike_env.compiler.bits import only_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int32s, Int64s, Record
from klondike_env.engine.actions import Action, Moves
from klondike_env.engine.cards import KINGS, SUITS, CardSet, hosts, next_up, safe_cards, twins
from ..compact import (
    EITHER_TWIN,
    POSITION_FIELDS,
    Layout,
    Position,
    count_gaps,
    count_moves,
    is_talon_free,
    is_won,
    list_moves,
    load_position,
    play,
    position_key,
    store_position,
    take_move,
    uncoverable_cards,
)
from ..network.features import Features, write_features
from .returns import WIN_LOGIT, Objective, logit_of, return_logit, return_of_stopping, sigmoid

Node: TypeAlias = int

CAPACITY = 4096
ROOT = 0
NO_NODE = -1
_SLOTS = 2 * CAPACITY


class Tree(Record):
    node_count: int
    positions: Annotated[Int64s, CAPACITY, POSITION_FIELDS]
    parents: Annotated[Int32s, CAPACITY]
    moves: Annotated[Int32s, CAPACITY]
    values: Annotated[Floats, CAPACITY]

    slots: Annotated[Int32s, _SLOTS]  # the transposition table: a node plus one, or 0
    slot_of: Annotated[Int32s, CAPACITY]

    waiting: int
    queue: Annotated[Int32s, CAPACITY]  # a heap of the nodes to expand, best first

    leaf_count: int
    leaves: Annotated[Int32s, CAPACITY]  # best first


@kernel
def clear(tree: Tree) -> None:
    for node in range(tree.node_count):
        tree.slots[tree.slot_of[node]] = 0
    tree.node_count = tree.waiting = tree.leaf_count = 0


@kernel
def position_at(tree: Tree, node: Node) -> Position:
    return load_position(tree.positions[node])


@kernel
def add_node(tree: Tree, position: Position, parent: Node, move: int) -> Node:
    """Add a node and return it, or `NO_NODE` if the position is known or the tree is full."""
    if tree.node_count == CAPACITY:
        return NO_NODE
    slot = position_key(position) & _SLOTS - 1
    while tree.slots[slot]:
        if position_at(tree, int(tree.slots[slot]) - 1) == position:
            return NO_NODE
        slot = (slot + 1) % _SLOTS
    node = tree.node_count
    tree.node_count += 1
    tree.slots[slot], tree.slot_of[node] = node + 1, slot
    tree.parents[node], tree.moves[node] = parent, move
    store_position(position, tree.positions[node])
    return node


@kernel
def add_leaf(tree: Tree, node: Node) -> None:
    """Insert `node` among the leaves, in order of value. Among equals the first stays ahead."""
    place = tree.leaf_count
    tree.leaf_count += 1
    while place and tree.values[tree.leaves[place - 1]] < tree.values[node]:
        tree.leaves[place] = tree.leaves[place - 1]
        place -= 1
    tree.leaves[place] = node


@kernel
def enqueue(tree: Tree, node: Node) -> None:
    place = tree.waiting
    tree.waiting += 1
    while place and tree.values[tree.queue[(place - 1) // 2]] < tree.values[node]:
        tree.queue[place] = tree.queue[(place - 1) // 2]
        place = (place - 1) // 2
    tree.queue[place] = node


@kernel
def dequeue(tree: Tree) -> Node:
    """Take out the waiting node of highest value."""
    queue, values = tree.queue, tree.values
    tree.waiting -= 1
    best, last, place = queue[0], queue[tree.waiting], 0
    while 2 * place + 1 < tree.waiting:
        child = 2 * place + 1
        if child + 1 < tree.waiting and values[queue[child + 1]] > values[queue[child]]:
            child += 1
        if values[queue[child]] <= values[last]:
            break
        queue[place], place = queue[child], child
    queue[place] = last
    return int(best)


@kernel
def write_line(tree: Tree, node: Node, out: Int32s) -> int:
    """Write the moves from the root to `node`, and return how many there are."""
    length, ancestor = 0, node
    while ancestor != ROOT:
        length, ancestor = length + 1, int(tree.parents[ancestor])
    for step in range(length - 1, -1, -1):
        out[step], node = tree.moves[node], int(tree.parents[node])
    return length


# An upper bound on the moves of a position: four cards up, two onto each column, four kings and a
# draw.
MOST_MOVES = 24


class Budget(NamedTuple):
    """The limits of one best-first search.

    Attributes:
        expansions: The most nodes to expand, once a leaf has been found.
        margin: A node whose logit is this far below the best leaf's is not expanded.
        nodes: The most nodes to make while no leaf has been found.
        negligible: A node is expanded only if its expected return beats stopping by this much.
    """

    expansions: int
    margin: float
    nodes: int = CAPACITY
    negligible: float = 0.0


class Search(Record):
    """One search in progress, with the nodes that are waiting for the network's estimate."""

    layout: Layout
    for_dollars: bool
    banked: int  # the cards that were up at the start, which the return leaves out
    expansions: int
    best_stop: Node
    is_over: bool
    unrated_count: int
    unrated: Annotated[Int32s, MOST_MOVES]
    tree: Tree


@kernel
def begin(search: Search, root: Position, objective: Objective) -> None:
    """Begin a search from `root`. `search.layout` must already hold the layout of `root`."""
    search.for_dollars, search.banked = objective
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
    """Continue the search, and return how many nodes need an estimate. At the end it is 0."""
    while search.unrated_count == 0 and not search.is_over:
        if search.tree.waiting and _should_continue(search, budget):
            _expand(search, dequeue(search.tree))
            search.expansions += 1
        else:
            _finish(search)
    return search.unrated_count


@kernel
def describe(search: Search, index: int, out: Features) -> None:
    """Write the features of the node with this index among those that need an estimate."""
    write_features(position_at(search.tree, search.unrated[index]), search.layout, out)


@kernel
def rate(search: Search, index: int, value: float) -> None:
    """Take the network's estimate for the node with this index. The last index must come last."""
    tree, node = search.tree, int(search.unrated[index])
    tree.values[node] = return_logit(position_at(tree, node), value, objective_of(search))
    if _is_leaf(search, node):
        add_leaf(tree, node)
    else:
        enqueue(tree, node)
    if index == search.unrated_count - 1:
        search.unrated_count = 0


@kernel
def best_value(search: Search) -> float:
    tree = search.tree
    return float(tree.values[tree.leaves[0]]) if tree.leaf_count else -WIN_LOGIT


@kernel
def objective_of(search: Search) -> Objective:
    return Objective(search.for_dollars, search.banked)


@kernel
def _should_continue(search: Search, budget: Budget) -> bool:
    tree = search.tree
    promise = tree.values[tree.queue[0]]
    if search.expansions and sigmoid(promise) < _return_of_best_stop(search) + budget.negligible:
        return False
    if tree.leaf_count == 0:
        return tree.node_count < budget.nodes
    shortfall = tree.values[tree.leaves[0]] - promise
    return search.expansions < budget.expansions and bool(shortfall < budget.margin)


@kernel
def _expand(search: Search, node: Node) -> None:
    moves = promising_moves(position_at(search.tree, node), search.layout)
    while moves.up and count_moves(moves) == 1:  # a forced move needs no estimate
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
    is_better_stop = return_of_stopping(after, objective_of(search)) > _return_of_best_stop(search)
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
def _return_of_best_stop(search: Search) -> float:
    return return_of_stopping(position_at(search.tree, search.best_stop), objective_of(search))


@kernel
def _finish(search: Search) -> None:
    search.is_over = True
    certain = _return_of_best_stop(search)
    if certain > 0 and not _is_leaf(search, search.best_stop):
        search.tree.values[search.best_stop] = logit_of(certain)
        add_leaf(search.tree, search.best_stop)


@kernel
def promising_moves(position: Position, layout: Layout) -> Moves:
    """Return the moves to try: a safe card up if there is one, or else those that can help."""
    moves = list_moves(position, layout)
    forced = _forced_cards(position, layout, moves.up)
    if forced:
        return Moves(only_lowest_bit(forced), 0, 0, False)
    wanted = _wanted_in_columns(position, layout)
    return Moves(moves.up, moves.to_first_host & wanted, moves.to_second_host & wanted, moves.draw)


@kernel
def _forced_cards(position: Position, layout: Layout, up: CardSet) -> CardSet:
    """Return the cards among `up` that can go up at once without losing a win (Blake and Gent).

    A talon card counts only if playing it does not change which of the others can be reached.
    """
    cards = up & safe_cards(position.foundations)
    return cards if is_talon_free(position, layout) else cards & ~position.talon


@kernel
def _wanted_in_columns(position: Position, layout: Layout) -> CardSet:
    """Return the cards whose move to a column helps, or makes a place for a move that does."""
    wanted = position.covering
    if not is_talon_free(position, layout):
        wanted |= position.talon  # each play changes what drawing reaches
    waiting_kings = KINGS & (position.covering | position.talon | position.foundations)
    if waiting_kings and count_gaps(position) == 0:
        wanted |= position.floor
    buried = next_up(position.foundations) & position.face_up & ~uncoverable_cards(position)
    spare = position.talon | position.foundations
    if position.on_second_host == EITHER_TWIN:
        wanted |= twins(buried) & spare
    while True:
        # A card comes back from its foundation only after the ones on top of it.
        on_top_of_wanted = ((wanted & position.foundations) << SUITS) & position.foundations
        more = (hosts(wanted) | on_top_of_wanted) & spare
        if more & ~wanted == 0:
            return wanted
        wanted |= more
