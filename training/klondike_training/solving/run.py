"""`solve_deals`: one verdict for each deal."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from dataclasses import asdict
from typing import Any

import pandas as pd

from klondike_agents.solver.solving import Limits, check_rules
from klondike_env.rules import Rules
from klondike_training.runs.folder import StrPath, open_run
from klondike_training.runs.progress import progress_bar
from klondike_training.runs.rows import Row, RowWriter
from klondike_training.runs.specs import Deal, Deals, DealsLike, parse_deals
from klondike_training.runs.workers import open_workers
from klondike_training.solving.tasks import solve_each
from klondike_training.solving.verdict_rows import COLUMNS, VERDICTS_FILE, read_verdicts


def solve_deals(
    deals: DealsLike = "validation:1000",
    *,
    seconds: float | None = Limits.seconds,
    nodes: int | None = Limits.nodes,
    memory_mb: int = Limits.memory_mb,
    out: StrPath | None = None,
    resume: bool = False,
    jobs: int | None = None,
    cluster: str | Executor | None = None,
    moves: bool = True,
    progress: bool | None = None,
    **rules: Any,
) -> pd.DataFrame:
    """Solve deals with every card known, and return a row for each, in the order listed.

    Args:
        deals: A SPEC such as `"test:10000"`, or a sequence of deal numbers or decks.
        seconds, nodes, memory_mb: The limits for each deal, as for `klondike_agents.solver.solve`.
        out: A new folder for `verdicts.jsonl` and `run.json`. By default nothing is written.
        resume: Whether to solve only the deals that `out` lacks.
        jobs: How many threads solve; by default one for each core.
        cluster: A Dask scheduler's address, or any `Executor`, to solve instead of the threads.
        moves: Whether the result has the winning lines, which take most of its memory.
        progress: Whether to show a progress bar; by default only with `out`.
        rules: `draw` and `worry_back`.
    """
    game_rules, limits = Rules().replace(**rules), Limits(seconds, nodes, memory_mb)
    check_rules(game_rules)
    listed = parse_deals(deals)
    if resume and out is None:
        raise ValueError("resume needs out, the folder of the run to continue")
    columns = [name for name in COLUMNS if moves or name != "moves"]
    found: dict[Deal, tuple[Any, ...]] = {}

    def keep(row: Row) -> None:
        found[row["deal"]] = tuple(map(row.get, columns))

    show = out is not None if progress is None else progress
    with (
        open_workers(jobs, cluster) as workers,
        _open_log(out, listed, game_rules, limits, resume, keep) as append,
        progress_bar("solving", len(listed), done=len(found), show=show) as advance,
        closing(
            solve_each((d for d in listed if d not in found), game_rules, limits, workers)
        ) as finished,
    ):
        for rows in finished:
            append(rows)
            for row in rows:
                keep(row)
            advance(len(rows))
    return pd.DataFrame([found[deal] for deal in listed], columns=columns)


@contextmanager
def _open_log(
    out: StrPath | None,
    deals: Deals,
    rules: Rules,
    limits: Limits,
    resume: bool,
    keep: Callable[[Row], None],
) -> Iterator[Callable[[list[Row]], None]]:
    """Pass the rows that `out` has to `keep`, and yield the way to append more."""
    if out is None:
        yield lambda rows: None
        return
    settings = {"rules": asdict(rules), **deals.settings(), "limits": asdict(limits)}
    with open_run(out, "solve", settings, resume=resume) as run:
        for row in read_verdicts(run.path, deals, rules):
            keep(row)
        with RowWriter(run.path / VERDICTS_FILE) as writer:
            yield writer.append
