"""`value` and `lookahead`: choose a line up to the next card to be turned, and follow it."""

from typing import Any, cast

import numpy as np

from klondike_env import CONCEDE, DRAW, Bools, Floats, Int64s, Rules, move_text
from klondike_env.checks import check_integer
from klondike_env.encoders.features import AT, OBSERVATION_SIZE
from ..inputs import InputCheck
from ..interface import BatchedAgent, Policy, RankedMove, batch_of_one
from ..network.weights import Weights, compiled_class, digest_arrays
from ..search.best_first import Budget
from ..search.choosing import Effort
from ..search.searcher import Plan, Searcher

DEFAULT_EFFORT = 4
MOST_EFFORT = 64
_NEGLIGIBLE = 0.001


class Planner(BatchedAgent):
    """Searches with a value network. It concedes once it finds nothing more to gain."""

    plays = "planning"
    observation = "features"

    def __init__(
        self, weights: Weights, effort: int, definition: Any = None, second: Weights | None = None
    ) -> None:
        self.weights, self.draw = weights, weights.rules.draw
        self.worker_code, self._for_dollars = definition, weights.objective == "vegas"
        self._second = second
        level = check_integer("effort", effort, 0, MOST_EFFORT)
        self.effort = (
            _effort_for_dollars(level, self.draw) if self._for_dollars else _effort_for_wins(level)
        )
        self.name, self.batch_size = ("lookahead", 1) if effort else ("value", 16)
        if not (effort or compiled_class(weights.architecture)):
            self.batch_size = 128  # torch pays only for larger batches
        weights.network(definition)  # so that a definition that does not fit shows now

    def check_rules(self, rules: Rules) -> None:
        self.weights.check_rules(rules, self.name)

    def start(self, seeds: Int64s) -> Policy:
        searcher = self.searcher(min(len(seeds), self.batch_size))
        return _PlannedGames(searcher, InputCheck(self, len(seeds)), len(seeds))

    def searcher(self, capacity: int) -> Searcher:
        network = self.weights.network(self.worker_code)
        second = self._second.network(self._second.own_definition()) if self._second else None
        return Searcher(network, self.effort, self._for_dollars, max(capacity, 1), second)

    def weights_digest(self) -> str:
        both = [self.weights, *filter(None, [self._second])]
        return digest_arrays(each.arrays[name] for each in both for name in sorted(each.arrays))

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        """The move that it plays, then the others, each with the best line that it starts.

        A line shows nothing new before its end, so no move is rated above the one played, though
        a fresh search from it may end on a luckier estimate. If the agent is about to concede and
        the mask does not offer that, only the other moves are listed.
        """
        _, observations, (mask,) = InputCheck(self, 1)([0], *batch_of_one(observation, mask))
        games = cast(_PlannedGames, self.single_game or self.start(np.zeros(1, np.int64)))
        with games.check.lock:
            (played,) = games.plans_from([0], observations)
            first = np.setdiff1d(np.flatnonzero(mask[:CONCEDE]), played.actions[:1])
            others = games.searcher.best_plans(observations.repeat(len(first), 0), first)
        others.sort(key=lambda plan: -plan.estimate)
        ranking = [self._ranked(plan, played.estimate) for plan in (played, *others)]
        return [ranked for ranked in ranking if mask[ranked.action]]

    def _ranked(self, plan: Plan, ceiling: float) -> RankedMove:
        action, *rest = plan.actions or [CONCEDE]
        unit = "dollars" if self._for_dollars else "win_chance"
        estimate: dict[str, Any] = {unit: min(plan.estimate, ceiling)}
        return RankedMove(action, move_text(action), line=tuple(map(move_text, rest)), **estimate)


class _PlannedGames:
    """The policy of a batch, which keeps what is left of each game's plan."""

    def __init__(self, searcher: Searcher, check: InputCheck, count: int) -> None:
        self.searcher, self.check = searcher, check
        self._plans: list[Plan | None] = [None] * count

    def __call__(self, games: Int64s, observations: Floats, masks: Bools) -> Int64s:
        with self.check.lock:
            games, observations, masks = self.check(games, observations, masks)
            (rows,) = (masks[:, :DRAW].any(axis=1) | ~masks[:, DRAW]).nonzero()
            plans = self.plans_from(games[rows].tolist(), observations[rows])
        actions = np.full(len(games), DRAW)  # which needs no search where it is the only move
        for row, (line, foreseen, estimate) in zip(rows.tolist(), plans, strict=True):
            self._plans[games[row]] = Plan(line[1:], foreseen[1:], estimate)
            actions[row] = line[0] if line else CONCEDE
        return actions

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


