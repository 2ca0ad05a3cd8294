"""`Searcher`, which finds the best line of moves from an observation to the next card to turn."""

from typing import NamedTuple

import numpy as np

from klondike_env import CARDS
from klondike_env.checks import InputError
from klondike_env.compiler.bits import widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int32s, Int64s, Records
from klondike_env.encoders.features import OBSERVATION_SIZE, read_observation, write_observation
from klondike_env.engine.actions import CONCEDE, Action, is_among
from klondike_env.engine.planning import apply_planning_move, planning_moves
from klondike_env.engine.scoring import dollars_for
from klondike_env.engine.state import State
from ..compact import planning_action, play, read_state
from ..network.weights import Network
from .best_first import CAPACITY, Node, Search, begin, write_line
from .choosing import Chooser
from .effort import Effort
from .exploring import Explorer
from .returns import objective_at

ANY_MOVE = CONCEDE
_OUTCOMES_A_GAME = 8  # searches after a turn that run side by side, for each game of a batch


class Plan(NamedTuple):
    """A line of planning moves, which is played for as long as the game goes as foreseen."""

    actions: list[Action]  # planning moves; none if the game is over
    observations: Floats  # the observation that is expected before each move
    estimate: float  # the chance of winning, or the dollars that the whole game will make


class Searcher:
    """Finds plans with a network, for `capacity` games at once. Only one thread may use it."""

    def __init__(
        self,
        network: Network,
        effort: Effort,
        for_dollars: bool,
        capacity: int,
        second: Network | None = None,
    ) -> None:
        outcomes = max(_OUTCOMES_A_GAME * capacity, CARDS) if effort.candidates > 1 else 0
        self._explorer = Explorer(network, max(capacity, outcomes))
        self._effort, self._for_dollars = effort, for_dollars
        self._states, self._searches = State.array(capacity), Search.array(capacity)
        self._moves = np.empty(CAPACITY, np.int32)
        self._chooser = Chooser(self._explorer, effort, second, capacity, outcomes)
        self._banked = self._searches["banked"]

    def best_plans(self, observations: Floats, first: Int64s | None = None) -> list[Plan]:
        """Return each observation's best plan, or the best that starts with its `first` move."""
        first = np.full(len(observations), ANY_MOVE) if first is None else first
        plans: list[Plan] = []
        capacity = len(self._searches)
        for start in range(0, len(observations), capacity):
            seen, moves = observations[start : start + capacity], first[start : start + capacity]
            searches = self._searches[: len(seen)]
            if not _begin(seen, moves, self._for_dollars, self._states, searches):
                raise InputError(
                    "this is not an observation of a game, with a mask of its planning moves; "
                    "has a wrapper changed it?"
                )
            self._explorer.explore(searches, self._effort.search)
            for index, (leaf, expected) in enumerate(self._chooser.choose(searches)):
                plans.append(self._plan(index, int(moves[index]), leaf, expected))
        return plans

    def _plan(self, index: int, first: Action, leaf: Node, expected: float) -> Plan:
        moves = self._moves[: _write_moves(self._searches, index, leaf, first, self._moves)]
        observations = np.empty((len(moves), OBSERVATION_SIZE), np.float32)
        _foresee(self._states, index, moves, observations)
        banked = int(self._banked[index])
        dollars = dollars_for(banked + expected * (CARDS - banked))
        return Plan(moves.tolist(), observations, dollars if self._for_dollars else expected)


@kernel
def _begin(
    observations: Floats, first: Int64s, for_dollars: bool, states: Records, searches: Records
) -> bool:
    """Begin a search from each observation. Return False if one is invalid or its move illegal."""
    for index in range(len(searches)):
        search: Search = searches[index]
        if not read_observation(observations[index], states[index]):
            return False
        now = root = read_state(states[index], search.layout)
        if first[index] != ANY_MOVE:
            if not is_among(planning_moves(states[index]), first[index]):
                return False
            root = play(now, search.layout, first[index])
        worried_back = root.foundations < now.foundations
        begin(search, root, objective_at(root if worried_back else now, for_dollars))
    return True


@kernel
def _write_moves(searches: Records, index: int, leaf: Node, first: Action, out: Int32s) -> int:
    """Write the line to `leaf`, and return its length."""
    out[0] = first
    start = int(first != ANY_MOVE)
    return start + write_line(searches[index].tree, leaf, out[start:])


@kernel
def _foresee(states: Records, index: int, moves: Int32s, out: Floats) -> None:
    """Play a line on the view, to turn its moves into actions and write each observation."""
    view: State = states[index]
    for step in range(len(moves)):
        if step:  # the last move is left unplayed, since it may turn a card
            apply_planning_move(view, widen(moves[step - 1]))
        write_observation(view, out[step])
        moves[step] = planning_action(view, widen(moves[step]))
