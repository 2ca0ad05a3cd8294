"""What a search holds: a few counters, and a stack of nodes."""

from klondike_agents.search.position import EITHER_TWIN, ENDLESS, Position
from klondike_agents.solver.moves import Puzzle
from klondike_agents.solver.transpositions import add_marks, find_slot, is_free, new_marks
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int64s, Record
from klondike_env.engine.cards import Card, CardSet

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
    face_up: CardSet
    covering: CardSet
    floor: CardSet
    foundations: CardSet
    talon: CardSet
    waste_size: int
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
    return Position(
        node.face_up,
        node.covering,
        node.floor,
        node.foundations,
        node.talon,
        node.waste_size,
        0,
        0,
        ENDLESS,
        EITHER_TWIN,
    )


@kernel
def set_position(node: Frame, position: Position) -> None:
    node.face_up, node.covering, node.floor = position.face_up, position.covering, position.floor
    node.foundations, node.talon = position.foundations, position.talon
    node.waste_size = position.waste_size


@kernel
def claim(descent: Descent, node: Frame, transpositions: Int64s) -> bool:
    """Mark what `node` offers in the table, and say whether any of it is new."""
    position = position_of(node)
    node.slot = find_slot(transpositions, position)
    node.unproved = new_marks(transpositions, node.slot, node.offers)
    descent.transposition_count += is_free(transpositions, node.slot)
    add_marks(transpositions, node.slot, position, node.unproved)
    return node.unproved != 0
