"""An evaluation cut into tasks, each some games of one agent."""

import math
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from typing import NamedTuple

from klondike_env.compiler.records import Int64s
from klondike_training.evaluation.agent_specs import AgentSpec
from klondike_training.evaluation.clock import wall_seconds
from klondike_training.evaluation.conditions import Conditions
from klondike_training.evaluation.rollout import Rollout
from klondike_training.evaluation.watchdog import watch
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import Deal, Deals
from klondike_training.runs.workers import Workers, stop_if_abandoned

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
    batch_size: int
    move_seconds: float


@dataclass(frozen=True)
class _Task:
    match: Match
    indices: list[int]
    deals: list[Deal]


class _Played(NamedTuple):
    rows: list[Row]
    seconds: float


def play_match(
    match: Match, deals: Deals, indices: Int64s, workers: Workers
) -> Generator[list[Row], None, None]:
    """Play the deals with these indices, and yield their rows as they finish."""
    least = _least_task_size(match, len(indices), workers.slots)
    played, spent = 0, 1e-9

    def tasks() -> Iterator[_Task]:
        start = 0
        while start < len(indices):
            # A few games say little about the time of many, so a task has no more than were timed.
            timed = min(int(_TASK_SECONDS * played / spent), played, _MOST_GAMES)
            chosen = indices[start : start + max(least, timed)].tolist()
            start += len(chosen)
            yield _Task(match, chosen, [deals.items[index] for index in chosen])

    with closing(workers.stream(_play_task, tasks())) as arrivals:
        for parts in arrivals:
            rows = [row for part in parts for row in part.rows]
            played, spent = played + len(rows), spent + sum(part.seconds for part in parts)
            if rows:
                yield rows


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
    rollout = Rollout(spec.label, agent, options, match.seed, match.conditions.max_episode_steps)
    with nullcontext() if agent.thread_safe else _one_game_at_a_time:
        stop_if_abandoned()
        if agent.runs_user_code:
            watch(lambda: _play(task, rollout, send), rollout.place, match.move_seconds)
        else:
            _play(task, rollout, send)


def _play(task: _Task, rollout: Rollout, send: Callable[[_Played], None]) -> None:
    spec, clock = task.match.spec, wall_seconds()
    for games in rollout.stream(task.deals, task.match.batch_size):
        rows = [
            {"agent": spec.label, "spec": spec.text, "deal_index": task.indices[game], **row}
            for game, row in games.items()
        ]
        clock, before = wall_seconds(), clock
        send(_Played(rows, clock - before))