def _effort_for_wins(level: int) -> Effort:
    """That of `value` at level 0, and of `lookahead` from 1 on.

    A long search before the turn and more leaves to look past pay. A long search after it does not.
    """
    if level == 0:
        search = Budget(20, margin=0.4, negligible=_NEGLIGIBLE)
        return Effort(search, opinions=8, shortlist_spread=0.03, settled=0.98)
    work, reach = 2 * level, 1.4 * level**0.5
    return Effort(
        search=Budget(50 * work, margin=0.6 + 0.2 * reach, negligible=_NEGLIGIBLE),
        candidates=1 + work,
        opinions=4 + work,
        shortlist_spread=0.02 * reach,
        spread=0.015 * reach,
        search_after_turn=Budget(max(level // 4, 1), margin=0.3, nodes=256, negligible=_NEGLIGIBLE),
        settled=1 - 0.08 / (4 + work),
    )


def _effort_for_dollars(level: int, draw: int) -> Effort:
    """A draw is a move here, so lines are longer, and a first estimate is further off."""
    turn_odds = 1.1  # left to its estimates, a player keeps drawing where it should turn a card
    if level == 0:
        search = Budget(80, margin=0.6, negligible=_NEGLIGIBLE)
        return Effort(search, opinions=4, shortlist_spread=0.01, turn_odds=turn_odds)
    work = 2 * level if draw == 3 else level  # in draw-1 a search adds little to `value`
    return Effort(
        search=Budget(80 + 24 * work, margin=0.8, negligible=_NEGLIGIBLE),
        candidates=3 + work,
        opinions=6 + 2 * work,
        spread=0.05 * work**0.5,
        search_after_turn=Budget(4 * work, margin=0.4, nodes=256, negligible=_NEGLIGIBLE),
        first_share=0.25,
        turn_odds=turn_odds,
    )


# A player that counts no passes uses several, so it does better only from this many on, by draw.
MANY_PASSES = {1: 6, 3: 7}
_LAST_PASSES = 3  # which it leaves to one that counts them


class SparePasses(BatchedAgent):
    """Plays to win, as if there were no limit, until few passes are left or it sees no way on.

    From there it plays for dollars.
    """

    plays = "planning"
    observation = "features"

    def __init__(self, unlimited: BatchedAgent, limited: Planner) -> None:
        self._unlimited, self._limited = unlimited, limited
        self.name, self.draw, self.batch_size = limited.name, limited.draw, limited.batch_size

    def check_rules(self, rules: Rules) -> None:
        self._limited.check_rules(rules)

    def weights_digest(self) -> str:
        return f"{self._unlimited.weights_digest()}{self._limited.weights_digest()}"

    def start(self, seeds: Int64s) -> Policy:
        return self._joined(self._unlimited.start(seeds), self._limited.start(seeds), len(seeds))

    def reset(self, seed: int = 0) -> None:
        """The single game is both planners' own too, so that a ranking knows their plans."""
        self._unlimited.reset(seed)
        self._limited.reset(seed)
        self.single_game = self._joined(self._unlimited.single_game, self._limited.single_game, 1)

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        observations, masks = batch_of_one(observation, mask)
        (looks,), (wins,) = _stages(observations)
        if looks:
            return [RankedMove(DRAW, "draw")]
        ranking = self._unlimited.ranked_moves(_endless(observations)[0], masks[0]) if wins else []
        has_way_on = ranking and ranking[0].action != CONCEDE
        return ranking if has_way_on else self._limited.ranked_moves(observation, mask)

    def _joined(self, unlimited: Any, limited: Any, count: int) -> Policy:
        check = InputCheck(self, count)

        def policy(games: Int64s, observations: Floats, masks: Bools) -> Int64s:
            with check.lock:
                games, observations, masks = check(games, observations, masks)
            looks, rows = _stages(observations)
            actions = np.where(looks, DRAW, CONCEDE)
            actions[rows] = unlimited(games[rows], _endless(observations[rows]), masks[rows])
            rows = actions == CONCEDE
            actions[rows] = limited(games[rows], observations[rows], masks[rows])
            return actions

        return policy


def _endless(observations: Floats) -> Floats:
    return np.where(np.arange(OBSERVATION_SIZE) == AT.passes_left, 0, observations)


def _stages(observations: Floats) -> tuple[Bools, Bools]:
    """Of the games with passes to spare: those that have yet to see the stock, and the others."""
    has_spare = observations[:, AT.passes_left] < 1 / (_LAST_PASSES + 0.5)
    has_unseen = observations[:, AT.never_drawn] > 0
    return has_spare & has_unseen, has_spare & ~has_unseen
