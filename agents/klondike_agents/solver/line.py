"""From a solved node to the moves that win at the table."""

from klondike_agents.search.moves import planning_action
from klondike_agents.solver.moves import skipped_cards
from klondike_agents.solver.state import NO_NODE, ROOT
from klondike_env.compiler.bits import lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int64s, Records
from klondike_env.engine.actions import DRAW, FIRST_HOST, UP, Action, action_of
from klondike_env.engine.cards import CARDS, only
from klondike_env.engine.planning import next_finishing_move, next_table_move
from klondike_env.engine.rules import apply_move, is_won
from klondike_env.engine.state import DEALT_TO_STOCK, State

# Besides two moves for each node: a pass for each stock card, and each card's last move up.
MOST_CHORES = DEALT_TO_STOCK * (DEALT_TO_STOCK + 1) + CARDS


@kernel
def write_solution(descents: Records, stack: Records, state: State, out: Int64s) -> int:
    """Play the win on `state`, write its actions, and return their number. Spoils `stack`."""
    index, length = _reverse_path(stack, descents[0].winner), 0
    while index != NO_NODE:
        node = stack[index]
        cards = only(node.card) | (skipped_cards(state.foundations, node.card) if node.up else 0)
        while cards:
            move = action_of(lowest_bit(cards), UP if node.up else FIRST_HOST)
            length = _play(state, planning_action(state, move), out, length)
            cards = without_lowest_bit(cards)
        index = node.parent
    while not is_won(state):
        length = _play(state, next_finishing_move(state), out, length)
    return length


@kernel
def _reverse_path(stack: Records, last: int) -> int:
    """Make `parent` point to the next node on the way to `last`, and return the first."""
    index, following = last, NO_NODE
    while index != ROOT:
        parent, stack[index].parent = stack[index].parent, following
        index, following = parent, index
    return following


@kernel
def _play(state: State, action: Action, out: Int64s, length: int) -> int:
    while True:
        move = action if action == DRAW else next_table_move(state, action)
        apply_move(state, move)
        out[length] = move
        length += 1
        if move == action:
            return length
