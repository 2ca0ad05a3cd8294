"""A depth-first search from group to group.

Groups form no cycle, so one whose exits are all lost is lost. A descent that stops early leaves
in the table only what it has proved lost. The next one starts again from the root, in another
order, and repeats none of that work.

The position is the *entry* of a group. Its *members* are reached by sending cards that have
moved before up and back. A *helper* is a waiting card's move to a column, which the next move
must use. Every other move is an *exit*, after which fewer cards are unmoved or face down.
"""

from klondike_env import CARDS, Int64s
from klondike_env.compiler.bits import count_bits, lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.engine.cards import SUITS, Card, CardSet, has, next_up, only, safe_cards, twin
from klondike_env.engine.shuffle import next_random
from klondike_env.engine.state import State
from ..compact import Position, fitting_cards, store_position, uncoverable_cards
from .moves import (
    Puzzle,
    advance,
    is_solved,
    needed_moves,
    queue,
    queue_indices,
    queued_cards,
    read_puzzle,
    safe_move,
    unmoved_cards,
    waiting_cards,
)
from .state import (
    CLOSED,
    EXIT,
    HELPER,
    MEMBER,
    MET,
    NO_NODE,
    ROOT,
    Descent,
    Frame,
    claim,
    find_slot,
    new_marks,
    position_of,
    remove_marks,
)

SOLVED, REFUTED, STOPPED = range(3)


@kernel
def set_root(descents: Records, stack: Records, state: State, queue_size: int) -> None:
    """Prepare `descents[0]` for the position on `state`, with every card known."""
    never_drawn, state.never_drawn = state.never_drawn, 0
    store_position(read_puzzle(state, queue_size, descents[0].puzzle), stack[ROOT].position)
    state.never_drawn = never_drawn
    stack[ROOT].parent = NO_NODE


@kernel
def descend(
    descents: Records, stack: Records, transpositions: Int64s, nodes: int, noise: int
) -> tuple[int, int, int, int]:
    """Search about `nodes` nodes. Returns the outcome, the nodes made, and the sizes in use."""
    descent, root = descents[0], stack[ROOT]
    descent.stack_size, descent.nodes_left, descent.noise = 1, nodes, noise
    root.offers, root.unproved = MET | queue_indices(position_of(root), descent.puzzle), 0
    outcome = _search_groups(descent, stack, transpositions)
    for node in stack[: descent.stack_size]:
        if node.unproved:
            remove_marks(transpositions, node.slot, node.unproved)
    return outcome, nodes - descent.nodes_left, descent.stack_size, descent.transposition_count


@kernel
def _search_groups(descent: Descent, stack: Records, transpositions: Int64s) -> int:
    entry, candidate = NO_NODE, ROOT
    while True:
        if candidate == NO_NODE:  # the group is lost: its marks stay for good
            stack[entry].unproved = 0
            descent.stack_size, entry = stack[entry].group_start, stack[entry].previous_entry
        else:
            node = stack[candidate]
            node.kind = CLOSED
            if is_solved(position_of(node), descent.puzzle):
                descent.winner = candidate
                return SOLVED
            if claim(descent, node, transpositions):
                node.offers = MET | node.unproved
                node.group_start, node.previous_entry = descent.stack_size, entry
                entry = candidate
                if not gather_group(descent, stack, transpositions, entry):
                    return STOPPED
        if entry == NO_NODE:
            return REFUTED
        candidate = _best_exit(stack, stack[entry].group_start, descent.stack_size)


@kernel
def _best_exit(stack: Records, start: int, stop: int) -> int:
    best = NO_NODE
    for index in range(start, stop):
        node = stack[index]
        if node.kind == EXIT and (best == NO_NODE or node.promise > stack[best].promise):
            best = index
    return best


MOST_CHILDREN = CARDS + SUITS


@kernel
def gather_group(descent: Descent, stack: Records, transpositions: Int64s, entry: int) -> bool:
    """Push the group of `entry`, nearest members first. False if nodes or room ran out."""
    offered = queued_cards(position_of(stack[entry]), descent.puzzle, stack[entry].offers)
    index, following = entry, descent.stack_size
    while _can_go_on(descent, stack, transpositions):
        up, to_column = _choose_moves(descent, stack, entry, index, offered)
        while up | to_column:
            goes_up = up != 0
            card = lowest_bit(up if goes_up else to_column)
            up, to_column = (up ^ only(card), to_column) if goes_up else (0, to_column ^ only(card))
            stack[descent.stack_size].parent = index
            descent.stack_size += _make_child(descent, stack, transpositions, entry, card, goes_up)
        while following < descent.stack_size and stack[following].kind >= EXIT:
            following += 1
        if following == descent.stack_size:
            return True
        index, following = following, following + 1
    return False


