"""`value` and `lookahead`: choose a line up to the next card to be turned, and follow it."""

from typing import cast

import numpy as np

from klondike_agents.interface import BatchedAgent, Policy, RankedMove, batch_of_one
from klondike_agents.network.weights import Weights
from klondike_agents.search.best_first import Budget
from klondike_agents.search.expectimax import Effort, Plan, Searcher
from klondike_env.checks import check_integer
from klondike_env.compiler.records import Bools, Floats, Int64s
from klondike_env.engine.actions import CONCEDE
from klondike_env.notation import move_text
from klondike_env.rules import Rules

DEFAULT_EFFORT = 4
MOST_EFFORT = 64


def effort_at(level: int) -> Effort:
    """The work of `value` at level 0, and of `lookahead` from 1 on."""
    if level == 0:
        return Effort(Budget(expansions=20, margin=0.4))
    return Effort(
        search=Budget(expansions=16 + 8 * level, margin=0.7),
        candidates=1 + level,
        spread=0.02 * level**0.5,
        search_after_turn=Budget(expansions=level, margin=0.3, nodes=256),
    )


class Planner(BatchedAgent):
    """Searches with a value network. It concedes once it finds no way to turn a card."""

    plays = "planning"

    def __init__(self, weights: Weights, effort: int) -> None:
        self.weights, self.draw = weights, weights.rules.draw
        self.effort = effort_at(check_integer("effort", effort, 0, MOST_EFFORT))
        self.name, self.batch_size = ("lookahead", 1) if effort else ("value", 16)

    def check_rules(self, rules: Rules) -> None:
        self.weights.check_rules(rules, self.name)

    def start(self, seeds: Int64s) -> Policy:
        return _Games(Searcher(self.weights.arrays, self.effort), len(seeds))

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        """The move that it plays, then the others, each with the best line that it starts.

        A line shows nothing new before its end, so no move is rated above the one played, though
        a fresh search from it may end on a luckier estimate.
        """
        (observation,), (mask,) = batch_of_one(observation, mask)
        games = cast(_Games, self._own_game or self.start(np.zeros(1, np.int64)))
        played = games.plan_from(0, observation)
        others = [
            games.searcher.best_plan(observation, action)
            for action in np.flatnonzero(mask[:CONCEDE]).tolist()
            if [action] != played.actions[:1]
        ]
        others.sort(key=lambda line: -line.win_chance)
        return [_ranked(line, played.win_chance) for line in (played, *others)]


class _Games:
    """The policy of a batch, which keeps what is left of each game's line."""

    def __init__(self, searcher: Searcher, count: int) -> None:
        self.searcher = searcher
        self._lines: list[Plan | None] = [None] * count

    def __call__(self, games: Int64s, observations: Floats, masks: Bools) -> Int64s:
        return np.array(list(map(self._act, games.tolist(), observations)))

    def plan_from(self, game: int, observation: Floats) -> Plan:
        """The line under way, if it foresaw this observation, or else a new one."""
        line = self._lines[game]
        if line and line.actions and line.observations[0].tobytes() == observation.tobytes():
            return line
        return self.searcher.best_plan(observation)

    def _act(self, game: int, observation: Floats) -> int:
        actions, observations, win_chance = self.plan_from(game, observation)
        self._lines[game] = Plan(actions[1:], observations[1:], win_chance)
        return actions[0] if actions else CONCEDE


def _ranked(line: Plan, ceiling: float) -> RankedMove:
    action, *rest = line.actions or [CONCEDE]
    win_chance = min(line.win_chance, ceiling)
    return RankedMove(action, move_text(action), None, win_chance, tuple(map(move_text, rest)))
