"""One *descent*: a depth-first search, with a limit on its nodes, over groups of positions.

A *group* is the positions that differ only by cards that have moved before going up or coming back.
The search reaches a group at its *entry*, and the other positions are its *members*. A *helper* is
a move to a column that only makes room, and which the next move must use. Every other move is an
*exit*, which leads to another group, with fewer cards unmoved or face down.

So groups form no cycle, and a group is lost if all its exits are. A descent that stops early leaves
in the transposition table only what it has proved lost. The next one starts again from the root, in
another order, and repeats none of that work. PROOFS.md has the proofs.
"""

from klondike_env import CARDS, Int64s
from klondike_env.compiler.bits import count_bits
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.engine.actions import UP, Action, Moves, card_of, movable_cards, target_of
from klondike_env.engine.cards import SUITS, CardSet, has, next_up, only, safe_cards, twin
from klondike_env.engine.shuffle import next_random
from klondike_env.engine.state import State
from ..compact import (
    EITHER_TWIN,
    ENDLESS,
    Position,
    fitting_cards,
    store_position,
    take_move,
    uncoverable_cards,
)
from .bounds import most_cards_up
from .moves import (
    Puzzle,
    advance,
    assured_cards,
    needed_moves,
    queue,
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
    NO_NODE,
    ROOT,
    Descent,
    Frame,
    claim,
    new_marks,
    offered_cards,
    offers_of,
    position_of,
    remove_marks,
)

SOLVED, REFUTED, STOPPED = range(3)
_NODES_A_BOUND = 8  # computing a bound counts as this many nodes, which take about as long


@kernel
def set_root(descents: Records, stack: Records, state: State, queue_size: int) -> None:
    """Prepare `descents[0]` for the position on `state`, with every card known."""
    never_drawn, state.never_drawn = state.never_drawn, 0
    store_position(read_puzzle(state, queue_size, descents[0].puzzle), stack[ROOT].position)
    state.never_drawn = never_drawn
    stack[ROOT].parent = NO_NODE


@kernel
def descend(
    descents: Records,
    stack: Records,
    transpositions: Int64s,
    nodes: int,
    noise: int,
    to_beat: int,
    goal: int,
) -> tuple[int, int, int, int, int]:
    """Search about `nodes` nodes for a line that sends more than `to_beat` cards up.

    Returns:
        The outcome, the most cards up so far, the number of nodes made, and how much of the stack
        and of the table is in use.
    """
    descent, root = descents[0], stack[ROOT]
    descent.stack_size, descent.nodes_left, descent.noise = 1, nodes, noise
    descent.to_beat, descent.goal = max(descent.to_beat, to_beat), goal
    root.offers, root.unproved = offers_of(position_of(root), descent.puzzle), 0
    outcome = _search_groups(descent, stack, transpositions)
    for node in stack[: descent.stack_size]:
        if node.unproved:
            remove_marks(transpositions, node.slot, node.unproved)
    most, made = count_bits(descent.best), nodes - descent.nodes_left
    return (
        SOLVED if most >= goal else outcome,
        most,
        made,
        descent.stack_size,
        descent.transposition_count,
    )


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
            if _meets_goal(descent, stack, candidate):
                return SOLVED
            if claim(descent, node, transpositions) and _has_hope(descent, node):
                node.offers = node.unproved
                node.group_start, node.previous_entry = descent.stack_size, entry
                entry = candidate
                if not gather_group(descent, stack, transpositions, entry):
                    return STOPPED
        if entry == NO_NODE:
            return REFUTED
        candidate = _best_exit(stack, stack[entry].group_start, descent.stack_size)


@kernel
def _meets_goal(descent: Descent, stack: Records, index: int) -> bool:
    """Return whether node `index` reaches the goal, and keep its line if it is the best yet."""
    cards = assured_cards(position_of(stack[index]), descent.puzzle)
    if count_bits(cards) > count_bits(descent.best):
        descent.best, descent.line_length = cards, 0
        descent.to_beat = max(descent.to_beat, count_bits(cards))
        while index != ROOT:
            stack[descent.line_length].best_move = stack[index].move
            descent.line_length, index = descent.line_length + 1, stack[index].parent
    return count_bits(cards) >= descent.goal


@kernel
def _has_hope(descent: Descent, node: Frame) -> bool:
    """Return whether the node's bound beats `to_beat`. If not, it is lost, and its marks stay."""
    position = position_of(node)
    if position.recycles_left == ENDLESS:
        return True
    descent.nodes_left -= _NODES_A_BOUND
    if most_cards_up(position, descent.puzzle) <= descent.to_beat:
        node.unproved = 0
    return node.unproved != 0


@kernel
def _best_exit(stack: Records, start: int, stop: int) -> int:
    best = NO_NODE
    for index in range(start, stop):
        node = stack[index]
        if node.kind == EXIT and (best == NO_NODE or node.promise > stack[best].promise):
            best = index
    return best


MOST_CHILDREN = 2 * CARDS + SUITS


