"""`tactics`: the advice that players give each other.

Turn cards first, and in the longest column first. Keep a low card down while another may need
to lie on it. Empty a column only for a king that is waiting. When drawing can bring up no card
that the advice would play, and on the last pass, any card goes up.
"""

from klondike_agents.baselines.compiled import (
    NO_POSITION,
    ActKernel,
    Baseline,
    build,
    deepest,
    freeing_splits,
    read_mask,
    to_columns,
    waste_card,
)
from klondike_env.compiler.bits import lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Bools, Floats, Int64s, Records
from klondike_env.encoders.features import read_observation
from klondike_env.engine.actions import CONCEDE, DRAW, UP, Action, Moves, action_of
from klondike_env.engine.cards import ACES, ALL_CARDS, KINGS, SUITS, CardSet, has, hosts, next_up
from klondike_env.engine.planning import reachable_cards
from klondike_env.engine.rules import can_recycle, fits_first_host, fits_second_host
from klondike_env.engine.state import State, covering_cards, has_gap

_ACES_AND_TWOS = ACES | ACES << SUITS


class Tactics(Baseline):
    """Plays under any rules."""

    name = "tactics"
    plays = "table"

    def kernel(self) -> ActKernel:
        return _act


@kernel
def _act(agents: Records, games: Int64s, observations: Floats, masks: Bools, out: Int64s) -> None:
    for row in range(len(games)):
        agent = agents[games[row]]
        is_read = read_observation(observations[row], agent.state)
        out[row] = _choose(agent.state, read_mask(masks[row])) if is_read else NO_POSITION


@kernel
def _choose(view: State, moves: Moves) -> Action:
    action = _advised_move(view, moves)
    if action != DRAW:
        return action
    reachable = reachable_cards(view)
    hopeful = view.never_drawn > 0 or reachable & _welcome_cards(view, moves) != 0
    if not (hopeful and can_recycle(view)):
        action = _grudging_move(view, moves)
    worth_drawing = hopeful or reachable & next_up(view.foundations) != 0
    return CONCEDE if action == DRAW and not (moves.draw and worth_drawing) else action


@kernel
def _advised_move(view: State, moves: Moves) -> Action:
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
def _welcome_cards(view: State, moves: Moves) -> CardSet:
    """The cards for which the advice would have a move, if they were on top of the waste."""
    spare = next_up(view.foundations) & ~_useful_cards(view)
    kings = KINGS if to_columns(moves) & view.floor else 0
    return spare | fits_first_host(view) | fits_second_host(view) | kings


@kernel
def _useful_cards(view: State) -> CardSet:
    """The cards above two that a card which has no place yet could lie on."""
    placed = view.foundations | view.face_up & ~view.heads
    return hosts(ALL_CARDS & ~placed) & ~_ACES_AND_TWOS


@kernel
def _grudging_move(view: State, moves: Moves) -> Action:
    """Any card up, or a split that lets one go up, or else `DRAW`."""
    if moves.up:
        return action_of(lowest_bit(moves.up), UP)
    loads = freeing_splits(view, moves)
    if loads:
        return build(moves, deepest(view, loads))
    return DRAW
