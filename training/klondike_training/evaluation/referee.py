"""Playing an agent's games, in tasks for the workers, and saying where it went wrong."""

import hashlib
import math
import re
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass, replace
from inspect import unwrap
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from klondike_agents.adapter import decider_of
from klondike_agents.answers import IllegalActionError, illegal_choice, one_each, read_answers
from klondike_agents.interface import BatchedAgent, Policy, observation_of, start_policy
from klondike_env import Int64s
from klondike_env.encoders.registry import sees_every_card
from klondike_env.envs.options import STEP_LIMIT, Options
from klondike_env.envs.recorded import RecordedBatch
from klondike_env.text.typed_moves import action_in
from ..runs.clocks import thread_seconds, wall_seconds
from ..runs.daemon_threads import stop_if_abandoned
from ..runs.deal_lists import Deal, Deals
from ..runs.rows import Row
from ..runs.workers import Workers
from .agent_specs import AgentSpec
from .conditions import Conditions
from .watchdog import AgentError, watch

_SECONDS_BETWEEN_ROWS = 0.25
_MOST_TEXTS, _LONGEST_TEXT = 3, 500  # of the illegal answers that a row keeps
_LIBRARY = re.compile(r"[/\\]([Ll]ib|klondike_(env|agents|training))[/\\]")  # in a path


