"""The solver's memory: a few counters, a stack of nodes, and the transposition table.

The table records what is lost, or is being searched, in each position met. Its keys are exact and
nothing is ever evicted, so a hit is never wrong.

Positions that differ only in the size of the waste share an entry, because that size decides only
which card of the queue can be played first. An entry's *marks* are bits for the places in the queue
that have been tried as that first card. The passes left are part of the key, and marks also hold
for fewer passes. PROOFS.md defines the other terms.
"""

from typing import Annotated

import numpy as np

from klondike_env.compiler.bits import bits_below, wrapping_multiply
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int64s, Record
from klondike_env.engine.actions import Action
from klondike_env.engine.cards import CARDS, FIRST_TWINS, SUITS, CardSet, foundation_height, twins
from klondike_env.engine.shuffle import scramble
from klondike_env.engine.state import DEALT_TO_STOCK
from ..compact import EITHER_TWIN, ENDLESS, POSITION_FIELDS, Position, heads, load_position
from .moves import Puzzle, queue_indices, queued_cards, unmoved_cards

ROOT = 0
NO_NODE = -1
MEMBER, HELPER, EXIT, CLOSED = range(4)


class Descent(Record):
    """The state of a search that is kept from one descent to the next."""

    puzzle: Puzzle
    stack_size: int
    transposition_count: int
    nodes_left: int
    noise: int  # the most that chance adds to the promise of an exit
    random: int
    to_beat: int  # a position is lost unless more cards than this can go up
    goal: int  # and solved once this many are assured
    best: CardSet  # the most cards that were assured anywhere
    line_length: int  # the number of moves that lead there


class Frame(Record):
    """One node on the stack."""

    position: Annotated[Int64s, POSITION_FIELDS]
    offers: int  # the marks that searching this node earns

    kind: int
    parent: int
    move: Action  # from the parent
    promise: int  # for an exit: how good it looks, which decides the order of the search

    tried_up: CardSet  # the moves tried at this node or at one before it
    tried_on_first_host: CardSet
    tried_on_second_host: CardSet
    slot: int
    unproved: int  # the marks that it put in its slot, until they are proved lost

    group_start: int  # of an entry: its group lies on the stack from here on
    previous_entry: int

    # Not about this node: the best line is stored here along the stack, last move first.
    best_move: Action


@kernel
def position_of(node: Frame) -> Position:
    return load_position(node.position)


MET = 1 << DEALT_TO_STOCK  # the mark for stopping, and for a recycle if passes are limited


@kernel
def offers_of(position: Position, puzzle: Puzzle) -> int:
    """Return the marks that searching `position` earns."""
    return MET | queue_indices(position, puzzle, position.recycles_left == ENDLESS)


@kernel
def offered_cards(position: Position, puzzle: Puzzle, marks: int) -> CardSet:
    """Return the cards of the queue that some marks stand for."""
    if marks & MET and position.recycles_left > 0:
        marks |= queue_indices(position, puzzle, True) & ~queue_indices(position, puzzle, False)
    return queued_cards(position, puzzle, marks)


@kernel
def claim(descent: Descent, node: Frame, transpositions: Int64s) -> bool:
    """Enter the marks that `node` offers in the table, and return whether any of them is new."""
    cards, rest = _key(position_of(node))
    slot, node.unproved = _probe(transpositions, cards, rest | node.offers)
    if node.unproved:
        descent.transposition_count += transpositions[slot, _CARDS] == 0
        transpositions[slot, _CARDS], node.slot = cards, slot
        transpositions[slot, _REST] |= rest | node.unproved
    return node.unproved != 0


@kernel
def new_marks(transpositions: Int64s, position: Position, marks: int) -> int:
    """Return those of `marks` that the table does not have for `position`."""
    cards, rest = _key(position)
    return _probe(transpositions, cards, rest | marks)[1]


@kernel
def remove_marks(transpositions: Int64s, slot: int, marks: int) -> None:
    transpositions[slot, _REST] &= ~marks


# A slot is two words. The unmoved cards, the heights of the foundations and the crossed pairs
# decide where every other card is. The second word ends in the recycles left and the marks.
_CARDS, _REST = range(2)
_MARKS, _RECYCLES_AT, _PLACES_AT, _PAIRS = 2 * MET - 1, 25, 30, 24
_SPREAD = 0x2545F4914F6CDD1D


def empty_transpositions(slots: int) -> Int64s:
    """Return an empty table with this many slots, which must be a power of two."""
    return np.zeros((slots, 2), np.int64)


@kernel
def copy_entries(entries: Int64s, out: Int64s) -> None:
    """Enter the positions of some slots into a larger table."""
    for old in range(len(entries)):
        cards, rest = entries[old, _CARDS], entries[old, _REST]
        if cards:
            slot = _first_slot(out, cards, rest)
            while out[slot, _CARDS]:
                slot = slot + 1 & len(out) - 1
            out[slot, _CARDS], out[slot, _REST] = cards, rest


@kernel
def _key(position: Position) -> tuple[int, int]:
    places = _crossed_pairs(position)
    for suit in range(SUITS):
        places = places << 4 | foundation_height(position.foundations, suit)
    cards = (places & 0xFF) << CARDS | unmoved_cards(position)
    return cards, places >> 8 << _PLACES_AT | position.recycles_left + 1 << _RECYCLES_AT


@kernel
def _crossed_pairs(position: Position) -> int:
    """Return a bit for each pair of twins whose first lies on the second host, or vice versa."""
    if position.on_second_host == EITHER_TWIN:
        return 0
    on_first_host = position.face_up & ~heads(position) & ~position.on_second_host
    crossed = (position.on_second_host | twins(on_first_host)) & FIRST_TWINS
    return (crossed | crossed >> _PAIRS - 1) & bits_below(_PAIRS)


@kernel
def _first_slot(transpositions: Int64s, cards: int, rest: int) -> int:
    """Return where probing starts. It ignores the passes left, so one probe meets them all."""
    mixed = scramble(wrapping_multiply(cards, _SPREAD) ^ rest >> _PLACES_AT)
    return mixed & len(transpositions) - 1


@kernel
def _probe(transpositions: Int64s, cards: int, rest: int) -> tuple[int, int]:
    """Return the slot for a key, and those marks in `rest` that are new.

    The slot has a meaning only if some marks are new.
    """
    slot, own, marks = _first_slot(transpositions, cards, rest), -1, rest & _MARKS
    while marks and transpositions[slot, _CARDS]:
        theirs = transpositions[slot, _REST]
        if transpositions[slot, _CARDS] == cards and theirs >> _PLACES_AT == rest >> _PLACES_AT:
            more_recycles = (theirs >> _RECYCLES_AT) - (rest >> _RECYCLES_AT)
            marks &= ~theirs if more_recycles >= 0 else _MARKS
            own = slot if more_recycles == 0 else own
        slot = slot + 1 & len(transpositions) - 1
    return slot if own < 0 else own, marks