@kernel
def gather_group(descent: Descent, stack: Records, transpositions: Int64s, entry: int) -> bool:
    """Push the group of `entry`, nearest members first. Return False if it had to stop early."""
    offered = offered_cards(position_of(stack[entry]), descent.puzzle, stack[entry].offers)
    index, following = entry, descent.stack_size
    while _can_go_on(descent, stack, transpositions):
        if index != entry and _meets_goal(descent, stack, index):
            break
        moves = _choose_moves(descent, stack, entry, index, offered)
        while movable_cards(moves):
            move, moves = take_move(moves)
            stack[descent.stack_size].parent = index
            descent.stack_size += _make_child(descent, stack, transpositions, entry, move)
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
) -> Moves:
    """Return the moves to try at node `index`."""
    node, puzzle = stack[index], descent.puzzle
    position = position_of(node)
    safe = 0 if node.kind == HELPER else safe_move(position, puzzle)
    if safe:
        node.tried_up, node.tried_on_first_host, node.tried_on_second_host = safe, 0, 0
        if puzzle.layout.worry_back and safe & unmoved_cards(position):
            # Every member leads to this one and back, so its safe exit serves for them all.
            for other in range(stack[entry].group_start, descent.stack_size):
                stack[other].kind = CLOSED
        return Moves(safe, 0, 0, False)
    up, first, second, _ = needed_moves(position, puzzle, offered)
    node.tried_up, node.tried_on_first_host, node.tried_on_second_host = up, first, second
    up &= ~(first | second) | waiting_cards(position, puzzle)  # column first: it can go up later
    if index == entry:
        return Moves(up, first, second, False)
    old = _old_moves(node, stack[node.parent], puzzle)
    return Moves(up & ~old[0], first & ~old[1], second & ~old[2], False)


@kernel
def _old_moves(node: Frame, parent: Frame, puzzle: Puzzle) -> tuple[CardSet, CardSet, CardSet]:
    """Return, by target, the moves of a member or a helper that its parent already covers."""
    up, first, second = parent.tried_up, parent.tried_on_first_host, parent.tried_on_second_host
    if node.kind == HELPER:
        return up, first, second
    position = position_of(node)
    step_back = only(card_of(node.move)) if position.on_second_host == EITHER_TWIN else 0
    unmoved = unmoved_cards(position)
    eager = unmoved & ~waiting_cards(position, puzzle)
    return up & unmoved | step_back, first & eager | step_back, second & eager


@kernel
def _make_child(
    descent: Descent, stack: Records, transpositions: Int64s, entry: int, move: Action
) -> bool:
    """Fill in the node just past the stack's end, and return whether to keep it."""
    child, puzzle = stack[descent.stack_size], descent.puzzle
    start, before = position_of(stack[entry]), position_of(stack[child.parent])
    after, card = advance(before, puzzle, move), card_of(move)
    store_position(after, child.position)
    child.move, child.unproved = move, 0
    is_draw = has(queue(before, puzzle), card)
    child.offers = offers_of(after, puzzle) if is_draw else stack[entry].offers
    descent.nodes_left -= 1
    if target_of(move) != UP and has(waiting_cards(before, puzzle), card):
        child.kind = HELPER
        return True
    if unmoved_cards(after) == unmoved_cards(start):
        child.kind = MEMBER
        return claim(descent, child, transpositions)
    if not new_marks(transpositions, after, child.offers):
        return False
    child.kind = EXIT
    descent.random, bits = next_random(descent.random)
    child.promise = promise(start, after, puzzle, move) + ((bits & 0xFFFF) * descent.noise >> 16)
    return True


# Tuned on validation deals, where halving or doubling any of them changes little.
_TURNS_A_CARD = 1000
_PER_FACE_DOWN_CARD = 125
_SHORTENS_THE_QUEUE = 400
_GOES_UP = 100
_PER_CARD_READY_TO_TURN = 150
_PER_SAFE_CARD = 30
_TAKES_ITS_TWINS_PLACE = -300
_PER_CARD_PASSED = -400  # where passes are limited


@kernel
def promise(start: Position, after: Position, puzzle: Puzzle, move: Action) -> int:
    """Score an exit for move ordering: `move` is the last step from `start` to `after`."""
    card, up = card_of(move), target_of(move) == UP
    recycles = start.recycles_left - after.recycles_left
    passed = recycles * count_bits(after.talon) + after.waste_size - start.waste_size
    playable = fitting_cards(after) | next_up(after.foundations) & uncoverable_cards(after)
    stranded = ~(playable | after.foundations | after.talon | after.face_up & ~after.covering)
    turning = _TURNS_A_CARD + _PER_FACE_DOWN_CARD * int(puzzle.layout.depth[card])
    return (
        turning * has(start.covering, card)
        + _SHORTENS_THE_QUEUE * has(queue(start, puzzle), card)
        + (_GOES_UP if up else _TAKES_ITS_TWINS_PLACE * has(stranded, twin(card)))
        + _PER_CARD_READY_TO_TURN * count_bits(playable & after.covering)
        + _PER_SAFE_CARD * count_bits(after.foundations & safe_cards(after.foundations))
        + _PER_CARD_PASSED * passed * (start.recycles_left != ENDLESS)
    )