def fault_in_words(error: BaseException) -> str:
    if isinstance(error, IllegalActionError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    last = next((each for each in frames[::-1] if not _LIBRARY.search(each.filename)), frames[-1])
    reason = f"raised {type(error).__name__}: {error}".removesuffix(": ")
    return f"{reason} ({Path(last.filename).name}, line {last.lineno})"


def game_seed(seed: int, deal: Deal) -> int:
    """An agent's seed for one game: 32 bits, which every generator takes, and no deal number."""
    return int.from_bytes(hashlib.blake2b(f"{seed} {deal}".encode(), digest_size=4).digest())


class Referee:
    """Plays one agent's games, and keeps track of the game and the move that it is at.

    An adapter's chores are left to the batch, unless `ask_every_step`, so its inner agent is asked
    about every game in play at each call. `options` has the observation for an agent that does not
    say which it takes.
    """

    def __init__(
        self,
        label: str,
        agent: BatchedAgent,
        options: Options,
        seed: int,
        step_limit: int = STEP_LIMIT,
        *,
        ask_every_step: bool = False,
    ) -> None:
        self._label, self._seed, self._step_limit = label, seed, step_limit
        self._agent = agent if ask_every_step else decider_of(agent)
        self._chores = self._agent is not agent
        self._planning = self._chores or options.planning
        observation = observation_of(self._agent) or options.observation
        self._options = replace(options, observation=observation)
        self._games: _Rows | None = None
        self._first_game = 0  # the index of the batch's first deal among those of `stream`

    def play(self, deals: Sequence[Deal]) -> list[Row]:
        """Play `deals` as one batch, and return a row for each."""
        rows = {game: row for some in self.stream(deals, len(deals)) for game, row in some.items()}
        return [rows[game] for game in range(len(deals))]

    def stream(self, deals: Sequence[Deal], size: int) -> Iterator[dict[int, Row]]:
        """Play `deals`, `size` at once, and yield rows by index as games end, also on a failure."""
        per_start = 1 if size == 1 else len(deals)  # such an agent may hold one game only
        for first in range(0, len(deals), per_start):
            self._first_game = first
            for rows in self._stream(deals[first : first + per_start], size):
                yield {first + game: row for game, row in rows.items()}

    def _stream(self, deals: Sequence[Deal], size: int) -> Iterator[dict[int, Row]]:
        stop_if_abandoned()
        batch = RecordedBatch(
            deals, self._options, size=size, step_limit=self._step_limit, chores=self._chores
        )
        self._games = games = _Rows(batch, deals, self._seed, self._options)
        try:
            policy = self._start(np.array(games.seeds))
            due = monotonic() + _SECONDS_BETWEEN_ROWS
            while batch.playing:
                stop_if_abandoned()
                self._step(batch, policy)
                if monotonic() > due:
                    yield games.new_rows()
                    due = monotonic() + _SECONDS_BETWEEN_ROWS
        except CancelledError:
            raise
        except AgentError:
            yield games.new_rows()
            raise
        except (Exception, SystemExit) as error:
            failure = AgentError(f"{self.place()}: {fault_in_words(error)}")
            yield games.new_rows()
            if batch.playing > 1:
                for game in batch.games:  # games are independent, so the one at fault fails alone
                    self.play([deals[game]])
            raise failure from error
        yield games.new_rows()

    def place(self, row: int | None = None) -> str:
        """The agent, the deal and the move, in words. Another thread may ask."""
        games = self._games
        if games is None or not len(playing := games.batch.games):
            return self._label
        is_one = row is not None or len(playing) == 1
        where = "deal" if is_one else f"a batch of {len(playing)} that starts with deal"
        game = playing[row or 0]
        move = games.batch.step_counts()[game] + 1
        return f"{self._label}, {where} {games.deals[game]}, move {move}"

    def _start(self, seeds: Int64s) -> Policy:
        return start_policy(self._agent, seeds)

    def _step(self, batch: RecordedBatch, policy: Policy) -> Int64s:
        """Returns the actions that were played."""
        games, answers = batch.games, policy(*batch.agent_inputs())
        actions, faults = read_answers(
            answers,
            len(games),
            lambda row, text: action_in(batch.states[row], text, self._planning),
        )
        if (row := batch.step(actions)) is not None:
            fault = faults.get(row) or illegal_choice(
                actions[row], batch.masks[row], self._planning
            )
            raise AgentError(f"{self.place(row)}: {fault}")
        if self._games and self._options.illegal != "raise":
            self._games.keep_illegal(games, answers)
        return actions


class _Rows:
    """Makes the rows of a batch. Its games share the CPU time in proportion to their steps."""

    def __init__(
        self, batch: RecordedBatch, deals: Sequence[Deal], seed: int, options: Options
    ) -> None:
        self.batch, self.deals, self._shared = batch, deals, asdict(options.rules)
        if sees_every_card(options.observation):
            self._shared["sees_every_card"] = True
        self._texts: dict[int, list[str]] = defaultdict(list)
        self._clock = thread_seconds()
        self.seeds = [game_seed(seed, deal) for deal in deals]
        self._seconds, self._steps = np.zeros(len(deals)), np.zeros(len(deals), np.int64)

    def keep_illegal(self, games: Int64s, answers: Any) -> None:
        """After a step with these answers."""
        counts = self.batch.illegal_counts()[games].clip(max=_MOST_TEXTS)
        for row in counts.nonzero()[0].tolist():
            if len(texts := self._texts[int(games[row])]) < counts[row]:
                texts.append(str(one_each(answers, len(games))[row])[:_LONGEST_TEXT])

    def new_rows(self) -> dict[int, Row]:
        steps = self.batch.step_counts() - self._steps
        if total := steps.sum():
            self._clock, before = thread_seconds(), self._clock
            self._seconds += (self._clock - before) * steps / total
            self._steps += steps
        return {
            game: {
                **self._shared,
                "deal": self.deals[game],
                "seed": self.seeds[game],
                "seconds": round(float(self._seconds[game]), 7),
                "illegal_texts": self._texts.pop(game, []),
                **outcome,
            }
            for game, outcome in self.batch.new_outcomes()
        }


LARGEST_BATCH = 4096
_TASK_SECONDS = 0.25
_MOST_GAMES = 2048  # in a timed task, which bounds the rows that wait in memory
# A task's last games play in a batch that empties. Tasks this many batches long keep that rare.
_FEWEST_BATCHES, _MOST_BATCHES = 4, 16
_one_game_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Match:
    """One agent's part of an evaluation."""

    spec: AgentSpec
    seed: int
    conditions: Conditions
    observation: str
    most_at_once: int
    move_seconds: float

    @property
    def batch_size(self) -> int:
        return min(self.spec.agent.batch_size, self.most_at_once)


@dataclass(frozen=True)
class _Task:
    match: Match
    indices: list[int]
    deals: list[Deal]
    is_alone: bool  # whether no other task can have the same agent with state


class _Played(NamedTuple):
    label: str
    rows: list[Row]
    seconds: float


def play_matches(
    missing: Sequence[tuple[Match, Int64s]], deals: Deals, workers: Workers
) -> Generator[list[Row], None, None]:
    """Play each match's deals, given by their indices, and yield rows as they finish."""
    queues = {match.spec.label: _Queue(match, left, workers.slots) for match, left in missing}

    def tasks() -> Iterator[_Task | None]:
        """An agent with state gets its games in order, and the others fill the idle workers."""
        while waiting := [queue for queue in queues.values() if len(queue.left)]:
            busy = {queue.state for queue in queues.values() if queue.under_way} - {None}
            free = [each for each in waiting if not workers.is_local or each.state not in busy]
            queue = min(free, key=lambda each: each.state is None, default=None)
            yield queue.take(deals, workers.is_local) if queue else None

    with closing(workers.stream(_play_task, tasks())) as arrivals:
        for parts in arrivals:
            for label, rows, seconds in parts:
                queues[label].count(len(rows), seconds)
            if rows := [row for part in parts for row in part.rows]:
                yield rows


class _Queue:
    """What is left of a match. `state` tells which agents are one object that is not shared."""

    def __init__(self, match: Match, left: Int64s, slots: int) -> None:
        self._match, self.left, self._least = match, left, _least_task_size(match, len(left), slots)
        agent: Any = decider_of(match.spec.agent)
        self.state = None if agent.thread_safe else id(unwrap(vars(agent).get("agent", agent)))
        self.under_way, self._played, self._spent = 0, 0, 1e-9

    def take(self, deals: Deals, is_alone: bool) -> _Task:
        # A few games say little about the time of many, so a task has no more than were timed.
        timed = min(int(_TASK_SECONDS * self._played / self._spent), self._played, _MOST_GAMES)
        taken, self.left = np.split(self.left, [max(self._least, timed)])
        self.under_way += len(taken)
        return _Task(
            self._match, taken.tolist(), [deals.items[i] for i in taken.tolist()], is_alone
        )

    def count(self, games: int, seconds: float) -> None:
        self.under_way -= games
        self._played, self._spent = self._played + games, self._spent + seconds


def _least_task_size(match: Match, games: int, slots: int) -> int:
    """Users' networks need full batches more than busy workers. Our kernels are the reverse."""
    size = match.batch_size
    if size == 1 or not match.spec.agent.runs_user_code:
        return min(size, math.ceil(games / slots))
    tasks_for_workers = min(slots, games // (_FEWEST_BATCHES * size))
    return math.ceil(games / max(1, tasks_for_workers, math.ceil(games / (_MOST_BATCHES * size))))


def _play_task(task: _Task, send: Callable[[_Played], None]) -> None:
    """This runs on a worker."""
    match, spec = task.match, task.match.spec
    agent = spec.agent
    options = match.conditions.options(spec.rules, match.observation)
    referee = Referee(spec.label, agent, options, match.seed, match.conditions.max_episode_steps)
    with nullcontext() if agent.thread_safe or task.is_alone else _one_game_at_a_time:
        stop_if_abandoned()
        if agent.runs_user_code:
            watch(lambda: _play(task, referee, send), referee.place, match.move_seconds)
        else:
            _play(task, referee, send)


def _play(task: _Task, referee: Referee, send: Callable[[_Played], None]) -> None:
    spec, clock = task.match.spec, wall_seconds()
    for games in referee.stream(task.deals, task.match.batch_size):
        rows = [
            {"agent": spec.label, "spec": spec.text, "deal_index": task.indices[game], **row}
            for game, row in games.items()
        ]
        clock, before = wall_seconds(), clock
        send(_Played(spec.label, rows, clock - before))
