"""The adapter through which an agent that chooses planning moves plays a table id.

The adapter plays the table moves that need no decision: the opening look through the stock, the
draws or the split that each planning move implies, and the finish. In between it asks the agent,
with the observation and the mask that a planning id would give.
"""

from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from klondike_env import ACTIONS, Bools, Floats, Int8s, Int64s, Rules, move_text
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.encoders.features import read_observation
from klondike_env.encoders.registry import encoder_for
from klondike_env.engine.actions import is_among
from klondike_env.engine.expansion import (
    NO_MOVE,
    Expansion,
    begin_move,
    can_begin_move,
    next_implied_move,
    play_table_moves,
    restart_expansion,
    write_planning_mask,
)
from klondike_env.engine.planning import planning_moves
from klondike_env.engine.state import State
from klondike_env.notation import check_action
from klondike_env.rules import read_rules
from klondike_env.text.typed_moves import action_in
from .answers import IllegalActionError, illegal_choice, read_answers
from .inputs import InputCheck
from .interface import BatchedAgent, Policy, RankedMove, batch_of_one, observation_of, start_policy

_ALL_FINE = -1


class PlanningAdapter(BatchedAgent):
    """Plays a table id from `"features"`, and asks `inner` for each planning move.

    `inner` is shown the observation that it takes, which need not be `"features"`.
    """

    plays = "table"
    observation = "features"

    def __init__(self, inner: BatchedAgent) -> None:
        self.inner = inner
        encoder_for(observation_of(inner) or "features", planning=True)  # or raise, as for pixels
        self.name, self.draw = inner.name, inner.draw
        self.batch_size, self.thread_safe = inner.batch_size, inner.thread_safe

    @property
    def runs_user_code(self) -> bool:
        return self.inner.runs_user_code

    def check_rules(self, rules: Rules) -> None:
        self.inner.check_rules(rules)

    def start(self, seeds: Int64s) -> Policy:
        return _AdaptedGames(self, start_policy(self.inner, seeds), len(seeds))

    def reset(self, seed: int = 0) -> None:
        """Begin the inner agent's single game too, so that its ranking knows its plans."""
        self.inner.reset(seed)
        choose = self.inner.single_game or start_policy(self.inner, np.array([seed]))
        self.single_game = _AdaptedGames(self, choose, 1)

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        """Return the inner agent's ranking, or just the planning move that is under way."""
        if self.single_game is None:
            self.reset()
        assert isinstance(self.single_game, _AdaptedGames)
        return self.single_game.ranked_moves(*batch_of_one(observation, mask))


def decider_of(agent: BatchedAgent) -> BatchedAgent:
    """Return the agent that makes the choices: the one inside an adapter, or else `agent`."""
    return agent.inner if isinstance(agent, PlanningAdapter) else agent


def with_implied_moves(view: State, ranked: RankedMove) -> RankedMove:
    """Add to a ranked planning move the table moves that come before it. This changes `view`."""
    move = check_action(ranked.action)
    if not is_among(planning_moves(view), move):
        return ranked
    before = list(takewhile(lambda action: action != move, play_table_moves(view, move)))
    return replace(ranked, action=[*before, move][0], chores=tuple(map(move_text, before)))


class _Implied(NamedTuple):
    """What the planning game implies next, with a row for each game that is to move."""

    actions: Int64s  # the next table move, or `NO_MOVE` where the agent has to choose
    views: Records
    masks: Bools  # of planning moves, where the agent has to choose


