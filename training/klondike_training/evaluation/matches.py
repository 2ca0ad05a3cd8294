"""Sharing an evaluation's games among the workers, in tasks of a fraction of a second."""

import math
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from inspect import unwrap
from typing import Any, NamedTuple

import numpy as np

from klondike_agents.adapter import decider_of
from klondike_env import Int64s
from ..runs.clocks import wall_seconds
from ..runs.daemon_threads import stop_if_abandoned
from ..runs.deal_lists import Deal, Deals
from ..runs.rows import Row
from ..runs.workers import Workers
from .agent_specs import AgentSpec
from .conditions import Conditions
from .referee import Referee
from .transcripts import TranscribingReferee
from .watchdog import watch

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
    transcripts: bool

    @property
    def batch_size(self) -> int:
        return min(self.spec.agent.batch_size, self.most_at_once)


@dataclass(frozen=True)
class _Task:
    match: Match
    indices: list[int]
    deals: list[Deal]
    is_alone: bool  # whether it is certain that no other task uses this agent at the same time


class _Part(NamedTuple):
    """The rows that a task sends while it plays, and the time that they took."""

    label: str
    rows: list[Row]
    seconds: float


def play_matches(
    missing: Sequence[tuple[Match, Int64s]], deals: Deals, workers: Workers
) -> Generator[list[Row], None, None]:
    """Play each match's deals, given by their indices, and yield rows as they finish."""
    queues = {match.spec.label: _Queue(match, left, workers.slots) for match, left in missing}

    def tasks() -> Iterator[_Task | None]:
        """Yield tasks, or None if the workers must wait for a task to end.

        An agent that is not thread-safe gets one task at a time, and others fill the idle workers.
        """
        while waiting := [queue for queue in queues.values() if len(queue.left)]:
            busy = {queue.exclusive_id for queue in queues.values() if queue.under_way} - {None}
            free = [
                each for each in waiting if not workers.is_local or each.exclusive_id not in busy
            ]
            queue = min(free, key=lambda each: each.exclusive_id is None, default=None)
            yield queue.take(deals, workers.is_local) if queue else None

    with closing(workers.stream(_play_task, tasks())) as arrivals:
        for parts in arrivals:
            for label, rows, seconds in parts:
                queues[label].count(len(rows), seconds)
            if rows := [row for part in parts for row in part.rows]:
                yield rows


class _Queue:
    """The games that are left of a match.

    Attributes:
        exclusive_id: The `id` of an agent that is not thread-safe, or else None. Two matches with
            the same id are one object under two labels, and must not play at once.
    """

    def __init__(self, match: Match, left: Int64s, slots: int) -> None:
        self._match, self.left, self._least = match, left, _least_task_size(match, len(left), slots)
        agent: Any = decider_of(match.spec.agent)
        users_object = unwrap(vars(agent).get("agent", agent))  # beneath our wrappers
        self.exclusive_id = None if agent.thread_safe else id(users_object)
        self.under_way, self._played, self._spent = 0, 0, 1e-9

    def take(self, deals: Deals, is_alone: bool) -> _Task:
        """Take the next task, with as many games as the agent plays in `_TASK_SECONDS`."""
        # A few games say little about the time of many, so a task has no more than were timed.
        timed = min(int(_TASK_SECONDS * self._played / self._spent), self._played, _MOST_GAMES)
        taken, self.left = np.split(self.left, [max(self._least, timed)])
        self.under_way += len(taken)
        return _Task(
            self._match, taken.tolist(), [deals.items[i] for i in taken.tolist()], is_alone
        )

    def count(self, games: int, seconds: float) -> None:
        """Note that some games have ended, and how long they took."""
        self.under_way -= games
        self._played, self._spent = self._played + games, self._spent + seconds


def _least_task_size(match: Match, games: int, slots: int) -> int:
    """Return the fewest games that a task should have.

    A user's network gains more from full batches than from busy workers. For our compiled agents
    it is the other way round.
    """
    size = match.batch_size
    if size == 1 or not match.spec.agent.runs_user_code:
        return min(size, math.ceil(games / slots))
    tasks_for_workers = min(slots, games // (_FEWEST_BATCHES * size))
    return math.ceil(games / max(1, tasks_for_workers, math.ceil(games / (_MOST_BATCHES * size))))


def _play_task(task: _Task, send: Callable[[_Part], None]) -> None:
    """Play a task's games on a worker, and send their rows as they end."""
    match, spec = task.match, task.match.spec
    agent = spec.agent
    options = match.conditions.options(spec.rules, match.observation)
    kind = TranscribingReferee if match.transcripts else Referee
    referee = kind(spec.label, agent, options, match.seed, match.conditions.max_episode_steps)
    with nullcontext() if agent.thread_safe or task.is_alone else _one_game_at_a_time:
        stop_if_abandoned()
        if agent.runs_user_code:
            watch(lambda: _play(task, referee, send), referee.place, match.move_seconds)
        else:
            _play(task, referee, send)


def _play(task: _Task, referee: Referee, send: Callable[[_Part], None]) -> None:
    spec, clock = task.match.spec, wall_seconds()
    for games in referee.stream(task.deals, task.match.batch_size):
        rows = [
            {"agent": spec.label, "spec": spec.text, "deal_index": task.indices[game], **row}
            for game, row in games.items()
        ]
        clock, before = wall_seconds(), clock
        send(_Part(spec.label, rows, clock - before))
