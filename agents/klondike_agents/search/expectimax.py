"""From an observation to the line of moves worth playing, up to the next card to be turned.

Face-down cards are always a uniform shuffle of the unseen ones. So a leaf is worth the plain
mean, over the unseen cards, of the position in which that card has turned.
"""

from typing import Annotated, NamedTuple

import numpy as np

from klondike_agents.network.small import Network, build_network
from klondike_agents.search.best_first import Budget, Search, chance, explore
from klondike_agents.search.position import (
    is_won,
    planning_action,
    play,
    read_state,
    turn,
    unseen_cards,
)
from klondike_agents.search.tree import CAPACITY, Node, position_at, write_line
from klondike_env.compiler.bits import count_bits, lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int32s, Record, Records
from klondike_env.encoders.features import OBSERVATION_SIZE, read_observation, write_observation
from klondike_env.engine.actions import CONCEDE, UP, Action, card_of, target_of
from klondike_env.engine.planning import apply_planning_move
from klondike_env.engine.state import State

ANY_MOVE = CONCEDE


class Effort(NamedTuple):
    """How much work one decision gets."""

    search: Budget
    candidates: int = 1  # the most leaves to look past; with one there is nothing to compare
    spread: float = 0.0  # a candidate's chance is at most this far below the best leaf's
    search_after_turn: Budget = Budget(1, 0.0)


class Plan(NamedTuple):
    actions: list[Action]  # planning moves; none if the game is lost
    observations: Floats  # before each
    win_chance: float


class Workspace(Record):
    state: State  # as the player sees it
    search: Search
    search_after_turn: Search
    moves: Annotated[Int32s, CAPACITY]


class Searcher:
    """A network and room to search, for one thread."""

    def __init__(self, weights: dict[str, Floats], effort: Effort) -> None:
        self._effort = effort
        self._networks = build_network(weights)
        self._workspaces = Workspace.array(1)
        tree = self._workspaces["search"]["tree"]
        self._leaves, self._values = tree["leaves"][0], tree["values"][0]

    def best_plan(self, observation: Floats, first: Action = ANY_MOVE) -> Plan:
        """The best plan, or the best that starts with the legal move `first`."""
        leaves = _search(self._workspaces, self._networks, observation, first, self._effort.search)
        leaf, win_chance = self._choose(leaves) if leaves else (0, 0.0)
        moves = self._workspaces["moves"][0]
        moves = moves[: _write_moves(self._workspaces, leaf, first)]
        observations = np.empty((len(moves), OBSERVATION_SIZE), np.float32)
        _foresee(self._workspaces, observations)
        return Plan(moves.tolist(), observations, win_chance)

    def _choose(self, leaves: int) -> tuple[Node, float]:
        effort = self._effort
        best = self._leaves[: min(leaves, effort.candidates)].tolist()
        chances = {leaf: chance(float(self._values[leaf])) for leaf in best}
        close = [leaf for leaf in best if chances[leaf] >= chances[best[0]] - effort.spread]
        if len(close) == 1:
            return best[0], chances[best[0]]
        # One call for each leaf, so that Ctrl-C is seen between them.
        means = [
            expectimax(self._workspaces, self._networks, leaf, effort.search_after_turn)
            for leaf in close
        ]
        return close[int(np.argmax(means))], max(means)


@kernel
def _search(
    workspaces: Records, networks: Records, observation: Floats, first: Action, budget: Budget
) -> int:
    """Returns the number of leaves."""
    workspace: Workspace = workspaces[0]
    read_observation(observation, workspace.state)
    root = read_state(workspace.state, workspace.search.layout)
    read_state(workspace.state, workspace.search_after_turn.layout)
    if first != ANY_MOVE:
        root = play(root, workspace.search.layout, card_of(first), target_of(first) == UP)
    explore(workspace.search, networks[0], root, budget)
    return workspace.search.tree.leaf_count


@kernel
def expectimax(workspaces: Records, networks: Records, leaf: Node, budget: Budget) -> float:
    """The chance of winning from a leaf, by a search for each card that may turn."""
    network: Network = networks[0]
    position, search = position_at(workspaces[0].search.tree, leaf), workspaces[0].search_after_turn
    if is_won(position, search.layout):
        return 1.0
    cards, total = unseen_cards(position), 0.0
    while cards:
        turned = turn(position, search.layout, lowest_bit(cards))
        total += chance(explore(search, network, turned, budget))
        cards = without_lowest_bit(cards)
    return total / count_bits(unseen_cards(position))


@kernel
def _write_moves(workspaces: Records, leaf: Node, first: Action) -> int:
    """Write the line to `leaf` in `moves`, and return its length."""
    workspace: Workspace = workspaces[0]
    workspace.moves[0] = first
    start = int(first != ANY_MOVE)
    return start + write_line(workspace.search.tree, leaf, workspace.moves[start:])


@kernel
def _foresee(workspaces: Records, out: Floats) -> None:
    """Play the line on the view, to name each move's target and foresee each observation."""
    workspace: Workspace = workspaces[0]
    for step in range(len(out)):
        if step:  # the last move is left unplayed, since it may turn a card
            apply_planning_move(workspace.state, int(workspace.moves[step - 1]) + 0)
        write_observation(workspace.state, out[step])
        move = int(workspace.moves[step])
        workspace.moves[step] = planning_action(
            workspace.state, card_of(move), target_of(move) == UP
        )
