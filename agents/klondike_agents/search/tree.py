"""The positions of one search: each stored once, with the move that led to it."""

from typing import Annotated, TypeAlias

from klondike_agents.search.position import (
    POSITION_FIELDS,
    Position,
    load_position,
    position_key,
    store_position,
)
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int32s, Int64s, Record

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
    """The new node, or `NO_NODE` if the position was met before or the tree is full."""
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
    """Among equals the first found stays ahead."""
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
