"""The adapter through which an agent that thinks in planning moves plays the table.

It does the chores itself: the opening look, the draws and splits that a planning move needs,
and the finish. In between it asks the agent, with the observation and the mask that the planning
environment would give.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from klondike_agents.interface import (
    BatchedAgent,
    IllegalActionError,
    Policy,
    RankedMove,
    batch_of_one,
    checked_actions,
)
from klondike_agents.wrappers import AgentLike, as_batched
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Bools, Floats, Int8s, Int64s, Record, Records
from klondike_env.encoders.features import read_observation
from klondike_env.engine.actions import (
    CONCEDE,
    DRAW,
    Action,
    is_among,
    movable_cards,
    write_mask,
)
from klondike_env.engine.history import History, record_move, restart_history, without_repeats
from klondike_env.engine.planning import (
    is_as_good_as_won,
    next_finishing_move,
    next_table_move,
    planning_moves,
)
from klondike_env.engine.rules import apply_move, is_won
from klondike_env.engine.state import UNLIMITED, State
from klondike_env.notation import move_text
from klondike_env.rules import (
    PLANNING_RULES,
    Rules,
    allows_planning,
    read_rules,
    rule_against_planning,
)

_ASK = -1  # in place of a table move: the agent must choose
_WRONG_RULES = -2
_ALL_LEGAL = -1


def planning(agent: AgentLike) -> BatchedAgent:
    """Let an agent that chooses planning moves play the table ids.

    It needs unlimited passes and `split_runs`. An agent that is already adapted is returned.
    """
    inner = as_batched(agent)
    if isinstance(inner, PlanningAdapter):
        return inner
    if inner.plays == "table":
        raise ValueError(f"{inner.name} chooses table moves, not planning moves")
    return PlanningAdapter(inner)


class PlanningAdapter(BatchedAgent):
    """Plays the table. `inner` is the agent that plays the planning ids."""

    plays = "table"

    def __init__(self, inner: BatchedAgent) -> None:
        self.inner = inner
        self.name, self.draw = inner.name, inner.draw
        self.batch_size, self.thread_safe = inner.batch_size, inner.thread_safe

    @property
    def runs_user_code(self) -> bool:
        return self.inner.runs_user_code

    def check_rules(self, rules: Rules) -> None:
        own = self.inner._planning_rules
        if allows_planning(own) and (rule := rule_against_planning(rules)):
            raise ValueError(
                f"{self.name} cannot play with {rule}={getattr(rules, rule)}: "
                f"it thinks in planning moves, which need {rule}={PLANNING_RULES[rule]}"
            )
        self.inner.check_rules(rules)

    def start(self, seeds: Int64s) -> Policy:
        return _Batch(self, self.inner.start(seeds), len(seeds))

    def reset(self, seed: int = 0) -> None:
        """The single game is the inner agent's own too, so that its ranking knows its plans."""
        self.inner.reset(seed)
        self._own_game = _Batch(self, cast(Policy, self.inner._own_game), 1)

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        """The inner agent's ranking. During a chore there is one move, with no estimate."""
        observations, masks = batch_of_one(observation, mask)
        errands = cast(_Batch, self._own_game).errands.copy() if self._own_game else _new_errands(1)
        goal = int(errands["move"][0])
        (action,) = self.do_chores(errands, np.zeros(1, np.int64), observations, masks).tolist()
        if action == _ASK:
            ranking = self.inner.ranked_moves(observations[0], masks[0])
        elif is_among(planning_moves(errands[0].state), goal):
            ranking = [RankedMove(goal, move_text(goal))]
        else:
            return [RankedMove(action, move_text(action))]
        return [_with_chores(errands, ranked) for ranked in ranking]

    def do_chores(
        self, errands: Records, games: Int64s, observations: Floats, out: Bools
    ) -> Int64s:
        """Each game's next table move, or `_ASK` with its planning mask written to `out`."""
        actions = np.empty_like(games)
        own = self.inner._planning_rules
        rules = self.draw or 0, own.passes or UNLIMITED, own.split_runs
        if not _do_chores(errands, games, observations, rules, out.view(np.int8), actions):
            self.check_rules(read_rules(errands[games[actions.argmin()]].state))
        return actions


