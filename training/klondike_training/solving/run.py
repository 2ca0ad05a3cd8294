"""`solve_deals`: one verdict for each deal."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import asdict
from typing import Any

import pandas as pd

from klondike_agents.solver.solving import Limits, check_rules
from klondike_env.rules import Rules, takes_rules
from klondike_training.runs.folder import StrPath
from klondike_training.runs.row_runs import open_row_run
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import Deal, DealsLike, parse_deals
from klondike_training.runs.workers import open_workers
from klondike_training.solving.tasks import solve_each
from klondike_training.solving.verdict_rows import COLUMNS, VERDICTS_FILE, read_verdicts


@takes_rules
def solve_deals(
    deals: DealsLike = "validation:1000",
    *,
    draw: int = 3,
    passes: int | None = None,
    worry_back: bool = True,
    split_runs: bool = True,
    seconds: float | None = Limits.seconds,
    nodes: int | None = Limits.nodes,
    memory_mb: int = Limits.memory_mb,
    out: StrPath | None = None,
    resume: bool = False,
    jobs: int | None = None,
    cluster: str | Executor | None = None,
    moves: bool = True,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Solve deals with every card known, and return a row for each, in the order listed.

    Args:
        deals: A SPEC such as `"test:10000"`, or a sequence of deal numbers or decks.
        draw, passes, worry_back, split_runs: The rules. The solver needs unlimited passes and
            `split_runs`.
        seconds, nodes, memory_mb: The limits for each deal, as for `klondike_agents.solver.solve`.
        out: A new folder for `verdicts.jsonl` and `run.json`. By default nothing is written.
        resume: Whether to solve only the deals that `out` lacks.
        jobs: How many threads solve; by default one for each core.
        cluster: A Dask scheduler's address, or any `Executor`, to solve instead of the threads.
        moves: Whether the result has the winning lines, which take most of its memory.
        progress: Whether to show a progress bar; by default only with `out`.
    """
    rules, limits = Rules(draw, passes, worry_back, split_runs), Limits(seconds, nodes, memory_mb)
    check_rules(rules)
    listed = parse_deals(deals)
    columns = [name for name in COLUMNS if moves or name != "moves"]
    found: dict[Deal, tuple[Any, ...]] = {}

    def keep(rows: Iterable[Row]) -> None:
        found.update((row["deal"], tuple(map(row.get, columns))) for row in rows)

    with (
        open_workers(jobs, cluster) as workers,
        open_row_run(
            out,
            "solve",
            {"rules": asdict(rules), **listed.settings(), "limits": asdict(limits)},
            file=VERDICTS_FILE,
            read_earlier=lambda run: keep(read_verdicts(run.path, listed, rules)),
            resume=resume,
            progress=progress,
        ) as run,
    ):
        unsolved = (deal for deal in listed if deal not in found)
        batches = solve_each(unsolved, rules, limits, workers)
        run.record(batches, keep, label="solving", total=len(listed), done=len(found))
    return pd.DataFrame([found[deal] for deal in listed], columns=columns)
