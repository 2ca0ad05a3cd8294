"""`random`: every move in the mask is equally likely. It concedes only when there is none."""

import numpy as np

from klondike_agents.baselines.compiled import ActKernel, AgentState, Baseline
from klondike_agents.interface import RankedMove, check_mask
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Bools, Floats, Int64s, Records
from klondike_env.engine.actions import CONCEDE, Action
from klondike_env.engine.shuffle import next_below
from klondike_env.notation import move_text


class Uniform(Baseline):
    """Plays under any rules, at the table or in planning moves."""

    name = "random"

    def kernel(self) -> ActKernel:
        return _act

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        actions = np.flatnonzero(check_mask(mask)[:CONCEDE]).tolist() or [CONCEDE]
        return [RankedMove(action, move_text(action), 1 / len(actions)) for action in actions]


@kernel
def _act(agents: Records, games: Int64s, observations: Floats, masks: Bools, out: Int64s) -> None:
    for row in range(len(games)):
        out[row] = _choose(agents[games[row]], masks[row])


@kernel
def _choose(agent: AgentState, mask: Bools) -> Action:
    count = 0
    for action in range(CONCEDE):
        count += int(mask[action])
    agent.random_state, left = next_below(agent.random_state, max(count, 1))
    for action in range(CONCEDE):
        left -= int(mask[action])
        if left < 0:
            return action
    return CONCEDE
