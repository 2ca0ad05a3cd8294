"""`value` and `lookahead`: choose a line up to the next card to be turned, and follow it."""

from typing import Any, cast

import numpy as np

from klondike_agents.inputs import InputCheck
from klondike_agents.interface import BatchedAgent, Policy, RankedMove, batch_of_one
from klondike_agents.learned.effort import MOST_EFFORT, effort_at
from klondike_agents.network.architectures import compiled_class
from klondike_agents.network.inference import Network, build_network
from klondike_agents.network.weights import Weights
from klondike_agents.search.searcher import Plan, Searcher
from klondike_env.checks import check_integer
from klondike_env.compiler.records import Bools, Floats, Int64s
from klondike_env.engine.actions import CONCEDE
from klondike_env.notation import move_text
from klondike_env.rules import Rules


class Planner(BatchedAgent):
    """Searches with a value network. It concedes once it finds nothing more to gain."""

    plays = "planning"
    observation = "features"

    def __init__(
        self, weights: Weights, effort: int, definition: Any = None, second: Weights | None = None
    ) -> None:
        self.weights, self.draw, self._definition = weights, weights.rules.draw, definition
        self._planning_rules, self._second = weights.rules, second
        level = check_integer("effort", effort, 0, MOST_EFFORT)
        self.effort = effort_at(level, weights)
        self.name, self.batch_size = ("lookahead", 1) if effort else ("value", 16)
        if not (effort or compiled_class(weights.architecture)):
            self.batch_size = 128  # torch pays only for larger batches
        self._networks()  # so that a missing definition shows now

    def check_rules(self, rules: Rules) -> None:
        self.weights.check_rules(rules, self.name)

    def start(self, seeds: Int64s) -> Policy:
        count = len(seeds)
        return _Games(self.searcher(min(count, self.batch_size)), InputCheck(self, count), count)

    def searcher(self, capacity: int) -> Searcher:
        network, second = self._networks()
        for_dollars = self.weights.objective == "vegas"
        return Searcher(network, self.effort, for_dollars, max(capacity, 1), second)

    def _networks(self) -> tuple[Network, Network | None]:
        second = build_network(self._second) if self._second else None
        return build_network(self.weights, self._definition), second

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        """The move that it plays, then the others, each with the best line that it starts.

        A line shows nothing new before its end, so no move is rated above the one played, though
        a fresh search from it may end on a luckier estimate.
        """
        _, observations, (mask,) = InputCheck(self, 1)([0], *batch_of_one(observation, mask))
        games = cast(_Games, self._own_game or self.start(np.zeros(1, np.int64)))
        with self._one_thread():
            (played,) = games.plans_from([0], observations)
            first = np.setdiff1d(np.flatnonzero(mask[:CONCEDE]), played.actions[:1])
            others = games.searcher.best_plans(
                observations.repeat(len(first), 0), first.astype(np.int64)
            )
        others.sort(key=lambda plan: -plan.estimate)
        return [self._ranked(plan, played.estimate) for plan in (played, *others)]

    def _ranked(self, plan: Plan, ceiling: float) -> RankedMove:
        action, *rest = plan.actions or [CONCEDE]
        unit = "dollars" if self.weights.objective == "vegas" else "win_chance"
        estimate: dict[str, Any] = {unit: min(plan.estimate, ceiling)}
        return RankedMove(action, move_text(action), line=tuple(map(move_text, rest)), **estimate)


class _Games:
    """The policy of a batch, which keeps what is left of each game's plan."""

    def __init__(self, searcher: Searcher, check: InputCheck, count: int) -> None:
        self.searcher, self._check = searcher, check
        self._plans: list[Plan | None] = [None] * count

    def __call__(self, games: Int64s, observations: Floats, masks: Bools) -> Int64s:
        with self._check.lock:
            games, observations, _ = self._check(games, observations, masks)
            plans = self.plans_from(games.tolist(), observations)
        for game, (actions, foreseen, estimate) in zip(games.tolist(), plans, strict=True):
            self._plans[game] = Plan(actions[1:], foreseen[1:], estimate)
        return np.array([plan.actions[0] if plan.actions else CONCEDE for plan in plans])

    def plans_from(self, games: list[int], observations: Floats) -> list[Plan]:
        """Each game's plan under way, if it foresaw this observation, or else a new one."""
        plans = list(map(self._plan_under_way, games, observations))
        rows = [row for row, plan in enumerate(plans) if plan is None]
        new = iter(self.searcher.best_plans(observations[rows]) if rows else ())
        return [plan or next(new) for plan in plans]

    def _plan_under_way(self, game: int, observation: Floats) -> Plan | None:
        plan = self._plans[game]
        if plan and plan.actions and plan.observations[0].tobytes() == observation.tobytes():
            return plan
        return None