class Errand(Record):
    """What the adapter keeps during one game."""

    state: State  # as the player sees it
    history: History  # of planning positions, which is not that of the table
    move: Action  # the planning move under way, or CONCEDE for none


class _Batch:
    def __init__(self, adapter: PlanningAdapter, choose: Policy, games: int) -> None:
        self.adapter, self.choose = adapter, choose
        self.errands = _new_errands(games)

    def __call__(self, games: Int64s, observations: Floats, masks: Bools) -> Int64s:
        planning_masks = np.empty(masks.shape, np.bool_)
        actions = self.adapter.do_chores(self.errands, games, observations, planning_masks)
        (rows,) = (actions == _ASK).nonzero()
        if len(rows):
            asked = games[rows]
            chosen = self.choose(asked, observations[rows], planning_masks[rows])
            moves = checked_actions(chosen, len(rows))
            illegal = _begin_moves(self.errands, asked, moves, rows, actions)
            if illegal != _ALL_LEGAL:
                offered = map(move_text, np.flatnonzero(planning_masks[rows[illegal]]).tolist())
                raise IllegalActionError(
                    f"chose {move_text(int(moves[illegal]))}, which is not a legal planning move; "
                    f"the mask has {', '.join(offered)}"
                )
        return actions


def _new_errands(count: int) -> Records:
    errands = Errand.array(count)
    errands["move"] = CONCEDE
    return errands


def _with_chores(errands: Records, ranked: RankedMove) -> RankedMove:
    """A planning move as it is played from the table of `errands[0]`."""
    view = errands.copy()[0].state
    if not is_among(planning_moves(view), ranked.action):
        return ranked
    chores = []
    while (chore := next_table_move(view, ranked.action)) != ranked.action:
        apply_move(view, chore)
        chores.append(chore)
    first = chores[0] if chores else ranked.action
    return replace(ranked, action=first, chores=tuple(map(move_text, chores)))


@kernel
def _do_chores(
    errands: Records,
    games: Int64s,
    observations: Floats,
    rules: tuple[int, int, bool],
    masks: Int8s,
    out: Int64s,
) -> bool:
    """Returns whether every game has rules that the agent can play. A draw of 0 is either."""
    draw, passes, split_runs = rules
    playable = True
    for row in range(len(games)):
        errand = errands[games[row]]
        view = errand.state
        read_observation(observations[row], view)
        if view.passes == passes and view.split_runs == split_runs and draw in (0, view.draw):
            out[row] = _next_chore(errand, masks[row])
        else:
            out[row], playable = _WRONG_RULES, False
    return playable


@kernel
def _next_chore(errand: Errand, mask: Int8s) -> Action:
    view = errand.state
    if errand.history.length == 0:
        restart_history(errand.history)
    if view.never_drawn and view.passes == UNLIMITED:
        return DRAW
    moves = planning_moves(view)
    if is_among(moves, errand.move):
        return _continue_move(errand)
    if is_as_good_as_won(view):
        return CONCEDE if is_won(view) else next_finishing_move(view)
    if movable_cards(moves) == 0:
        return DRAW if moves.draw else CONCEDE
    write_mask(without_repeats(errand.history, view, moves), mask)
    return _ASK


@kernel
def _begin_moves(errands: Records, games: Int64s, moves: Int64s, rows: Int64s, out: Int64s) -> int:
    """Write the first table move of each planning move. Returns the index of an illegal one."""
    for index in range(len(games)):
        errand, move = errands[games[index]], moves[index]
        if move == CONCEDE:
            out[rows[index]] = CONCEDE
        elif is_among(planning_moves(errand.state), move):
            record_move(errand.history, errand.state, move)
            errand.move = move
            out[rows[index]] = _continue_move(errand)
        else:
            return index
    return _ALL_LEGAL


@kernel
def _continue_move(errand: Errand) -> Action:
    action = next_table_move(errand.state, errand.move)
    if action == errand.move:
        errand.move = CONCEDE
    return action
