"""The adapter through which an agent that thinks in planning moves plays the table.

It does the chores itself: the opening look, the draws and splits that a planning move needs,
and the finish. In between it asks the agent, with the observation and the mask that the planning
environment would give.
"""

import copy
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple, cast

import numpy as np

from klondike_env import ACTIONS, Bools, Floats, Int8s, Int64s, Rules, move_text
from klondike_env.checks import InputError
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Records
from klondike_env.encoders.features import read_observation
from klondike_env.encoders.registry import encoder_for
from klondike_env.engine.actions import is_among
from klondike_env.engine.chores import (
    ASK,
    ChoreState,
    begin_move,
    can_begin_move,
    next_chore,
    restart_chores,
    write_planning_mask,
)
from klondike_env.engine.planning import next_table_move, planning_moves
from klondike_env.engine.rules import apply_move
from klondike_env.engine.state import UNLIMITED, State
from klondike_env.rules import allows_planning, check_planning, read_rules
from klondike_env.text.notation import check_action
from klondike_env.text.typed_moves import action_in
from .answers import IllegalActionError, illegal_choice, read_answers
from .inputs import InputCheck
from .interface import BatchedAgent, Policy, RankedMove, batch_of_one, observation_of, start_policy
from .wrappers import AgentLike, as_batched

_ALL_FINE = -1


def planning(agent: AgentLike) -> BatchedAgent:
    """Let an agent that chooses planning moves play the table ids.

    It needs unlimited passes and `split_runs`. An agent that is already adapted is returned.
    """
    inner = as_batched(agent)
    if isinstance(inner, PlanningAdapter):
        return inner
    if inner.plays == "table":
        raise InputError(f"{inner.name} chooses table moves, not planning moves")
    return PlanningAdapter(inner)


def decider_of(agent: BatchedAgent) -> BatchedAgent:
    """The agent that makes the choices: an adapter's inner one, or else `agent` itself."""
    return agent.inner if isinstance(agent, PlanningAdapter) else agent


class _Chores(NamedTuple):
    """A row for each game that is to move."""

    actions: Int64s  # the next table move, or `ASK`
    views: Records
    masks: Bools  # of planning moves, where the agent is to be asked


class PlanningAdapter(BatchedAgent):
    """Plays the table from `"features"`, and shows `inner` the observation that it takes."""

    plays = "table"
    observation = "features"

    def __init__(self, inner: BatchedAgent) -> None:
        self.inner, self._shown = inner, observation_of(inner) or "features"
        encoder_for(self._shown, planning=True)
        self.name, self.draw = inner.name, inner.draw
        self.batch_size, self.thread_safe = inner.batch_size, inner.thread_safe

    @property
    def runs_user_code(self) -> bool:
        return self.inner.runs_user_code

    def check_rules(self, rules: Rules) -> None:
        if allows_planning(self.inner._planning_rules):
            check_planning(rules, f"{self.name} thinks in planning moves, which need")
        self.inner.check_rules(rules)

    def start(self, seeds: Int64s) -> Policy:
        return _AdaptedGames(self, start_policy(self.inner, seeds), len(seeds))

    def reset(self, seed: int = 0) -> None:
        """The single game is the inner agent's own too, so that its ranking knows its plans."""
        self.inner.reset(seed)
        self._own_game = _AdaptedGames(self, cast(Policy, self.inner._own_game), 1)

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        """The inner agent's ranking. During a chore there is one move, with no estimate."""
        games, observations, _ = InputCheck(self, 1)([0], *batch_of_one(observation, mask))
        chore_states = getattr(self._own_game, "chore_states", ChoreState.array(1)).copy()
        goal = int(chore_states["move"][0]) if chore_states["history"]["length"][0] else ACTIONS
        chores = self._do_chores(chore_states, games, observations)
        (action,) = chores.actions.tolist()
        if action == ASK:
            shown = self._show(observations, chores, games)
            ranking = self.inner.ranked_moves(shown[0], chores.masks[0])
        elif is_among(planning_moves(chores.views[0]), goal):
            ranking = [RankedMove(goal, move_text(goal))]
        else:
            return [RankedMove(action, move_text(action))]
        return [with_chores(chores.views.copy()[0], ranked) for ranked in ranking]

    def _do_chores(self, chore_states: Records, games: Int64s, observations: Floats) -> _Chores:
        actions, views = np.empty_like(games), State.array(len(games))
        masks, own = np.empty((len(games), ACTIONS), np.int8), self.inner._planning_rules
        rules = self.draw or 0, own.passes or UNLIMITED, own.split_runs
        if (row := _read_views(observations, rules, views)) != _ALL_FINE:
            batch_of_one(observations[row], masks[row])
            self.check_rules(read_rules(views[row]))
        _write_chores(chore_states, games, views, masks, actions)
        return _Chores(actions, views, masks.view(np.bool_))

    def _show(self, observations: Floats, chores: _Chores, rows: Int64s) -> Any:
        if self._shown == "features":
            return observations[rows]
        return encoder_for(self._shown, planning=True).encode(
            chores.views[rows], chores.masks[rows]
        )


