"""A depth-first search from group to group.

Groups form no cycle, so one whose exits are all lost is lost. A descent that stops early leaves
in the table only what it has proved lost. The next one starts again from the root, in another
order, and repeats none of that work.
"""

from klondike_agents.solver.groups import gather_group
from klondike_agents.solver.moves import is_solved, queue_indices, read_puzzle
from klondike_agents.solver.state import (
    CLOSED,
    EXIT,
    NO_NODE,
    ROOT,
    Descent,
    claim,
    position_of,
    set_position,
)
from klondike_agents.solver.transpositions import MET, remove_marks
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int64s, Records
from klondike_env.engine.state import State

SOLVED, REFUTED, STOPPED = range(3)


@kernel
def set_root(descents: Records, stack: Records, state: State, queue_size: int) -> None:
    """Prepare `descents[0]` for the position on `state`, with every card known."""
    never_drawn, state.never_drawn = state.never_drawn, 0
    set_position(stack[ROOT], read_puzzle(state, queue_size, descents[0].puzzle))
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
