"""What a search holds: a few counters, a stack of nodes, and the transposition table.

The table has what is lost, or is being searched, in each position met. Keys are exact, and nothing
is ever evicted, so a hit is never wrong. Positions that differ only in the size of the waste share
an entry. Its *marks* are the places in the queue that have been tried for the next card to leave.
"""

from typing import Annotated

import numpy as np

from klondike_env.compiler.bits import wrapping_multiply
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int64s, Record
from klondike_env.engine.cards import SUITS, Card, CardSet, foundation_height
from klondike_env.engine.shuffle import scramble
from klondike_env.engine.state import DEALT_TO_STOCK
from ..compact import POSITION_FIELDS, Position, load_position
from .moves import Puzzle, unmoved_cards

ROOT = 0
NO_NODE = -1
MEMBER, HELPER, EXIT, CLOSED = range(4)


class Descent(Record):
    puzzle: Puzzle
    stack_size: int
    transposition_count: int
    nodes_left: int
    noise: int  # the most that chance adds to the promise of an exit
    random: int
    winner: int  # the solved node, once there is one


class Frame(Record):
    position: Annotated[Int64s, POSITION_FIELDS]
    offers: int  # the marks that searching this node earns

    kind: int
    parent: int
    card: Card  # the move from the parent
    up: bool
    promise: int  # of an exit

    tried_up: CardSet  # the moves that this node, or one before it, answers for
    tried_in_column: CardSet
    slot: int
    unproved: int  # the marks that it put in its slot, until they are proved lost

    group_start: int  # of an entry: its group lies on the stack from here on
    previous_entry: int


@kernel
def position_of(node: Frame) -> Position:
    return load_position(node.position)


@kernel
def claim(descent: Descent, node: Frame, transpositions: Int64s) -> bool:
    """Mark what `node` offers in the table, and say whether any of it is new."""
    position = position_of(node)
    node.slot = find_slot(transpositions, position)
    node.unproved = new_marks(transpositions, node.slot, node.offers)
    descent.transposition_count += is_free(transpositions, node.slot)
    add_marks(transpositions, node.slot, position, node.unproved)
    return node.unproved != 0


MET = 1 << DEALT_TO_STOCK  # a mark for any visit, even one that can reach no card of the queue

# The unmoved cards and the heights of the foundations decide where every other card is.
_UNMOVED, _HEIGHTS_AND_MARKS = range(2)
_MARK_BITS = 32
_SPREAD = 0x2545F4914F6CDD1D


def empty_transpositions(slots: int) -> Int64s:
    """A table with room for `slots`, a power of two."""
    return np.zeros((slots, 2), np.int64)


@kernel
def find_slot(transpositions: Int64s, position: Position) -> int:
    """The slot of a position, or the free one where it belongs."""
    return _probe(transpositions, unmoved_cards(position), _heights(position.foundations))


@kernel
def is_free(transpositions: Int64s, slot: int) -> bool:
    return bool(transpositions[slot, _UNMOVED] == 0)


@kernel
def new_marks(transpositions: Int64s, slot: int, marks: int) -> int:
    return marks & ~int(transpositions[slot, _HEIGHTS_AND_MARKS])


@kernel
def add_marks(transpositions: Int64s, slot: int, position: Position, marks: int) -> None:
    transpositions[slot, _UNMOVED] = unmoved_cards(position)
    transpositions[slot, _HEIGHTS_AND_MARKS] |= _heights(position.foundations) << _MARK_BITS | marks


@kernel
def remove_marks(transpositions: Int64s, slot: int, marks: int) -> None:
    transpositions[slot, _HEIGHTS_AND_MARKS] &= ~marks


@kernel
def copy_entries(entries: Int64s, out: Int64s) -> None:
    """Enter the positions of some slots into a larger table."""
    for slot in range(len(entries)):
        if not is_free(entries, slot):
            unmoved, heights_and_marks = entries[slot, _UNMOVED], entries[slot, _HEIGHTS_AND_MARKS]
            new_slot = _probe(out, unmoved, heights_and_marks >> _MARK_BITS)
            out[new_slot, _UNMOVED], out[new_slot, _HEIGHTS_AND_MARKS] = unmoved, heights_and_marks


@kernel
def _probe(transpositions: Int64s, unmoved: CardSet, heights: int) -> int:
    last = len(transpositions) - 1
    slot = scramble(wrapping_multiply(unmoved, _SPREAD) ^ heights) & last
    while not is_free(transpositions, slot):
        is_same = transpositions[slot, _UNMOVED] == unmoved
        if is_same and transpositions[slot, _HEIGHTS_AND_MARKS] >> _MARK_BITS == heights:
            break
        slot = slot + 1 & last
    return slot


@kernel
def _heights(foundations: CardSet) -> int:
    heights = 0
    for suit in range(SUITS):
        heights = heights << 4 | foundation_height(foundations, suit)
    return heights
