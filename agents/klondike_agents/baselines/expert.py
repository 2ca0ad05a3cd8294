"""`expert`: the strategy of D. R. Collins, a list of rules of which the first that applies."""

from klondike_agents.baselines.compiled import (
    NO_POSITION,
    ActKernel,
    AgentState,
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
from klondike_env.engine.cards import hosts
from klondike_env.engine.rules import is_stock_empty
from klondike_env.engine.state import State


class Expert(Baseline):
    """Plays under any rules."""

    name = "expert"
    plays = "table"

    def kernel(self) -> ActKernel:
        return _act


@kernel
def _act(agents: Records, games: Int64s, observations: Floats, masks: Bools, out: Int64s) -> None:
    for row in range(len(games)):
        agent = agents[games[row]]
        is_read = read_observation(observations[row], agent.state)
        out[row] = _choose(agent, read_mask(masks[row])) if is_read else NO_POSITION


@kernel
def _choose(agent: AgentState, moves: Moves) -> Action:
    if not agent.has_begun:  # a pass that it joins halfway is no reason to give up
        agent.has_begun, agent.moved_this_pass = True, agent.state.waste_size > 0
    action = _card_move(agent.state, moves)
    if action != DRAW:
        agent.moved_this_pass = True
        return action
    if is_stock_empty(agent.state):
        if not agent.moved_this_pass:
            return CONCEDE
        agent.moved_this_pass = False
    return DRAW if moves.draw else CONCEDE


@kernel
def _card_move(view: State, moves: Moves) -> Action:
    """The move of the first rule that applies, or else `DRAW`."""
    building, waste = to_columns(moves), waste_card(view)
    runs = building & view.heads
    if runs:
        return build(moves, deepest(view, runs))
    if building & waste:
        return build(moves, lowest_bit(waste))
    tops = moves.up & view.tops
    if tops:
        return action_of(deepest(view, tops), UP)
    if moves.up & waste:
        return action_of(lowest_bit(waste), UP)
    wanted = building & view.foundations & hosts(view.heads | waste)
    if wanted:
        return build(moves, lowest_bit(wanted))
    loads = freeing_splits(view, moves)
    if loads:
        return build(moves, deepest(view, loads))
    return DRAW
