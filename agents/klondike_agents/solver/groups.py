"""One step of the search: from a position to all the ways of leaving it for good.

The position is the *entry* of a group. Its *members* are reached by sending cards that have
moved before up and back. A *helper* is a waiting card's move to a column, which the next move
must use. Every other move is an *exit*, after which fewer cards are unmoved or face down.
"""

from klondike_agents.solver.moves import (
    Puzzle,
    advance,
    needed_moves,
    queue,
    queue_indices,
    queued_cards,
    safe_move,
    unmoved_cards,
    waiting_cards,
)
from klondike_agents.solver.ordering import promise
from klondike_agents.solver.state import (
    CLOSED,
    EXIT,
    HELPER,
    MEMBER,
    Descent,
    Frame,
    claim,
    position_of,
    set_position,
)
from klondike_agents.solver.transpositions import MET, find_slot, new_marks
from klondike_env.compiler.bits import lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int64s, Records
from klondike_env.engine.cards import CARDS, SUITS, Card, CardSet, has, only
from klondike_env.engine.shuffle import next_random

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
    return (
        descent.nodes_left > 0
        and has_room
        and 4 * descent.transposition_count < 3 * len(transpositions)
    )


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
    set_position(child, after)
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
    child.promise = promise(start, after, puzzle, card, up) + _chance(descent)
    return True


@kernel
def _chance(descent: Descent) -> int:
    descent.random, bits = next_random(descent.random)
    return (bits & 0xFFFF) * descent.noise >> 16
