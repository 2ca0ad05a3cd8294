"""Running the solver on many deals, in a run that can be resumed, and on an evaluation's losses."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from klondike_agents.solver import Hindsight, hindsight
from klondike_agents.solver.solving import Limits, Solution, Verdict, solve_game
from klondike_env.checks import InputError, check_choice, quoted
from klondike_env.notation import format_dollars
from klondike_env.rules import RULE_NAMES, Rules
from .evaluation.metrics import DOLLARS
from .evaluation.results import Results
from .evaluation.statistics import wilson_interval
from .runs.daemon_threads import stop_if_abandoned
from .runs.deal_lists import Deal, Deals, DealsLike, parse_deals, start_game
from .runs.folder import StrPath
from .runs.migrations import UNSTATED_VERDICT_RULES
from .runs.rows import Row, open_row_run, read_rows
from .runs.workers import open_workers

VERDICTS_FILE = "verdicts.jsonl"
COLUMNS = ("deal", *RULE_NAMES, "verdict", "limit", "nodes", "seconds", "moves")
DOLLAR_COLUMNS = ("vegas_score", "vegas_bound")  # only where passes are limited
_REQUIRED = {"deal": (int, str), "verdict": (str,), "nodes": (int,), "seconds": (float, int)}
_TASKS_A_WORKER, _LARGEST_TASK = 32, 32  # tasks are small, since a few deals take most time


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
        deals: A deal spec such as `"test:10000"`, or a sequence of deal numbers or decks.
        draw, passes, worry_back, split_runs: The rules.
        seconds, nodes, memory_mb: The limits for each deal, as for `klondike_agents.solver.solve`.
        out: A new folder for `verdicts.jsonl` and `run.json`. By default nothing is written.
        resume: Whether to continue the run in `out`, and solve only the deals that it lacks.
        jobs: How many threads solve. The default is one for each core.
        cluster: A Dask scheduler's address, or any `Executor`, to solve instead of the threads.
        moves: Whether the result has the moves of each solution, which take most of its memory.
        progress: Whether to show a progress bar. By default there is one only with `out`.

    Returns:
        The columns `deal`, the four rules, `verdict` (`"winnable"`, `"unwinnable"` or `"unknown"`),
        the `limit` that an unknown deal reached, `nodes`, `seconds` and `moves`. Where passes are
        limited, `vegas_score` is the dollars of those moves, and no play makes over `vegas_bound`.

    Example:
        >>> solve_deals([0], draw=3)["verdict"].tolist()
        ['winnable']
    """
    rules, limits = Rules(draw, passes, worry_back, split_runs), Limits(seconds, nodes, memory_mb)
    listed = parse_deals(deals)
    columns = [name for name in COLUMNS if moves or name != "moves"]
    columns += DOLLAR_COLUMNS if rules.passes else ()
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
        left = [deal for deal in listed if deal not in found]
        size = min(max(len(left) // (_TASKS_A_WORKER * workers.slots), 1), _LARGEST_TASK)
        tasks = (left[start : start + size] for start in range(0, len(left), size))
        batches = workers.stream(partial(_solve_task, rules, limits), tasks)
        run.record(batches, keep, label="solving", total=len(listed), done=len(found))
    return pd.DataFrame([found[deal] for deal in listed], columns=columns)


def _solve_task(
    rules: Rules, limits: Limits, deals: list[Deal], send: Callable[[Row], None]
) -> None:
    for deal in deals:
        solution = solve_game(start_game(deal, rules=rules), limits, stop_if_abandoned)
        send(verdict_row(deal, rules, solution))


def verdict_row(deal: Deal, rules: Rules, solution: Solution) -> Row:
    """Return a deal's row for `verdicts.jsonl`, without the fields that the solution lacks."""
    moves = " ".join(solution.moves) if solution.moves or rules.passes else None
    found = vars(solution) | {"seconds": round(solution.seconds, 6), "moves": moves}
    return {"deal": deal, **asdict(rules)} | {k: v for k, v in found.items() if v is not None}


def read_verdicts(folder: Path, deals: Deals, rules: Rules) -> Iterator[Row]:
    """Stream the rows of a run on these deals and rules, and refuse any that does not fit it."""
    path = folder / VERDICTS_FILE
    unsolved = set(deals)
    required = _REQUIRED | dict.fromkeys(DOLLAR_COLUMNS if rules.passes else (), (int,))
    for number, stored in read_rows(path, required):
        place, row = f"{path}, line {number}", UNSTATED_VERDICT_RULES | stored
        is_typed = all(type(row[name]) in types for name, types in required.items())
        if not is_typed or row["verdict"] not in get_args(Verdict):
            raise InputError(f"{place}: not a row of verdicts")
        if row.get("moves") and row["verdict"] != "winnable" and not rules.passes:
            raise InputError(f"{place}: the verdict is {row['verdict']}, but it has a winning line")
        if any(row.get(name) != value for name, value in vars(rules).items()):
            raise InputError(f"{place}: the verdict is for other rules than the run's")
        if row["deal"] not in unsolved:
            deal = quoted(row["deal"])
            raise InputError(f"{place}: deal {deal} is there twice, or is not the run's")
        unsolved.remove(row["deal"])
        yield row


def explain_losses(
    results: Results, agent: str | None = None, deals: DealsLike | None = None, **limits: Any
) -> Iterator[tuple[Row, Hindsight]]:
    """Yield each lost game's row with its hindsight, for all agents and deals or those named."""
    games = results.games
    if agent is not None:
        check_choice("agent", agent, results.agents)
        games = games[games["agent"] == agent]
    if deals is not None:
        wanted = set(parse_deals(deals))
        if missing := wanted - set(games["deal"].tolist()):
            raise InputError(
                f"there is no game on deal {missing.pop()}; the deals are {results.info['deals']}"
            )
        games = games[[deal in wanted for deal in games["deal"].tolist()]]
    for row in games[~games["won"]].to_dict("records"):
        yield row, hindsight(start_game(row["deal"], row["moves"], rules=results.rules), **limits)


def summary_text(verdicts: pd.DataFrame) -> str:
    """Return the printed summary of a finished run.

    The share that can be won is a range, with the unknown deals counted as lost and as won.
    """
    total, counts = len(verdicts), verdicts["verdict"].value_counts()
    won, lost = int(counts.get("winnable", 0)), int(counts.get("unwinnable", 0))
    limits = verdicts["limit"].value_counts()
    reasons = ", ".join(f"{count:,} out of {limit}" for limit, count in limits.items())
    low, high = wilson_interval(won, total)[0], wilson_interval(total - lost, total)[1]
    ceiling = f"{won / total:.2%}" + (f" to {1 - lost / total:.2%}" if reasons else "")
    milliseconds = 1000 * verdicts["seconds"]
    lines = {
        "winnable": f"{won:,}",
        "unwinnable": f"{lost:,}",
        "unknown": f"{total - won - lost:,}" + (f" ({reasons})" if reasons else ""),
        "decided": f"{(won + lost) / total:.2%}",
        "can be won": f"{ceiling} (95% interval {low:.1%} to {high:.1%})",
        **(_dollar_lines(verdicts) if "vegas_score" in verdicts else {}),
        "CPU a deal": f"median {milliseconds.median():,.2f} ms, mean {milliseconds.mean():,.2f} ms",
    }
    return "\n".join(f"  {label:<12}{text}" for label, text in lines.items())


def _dollar_lines(verdicts: pd.DataFrame) -> dict[str, str]:
    found, bounds = (verdicts[name] for name in DOLLAR_COLUMNS)
    least, most = (DOLLARS.estimate(each.to_numpy()) for each in (found, bounds))
    means = " to ".join(dict.fromkeys(DOLLARS.text(each.value) for each in (least, most)))
    interval = DOLLARS.interval_text(least._replace(high=most.high))
    return {
        "can make": f"{means} a game (95% interval {interval})",
        "best proved": f"{(found == bounds).mean():.2%}",
    }


def solution_text(solution: Solution) -> str:
    """Return the printed verdict on one position, with the dollars and moves if there are any."""
    lines = [solution.verdict + f": the search ran out of {solution.limit}" * bool(solution.limit)]
    if solution.vegas_score is not None and solution.vegas_bound is not None:
        made, most = (format_dollars(x, 0) for x in (solution.vegas_score, solution.vegas_bound))
        lines += [f"This line makes {made}, and none makes more{f' than {most}' * (made != most)}."]
    return "\n".join([*lines, " ".join(solution.moves)]).strip()
