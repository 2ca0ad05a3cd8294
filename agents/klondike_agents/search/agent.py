"""`SearchAgent`: choose a line of play up to the next card to be turned, and follow it."""

from typing import Any, Unpack, cast

import numpy as np

from klondike_env import CONCEDE, DRAW, Bools, Floats, Int64s, Rules, move_text
from klondike_env.checks import check_choice, check_integer, with_keywords
from klondike_env.rules import RuleKeywords, check_same_rules
from ..inputs import InputCheck
from ..interface import BatchedAgent, Policy, RankedMove, batch_of_one
from ..network.functions import FunctionNetwork, ValueFunction
from ..network.weights import Network
from .effort import MOST_EFFORT, effort_for_dollars, effort_for_wins
from .searcher import Plan, Searcher

_GAMES_AT_ONCE, _GAMES_WITH_EXPECTIMAX = 512, 256  # the latter is divided by the effort


class SearchAgent(BatchedAgent):
    """The search of `value` and `lookahead`, over a value function of your own.

    The agent searches the known cards best first, up to the next card that would turn, and follows
    the line whose end has the highest value. It concedes once it finds nothing more to gain. The
    searches of many games run side by side and share each call of the function.

    Args:
        value: A function from a batch of `CardFeatures`, as NumPy arrays, to one logit for each
            position; or a PyTorch module, which gets tensors. The positions are afterstates, with
            the features of `card_features(..., kind="value")`. Batches are padded to a few fixed
            sizes, so a jitted function compiles only a few times.
        effort: 0 searches as `value` does. From 1 to 64, the best lines are also compared by
            expectimax over the next card, as `lookahead` does at 4.
        objective: What the logits stand for. `"win"` is the probability of winning, and `"vegas"`
            the share of the cards still down that will reach the foundations. The default is
            `"vegas"` where passes are limited.
        second_opinion: Another such function. The best few leaves get the mean of the two.
        draw, passes, worry_back, split_runs: The rules that it plays.

    Example:
        ```python
        def few_unseen_cards(features):
            return 2 - 0.2 * features.cards[:, :, 0].sum(axis=1)


        evaluate(SearchAgent(few_unseen_cards, draw=1), draw=1, deals="validation:100")
        ```
    """

    name = "search"
    plays = "planning"
    observation = "features"

    @with_keywords(Rules)
    def __init__(
        self,
        value: ValueFunction,
        effort: int = 0,
        *,
        objective: str | None = None,
        second_opinion: ValueFunction | None = None,
        **rules: Unpack[RuleKeywords],
    ) -> None:
        self.value, self.second_opinion = value, second_opinion
        self.rules = Rules().replace(**rules)
        self.draw = self.rules.draw
        check_choice("objective", objective, (None, "win", "vegas"))
        self.for_dollars = objective == "vegas" if objective else self.rules.passes is not None
        level = check_integer("effort", effort, 0, MOST_EFFORT)
        self.effort = (
            effort_for_dollars(level, self.draw) if self.for_dollars else effort_for_wins(level)
        )
        self.batch_size = _GAMES_WITH_EXPECTIMAX // level if level else _GAMES_AT_ONCE
        self.searcher(1)  # raises now if `value` cannot serve as a value function

    @property
    def runs_user_code(self) -> bool:
        return True

    def network(self, value: Any) -> Network:
        """Return `value` or `second_opinion` as a forward pass for one thread."""
        return FunctionNetwork(value)

    def searcher(self, capacity: int) -> Searcher:
        """Return a searcher for one thread, with room for so many games."""
        second = None if self.second_opinion is None else self.network(self.second_opinion)
        first, room = self.network(self.value), max(capacity, 1)
        return Searcher(first, self.effort, self.for_dollars, room, second)

    def check_rules(self, rules: Rules) -> None:
        check_same_rules(self.rules, rules, f"{self.name} was made for")

    def start(self, seeds: Int64s) -> Policy:
        searcher = self.searcher(min(len(seeds), self.batch_size))
        return _PlannedGames(searcher, InputCheck(self, len(seeds)), len(seeds))

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        """Return the move that the agent plays and then the others, each with its best line.

        No move is rated above the one played. A fresh search from another move may end on a higher
        estimate, but that is noise, since a line shows nothing new before its end. If the agent is
        about to concede and the mask does not offer that, only the other moves are listed.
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
        unit = "dollars" if self.for_dollars else "win_chance"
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
        actions = np.full(len(games), DRAW)  # kept where drawing is the only move
        for row, (line, foreseen, estimate) in zip(rows.tolist(), plans, strict=True):
            self._plans[games[row]] = Plan(line[1:], foreseen[1:], estimate)
            actions[row] = line[0] if line else CONCEDE
        return actions

    def plans_from(self, games: list[int], observations: Floats) -> list[Plan]:
        """Return each game's current plan if that foresaw this observation, or else a new plan."""
        plans = list(map(self._plan_under_way, games, observations))
        rows = [row for row, plan in enumerate(plans) if plan is None]
        new = iter(self.searcher.best_plans(observations[rows]) if rows else ())
        return [plan or next(new) for plan in plans]

    def _plan_under_way(self, game: int, observation: Floats) -> Plan | None:
        plan = self._plans[game]
        if plan and plan.actions and plan.observations[0].tobytes() == observation.tobytes():
            return plan
        return None