class _AdaptedGames:
    def __init__(self, adapter: PlanningAdapter, choose: Policy, games: int) -> None:
        self._adapter, self._choose, self._check = adapter, choose, InputCheck(adapter, games)
        self.chore_states = ChoreState.array(games)

    def __call__(self, games: Int64s, observations: Floats, masks: Bools) -> Int64s:
        with self._check.lock:
            return self._play(*self._check(games, observations, masks)[:2])

    def _play(self, games: Int64s, observations: Floats) -> Int64s:
        chores = self._adapter._do_chores(self.chore_states, games, observations)
        actions, views, masks = chores
        (rows,) = (actions == ASK).nonzero()
        if not len(rows):
            return actions
        shown = self._adapter._show(observations, chores, rows)
        moves = read_answers(
            self._choose(games[rows], shown, masks[rows]),
            len(rows),
            lambda index, text: action_in(views[rows[index]], text, planning=True),
        ).checked()
        index = _begin_moves(self.chore_states, games, views, rows, moves, actions)
        if index != _ALL_FINE:
            raise IllegalActionError(illegal_choice(moves[index], masks[rows[index]], True))
        return actions


def with_chores(view: State, ranked: RankedMove) -> RankedMove:
    """A planning move as it is played from `view`, which the chores change."""
    if not is_among(planning_moves(view), check_action(ranked.action)):
        return ranked
    chores = []
    while (chore := next_table_move(view, ranked.action)) != ranked.action:
        apply_move(view, chore)
        chores.append(chore)
    first = chores[0] if chores else ranked.action
    return replace(ranked, action=first, chores=tuple(map(move_text, chores)))


@kernel
def _read_views(observations: Floats, rules: tuple[int, int, bool], out: Records) -> int:
    """Returns the first row that is no position under these rules. A draw of 0 is either."""
    draw, passes, split_runs = rules
    unplayable = _ALL_FINE
    for row in range(len(observations) - 1, -1, -1):
        view = out[row]
        if not (
            read_observation(observations[row], view)
            and (view.passes, view.split_runs) == (passes, split_runs)
            and draw in (0, view.draw)
        ):
            unplayable = row
    return unplayable


@kernel
def _write_chores(
    chore_states: Records, games: Int64s, views: Records, masks: Int8s, out: Int64s
) -> None:
    for row in range(len(games)):
        chore_state = chore_states[games[row]]
        if chore_state.history.length == 0:
            restart_chores(chore_state)
        out[row] = next_chore(chore_state, views[row])
        if out[row] == ASK:
            write_planning_mask(chore_state, views[row], True, masks[row])


@kernel
def _begin_moves(
    chore_states: Records, games: Int64s, views: Records, rows: Int64s, moves: Int64s, out: Int64s
) -> int:
    """Write the first table move of each planning move. Returns the index of an illegal one."""
    for index in range(len(rows)):
        row = rows[index]
        if not can_begin_move(views[row], moves[index]):
            return index
        out[row] = begin_move(chore_states[games[row]], views[row], moves[index])
    return _ALL_FINE


def fit_to_table(agent: BatchedAgent, rules: Rules, plans: bool) -> BatchedAgent:
    """`agent`, once it has accepted the rules. `plans` decides for one that plays either moves."""
    if agent.plays == "planning" or (plans and agent.plays == "either"):
        agent = planning(agent)
    agent.check_rules(rules)
    check_trained_with(agent, asdict(rules))
    return agent


def fit_to_planning_ids(agent: BatchedAgent, rules: Rules) -> BatchedAgent:
    """`agent` without an adapter, once it has accepted the rules."""
    check_planning(rules, "the planning ids have")
    agent = decider_of(fit_to_table(planning(agent), rules, True))
    if agent.plays == "either":  # so that no table takes it for one that chooses table moves
        agent = copy.copy(agent)
        agent.plays = "planning"
    return agent


def check_trained_with(agent: BatchedAgent, asked: Mapping[str, Any]) -> None:
    for name, value in asked.items():
        if (trained := decider_of(agent)._trained_with.get(name, value)) != value:
            raise InputError(
                f"{agent.name} was trained for {name}={trained}, not {name}={value}: ask for that, "
                "or name its file with the option other_rules=true"
            )
