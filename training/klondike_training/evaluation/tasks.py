"""An evaluation cut into tasks, each about a quarter of a second of one agent's games."""

import threading
from collections.abc import Generator, Iterator
from contextlib import nullcontext
from dataclasses import dataclass

from klondike_env.compiler.records import Int64s
from klondike_training.evaluation.agent_specs import AgentSpec
from klondike_training.evaluation.clock import wall_seconds
from klondike_training.evaluation.rollout import Rollout
from klondike_training.evaluation.watchdog import watch
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import Deal, Deals
from klondike_training.runs.workers import Workers, stop_if_abandoned

_TASK_SECONDS = 0.25
_MOST_GAMES = 2048  # in a task, which bounds the rows that wait in memory
_FIRST_BATCH = 8  # before anything is known of an agent's speed
_one_game_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Match:
    """One agent's part of an evaluation."""

    spec: AgentSpec
    seed: int
    batch_size: int
    move_seconds: float


@dataclass(frozen=True)
class _Task:
    match: Match
    indices: list[int]
    deals: list[Deal]


def play_match(
    match: Match, deals: Deals, indices: Int64s, workers: Workers
) -> Generator[list[Row], None, None]:
    """Play the deals with these indices, and yield their rows as they finish."""
    size = min(match.batch_size, _FIRST_BATCH)
    played, spent = 0, 1e-9

    def tasks() -> Iterator[_Task]:
        start = 0
        while start < len(indices):
            chosen = indices[start : start + size].tolist()
            start += len(chosen)
            yield _Task(match, chosen, [deals.items[index] for index in chosen])

    for rows, seconds in workers.map(_play_task, tasks()):
        played, spent = played + len(rows), spent + seconds
        # A few games say little about the time of many, so a task has no more than were timed.
        size = max(1, min(int(_TASK_SECONDS * played / spent), played, _MOST_GAMES))
        yield rows


def _play_task(task: _Task) -> tuple[list[Row], float]:
    """The rows of a task, and how long it took. This runs on a worker."""
    spec = task.match.spec
    agent = spec.agent
    rollout = Rollout(spec.label, agent, spec.rules, task.match.seed)
    with nullcontext() if agent.thread_safe else _one_game_at_a_time:
        stop_if_abandoned()
        if agent.runs_user_code:
            return watch(lambda: _play(task, rollout), rollout.place, task.match.move_seconds)
        return _play(task, rollout)


def _play(task: _Task, rollout: Rollout) -> tuple[list[Row], float]:
    started = wall_seconds()
    spec, batch_size = task.match.spec, task.match.batch_size
    games = [
        game
        for start in range(0, len(task.deals), batch_size)
        for game in rollout.play(task.deals[start : start + batch_size])
    ]
    rows = [
        {"agent": spec.label, "spec": spec.text, "deal_index": index, **game}
        for index, game in zip(task.indices, games, strict=True)
    ]
    return rows, wall_seconds() - started
