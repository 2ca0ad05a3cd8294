"""`verdicts.jsonl`: what a row holds, and reading only rows that belong to their run."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from klondike_agents.solver.solving import Solution, Verdict
from klondike_env.checks import quoted
from klondike_env.rules import Rules
from klondike_training.runs.rows import Row, read_rows
from klondike_training.runs.specs import Deal, Deals

VERDICTS_FILE = "verdicts.jsonl"
COLUMNS = ("deal", "draw", "worry_back", "verdict", "limit", "nodes", "seconds", "moves")

_REQUIRED = {"deal": (int, str), "verdict": (str,), "nodes": (int,), "seconds": (float, int)}


def verdict_row(deal: Deal, rules: Rules, solution: Solution) -> Row:
    """Only a winnable deal has `moves`, and only an unknown one has `limit`."""
    row = {
        "deal": deal,
        "draw": rules.draw,
        "worry_back": rules.worry_back,
        "verdict": solution.verdict,
        "limit": solution.limit,
        "nodes": solution.nodes,
        "seconds": round(solution.seconds, 6),
        "moves": " ".join(solution.moves) or None,
    }
    return {name: value for name, value in row.items() if value is not None}


def read_verdicts(folder: Path, deals: Deals, rules: Rules) -> Iterator[Row]:
    """Stream the rows of a run on these deals and rules, and refuse any that is not its own."""
    path = folder / VERDICTS_FILE
    unsolved = set(deals)
    for number, row in read_rows(path, _REQUIRED):
        place = f"{path}, line {number}"
        is_typed = all(type(row[name]) in types for name, types in _REQUIRED.items())
        if not is_typed or row["verdict"] not in get_args(Verdict):
            raise ValueError(f"{place}: not a row of verdicts")
        if row.get("moves") and row["verdict"] != "winnable":
            raise ValueError(f"{place}: the verdict is {row['verdict']}, but it has a winning line")
        if (row.get("draw"), row.get("worry_back")) != (rules.draw, rules.worry_back):
            raise ValueError(f"{place}: the verdict is for other rules than the run's")
        if row["deal"] not in unsolved:
            deal = quoted(row["deal"])
            raise ValueError(f"{place}: deal {deal} is there twice, or is not the run's")
        unsolved.remove(row["deal"])
        yield row
