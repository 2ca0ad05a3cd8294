"""`tactics`: the advice that players give each other.

Turn cards first, and in the longest column first. Keep a low card down while another may need
to lie on it. Empty a column only for a king that is waiting. After a whole pass through the
stock without a move, and on the last pass, the scruples are dropped.
"""

from klondike_agents.baselines.compiled import (
    ActKernel,
    Baseline,
    Mind,
    build,
    deepest,
    freeing_splits,
    read_mask,
    to_columns,
    waste_card,
)
from klondike_env.engine.actions import CONCEDE, DRAW, UP, Action, Moves, action_of
from klondike_env.engine.bits import lowest_bit
from klondike_env.engine.cards import ACES, ALL_CARDS, KINGS, SUITS, CardSet, has, hosts
from klondike_env.engine.jit import kernel
from klondike_env.engine.observation import read_observation
from klondike_env.engine.records import Bools, Floats, Int64s, Records
from klondike_env.engine.rules import can_recycle, is_stock_empty
from klondike_env.engine.table import Table, covering_cards, has_gap

_ACES_AND_TWOS = ACES | ACES << SUITS


class Tactics(Baseline):
    """Plays under any rules."""

    name = "tactics"
    plays = "table"

    def kernel(self) -> ActKernel:
        return _act


@kernel
def _act(minds: Records, games: Int64s, observations: Floats, masks: Bools, out: Int64s) -> None:
    for row in range(len(games)):
        mind = minds[games[row]]
        read_observation(observations[row], mind.table)
        out[row] = _choose(mind, read_mask(masks[row]))


@kernel
def _choose(mind: Mind, moves: Moves) -> Action:
    view = mind.table
    action = _advised_move(view, moves)
    at_end_of_pass = is_stock_empty(view)
    last_chance = mind.stuck or not can_recycle(view) or not moves.draw
    if action == DRAW and last_chance:
        action = _grudging_move(view, moves)
    if action != DRAW:
        mind.moved_this_pass, mind.stuck = True, False
        return action
    if at_end_of_pass:
        if mind.stuck:
            return CONCEDE
        mind.moved_this_pass, mind.stuck = False, not mind.moved_this_pass
    return DRAW if moves.draw else CONCEDE


@kernel
def _advised_move(view: Table, moves: Moves) -> Action:
    """The first move that the advice calls for, or else `DRAW`."""
    building, waste = to_columns(moves), waste_card(view)
    spare = moves.up & ~_useful_cards(view)
    turning = (building | moves.up) & covering_cards(view)
    if turning:
        card = deepest(view, turning)
        return build(moves, card) if has(building & ~spare, card) else action_of(card, UP)
    if spare:
        return action_of(lowest_bit(spare), UP)
    if building & waste:
        return build(moves, lowest_bit(waste))
    king_waits = (covering_cards(view) | waste) & KINGS != 0 and not has_gap(view)
    if king_waits and building & view.floor != 0:
        return build(moves, deepest(view, building & view.floor))
    return DRAW


@kernel
def _useful_cards(view: Table) -> CardSet:
    """The cards above two that a card which has no place yet could lie on."""
    placed = view.foundations | view.face_up & ~view.heads
    return hosts(ALL_CARDS & ~placed) & ~_ACES_AND_TWOS


@kernel
def _grudging_move(view: Table, moves: Moves) -> Action:
    """Any card up, or a split that lets one go up, or else `DRAW`."""
    if moves.up:
        return action_of(lowest_bit(moves.up), UP)
    loads = freeing_splits(view, moves)
    if loads:
        return build(moves, deepest(view, loads))
    return DRAW
