"""Splitting deals among workers. Most take under a millisecond, and a few take the whole limit."""

from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from klondike_agents.solver.solving import Limits, solve_game
from klondike_env.rules import Rules
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import Deal, start_game
from klondike_training.runs.workers import Workers, stop_if_abandoned
from klondike_training.solving.verdict_rows import verdict_row

_DEALS_AT_A_GLANCE = 50
_NODES_AT_A_GLANCE = 20_000


class _Task(NamedTuple):
    deals: list[Deal]
    is_glance: bool


def solve_each(
    deals: Iterable[Deal], rules: Rules, limits: Limits, workers: Workers
) -> Generator[list[Row], None, None]:
    """Yield the deals' rows as they finish.

    Deals get a glance in batches. One that needs more starts again as a task of its own, so no
    finished row waits for it.
    """
    fresh, hard = iter(deals), deque[Deal]()

    def next_task() -> _Task | None:
        if hard:
            return _Task([hard.popleft()], is_glance=False)
        batch = list(islice(fresh, _DEALS_AT_A_GLANCE))
        return _Task(batch, is_glance=True) if batch else None

    while True:
        for rows, left in workers.map(partial(_solve_task, rules, limits), iter(next_task, None)):
            hard.extend(left)
            yield rows
        if not hard:
            return


def _solve_task(rules: Rules, limits: Limits, task: _Task) -> tuple[list[Row], list[Deal]]:
    """The finished rows, and the deals that need more than a glance."""
    is_cut_short = task.is_glance and (limits.nodes is None or limits.nodes > _NODES_AT_A_GLANCE)
    if is_cut_short:
        limits = replace(limits, nodes=_NODES_AT_A_GLANCE)
    rows, left = [], []
    for deal in task.deals:
        solution = solve_game(start_game(deal, rules=rules), limits, stop_if_abandoned)
        if is_cut_short and solution.limit == "nodes":
            left.append(deal)
        else:
            rows.append(verdict_row(deal, rules, solution))
    return rows, left