@kernel
def _can_go_on(descent: Descent, stack: Records, transpositions: Int64s) -> bool:
    has_room = descent.stack_size + MOST_CHILDREN <= len(stack)
    has_slots = 4 * descent.transposition_count < 3 * len(transpositions)
    return descent.nodes_left > 0 and has_room and has_slots


@kernel
def _choose_moves(
    descent: Descent, stack: Records, entry: int, index: int, offered: CardSet
) -> tuple[CardSet, CardSet]:
    """The cards to try up and in a column at the node `index`."""
    node, puzzle = stack[index], descent.puzzle
    position = position_of(node)
    safe = 0 if node.kind == HELPER else safe_move(position, puzzle)
    if safe:
        node.tried_up, node.tried_in_column = safe, 0
        if puzzle.layout.worry_back and safe & unmoved_cards(position):
            # Every member leads to this one and back, so its safe exit serves for them all.
            for other in range(stack[entry].group_start, descent.stack_size):
                stack[other].kind = CLOSED
        return safe, 0
    up, to_column = needed_moves(position, puzzle, offered)
    node.tried_up, node.tried_in_column = up, to_column
    up &= ~to_column | waiting_cards(position, puzzle)  # column first: it can go up from there
    if index == entry:
        return up, to_column
    old_up, old_to_column = _old_moves(node, stack[node.parent], puzzle)
    return up & ~old_up, to_column & ~old_to_column


@kernel
def _old_moves(node: Frame, parent: Frame, puzzle: Puzzle) -> tuple[CardSet, CardSet]:
    """The moves of a member or a helper that were as good before it was reached."""
    if node.kind == HELPER:
        return parent.tried_up, parent.tried_in_column
    position, step_back = position_of(node), only(node.card)
    unmoved = unmoved_cards(position)
    return (
        parent.tried_up & unmoved | step_back,
        parent.tried_in_column & unmoved & ~waiting_cards(position, puzzle) | step_back,
    )


@kernel
def _make_child(
    descent: Descent, stack: Records, transpositions: Int64s, entry: int, card: Card, up: bool
) -> bool:
    """Fill in the node past the stack's end, and say whether it is worth keeping."""
    child, puzzle = stack[descent.stack_size], descent.puzzle
    start, before = position_of(stack[entry]), position_of(stack[child.parent])
    after = advance(before, puzzle, card, up)
    store_position(after, child.position)
    child.card, child.up, child.unproved = card, up, 0
    is_draw = has(queue(before, puzzle), card)
    child.offers = MET | queue_indices(after, puzzle) if is_draw else stack[entry].offers
    descent.nodes_left -= 1
    if not up and has(waiting_cards(before, puzzle), card):
        child.kind = HELPER
        return True
    if unmoved_cards(after) == unmoved_cards(start):
        child.kind = MEMBER
        return claim(descent, child, transpositions)
    if not new_marks(transpositions, find_slot(transpositions, after), child.offers):
        return False
    child.kind = EXIT
    descent.random, lot = next_random(descent.random)
    child.promise = promise(start, after, puzzle, card, up) + ((lot & 0xFFFF) * descent.noise >> 16)
    return True


# Tuned on validation deals, where halving or doubling any of them changes little.
_TURNS_A_CARD = 1000
_PER_FACE_DOWN_CARD = 125
_SHORTENS_THE_QUEUE = 400
_GOES_UP = 100
_PER_CARD_READY_TO_TURN = 150
_PER_SAFE_CARD = 30
_TAKES_ITS_TWINS_PLACE = -300


@kernel
def promise(start: Position, after: Position, puzzle: Puzzle, card: Card, up: bool) -> int:
    """How good it looks to go from `start` to `after`, by a last move of `card`."""
    playable = fitting_cards(after) | next_up(after.foundations) & uncoverable_cards(after)
    stranded = ~(playable | after.foundations | after.talon | after.face_up & ~after.covering)
    turning = _TURNS_A_CARD + _PER_FACE_DOWN_CARD * int(puzzle.layout.depth[card])
    return (
        turning * has(start.covering, card)
        + _SHORTENS_THE_QUEUE * has(queue(start, puzzle), card)
        + (_GOES_UP if up else _TAKES_ITS_TWINS_PLACE * has(stranded, twin(card)))
        + _PER_CARD_READY_TO_TURN * count_bits(playable & after.covering)
        + _PER_SAFE_CARD * count_bits(after.foundations & safe_cards(after.foundations))
    )