class _AdaptedGames:
    """The adapter's policy. It remembers the planning move that is under way in each game."""

    def __init__(self, adapter: PlanningAdapter, choose: Policy, games: int) -> None:
        self._inner, self._choose, self._check = adapter.inner, choose, InputCheck(adapter, games)
        self._observation = observation_of(self._inner) or "features"
        self._expansions = Expansion.array(games)  # one with an empty history is a new game's

    def __call__(self, games: Int64s, observations: Floats, masks: Bools) -> Int64s:
        with self._check.lock:
            return self._play(*self._check(games, observations, masks)[:2])

    def ranked_moves(self, observations: Floats, masks: Bools) -> list[RankedMove]:
        """Rank the moves in a batch of one game, without changing what is remembered of it."""
        with self._check.lock:
            games, observations, _ = self._check([0], observations, masks)
            expansions = self._expansions.copy()
        under_way = int(expansions["move"][0]) if expansions["history"]["length"][0] else NO_MOVE
        implied = self._implied_moves(expansions, games, observations)
        (action,) = implied.actions.tolist()
        if action == NO_MOVE:
            shown = self._shown(observations, implied, games)
            ranking = self._inner.ranked_moves(shown[0], implied.masks[0])
        elif under_way != NO_MOVE and is_among(planning_moves(implied.views[0]), under_way):
            ranking = [RankedMove(under_way, move_text(under_way))]
        else:
            return [RankedMove(action, move_text(action))]
        return [with_implied_moves(implied.views.copy()[0], ranked) for ranked in ranking]

    def _play(self, games: Int64s, observations: Floats) -> Int64s:
        implied = self._implied_moves(self._expansions, games, observations)
        actions, views, masks = implied
        (rows,) = (actions == NO_MOVE).nonzero()
        if not len(rows):
            return actions
        moves = read_answers(
            self._choose(games[rows], self._shown(observations, implied, rows), masks[rows]),
            len(rows),
            lambda index, text: action_in(views[rows[index]], text, planning=True),
        ).checked()
        index = _begin_moves(self._expansions, games, views, rows, moves, actions)
        if index != _ALL_FINE:
            fault = illegal_choice(moves[index], masks[rows[index]], planning=True)
            raise IllegalActionError(fault)
        return actions

    def _implied_moves(self, expansions: Records, games: Int64s, observations: Floats) -> _Implied:
        actions, views = np.empty_like(games), State.array(len(games))
        masks = np.zeros((len(games), ACTIONS), np.int8)
        if (row := _read_views(observations, views)) != _ALL_FINE:
            batch_of_one(observations[row], masks[row])  # which raises, and says what is wrong
        for row in (expansions["history"]["length"][games] == 0).nonzero()[0]:  # a new game
            self._inner.check_rules(read_rules(views[row]))
            restart_expansion(expansions[games[row]])
        _write_implied_moves(expansions, games, views, masks, actions)
        return _Implied(actions, views, masks.view(np.bool_))

    def _shown(self, observations: Floats, implied: _Implied, rows: Int64s) -> Any:
        """Return the observations of `rows`, of the kind that the inner agent takes."""
        if self._observation == "features":
            return observations[rows]
        encoder = encoder_for(self._observation, planning=True)
        return encoder.encode(implied.views[rows], implied.masks[rows])


@kernel
def _read_views(observations: Floats, out: Records) -> int:
    """Read each observation. Return the first row that shows no position, or `_ALL_FINE`."""
    for row in range(len(observations)):
        if not read_observation(observations[row], out[row]):
            return row
    return _ALL_FINE


@kernel
def _write_implied_moves(
    expansions: Records, games: Int64s, views: Records, masks: Int8s, out: Int64s
) -> None:
    for row in range(len(games)):
        out[row] = next_implied_move(expansions[games[row]], views[row])
        if out[row] == NO_MOVE:
            mask_repeats = True  # as the planning ids do by default
            write_planning_mask(expansions[games[row]], views[row], mask_repeats, masks[row])


@kernel
def _begin_moves(
    expansions: Records, games: Int64s, views: Records, rows: Int64s, moves: Int64s, out: Int64s
) -> int:
    """Write the first table move of each planning move.

    Return the index of the first illegal planning move, or `_ALL_FINE`.
    """
    for index in range(len(rows)):
        row = rows[index]
        if not can_begin_move(views[row], moves[index]):
            return index
        out[row] = begin_move(expansions[games[row]], views[row], moves[index])
    return _ALL_FINE
