"""`greedy`: the fixed order of planning moves of Bjarnason, Fern and Tadepalli (2009)."""

from klondike_agents.adapter import planning
from klondike_agents.baselines.compiled import NO_POSITION, ActKernel, AgentState, Baseline
from klondike_agents.interface import BatchedAgent
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Bools, Floats, Int64s, Records
from klondike_env.encoders.features import read_observation
from klondike_env.engine.actions import CONCEDE, DRAW, UP, Action, target_of
from klondike_env.engine.planning import is_split
from klondike_env.engine.scoring import plays_from_talon, turns_card, worries_back
from klondike_env.engine.shuffle import next_below
from klondike_env.engine.state import State

_UP_AND_TURN, _UP, _TURN, _STOCK_TO_COLUMN, _WORRY_BACK, _OTHER = range(6)


def greedy() -> BatchedAgent:
    return planning(_Greedy())


class _Greedy(Baseline):
    name = "greedy"
    plays = "planning"

    def kernel(self) -> ActKernel:
        return _act


@kernel
def _act(agents: Records, games: Int64s, observations: Floats, masks: Bools, out: Int64s) -> None:
    for row in range(len(games)):
        agent = agents[games[row]]
        is_read = read_observation(observations[row], agent.state)
        out[row] = _choose(agent, masks[row]) if is_read else NO_POSITION


@kernel
def _choose(agent: AgentState, mask: Bools) -> Action:
    """One of the moves of the first kind that there is, at random."""
    best, best_kind, ties = CONCEDE, _OTHER, 0
    for action in range(DRAW):
        if not mask[action]:
            continue
        kind = _kind(agent.state, action)
        if kind < best_kind:
            best_kind, ties = kind, 0
        if kind == best_kind:
            ties += 1
            agent.random_state, lot = next_below(agent.random_state, ties)
            if lot == 0:
                best = action
    return best


@kernel
def _kind(view: State, action: Action) -> int:
    if is_split(view, action):  # at the table it starts with a column move that turns nothing
        return _OTHER
    if target_of(action) == UP:
        return _UP_AND_TURN if turns_card(view, action) else _UP
    if turns_card(view, action):
        return _TURN
    if plays_from_talon(view, action):
        return _STOCK_TO_COLUMN
    return _WORRY_BACK if worries_back(view, action) else _OTHER
