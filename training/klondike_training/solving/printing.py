"""Verdicts in the terminal."""

import pandas as pd

from klondike_agents.solver import Solution
from klondike_training.evaluation.statistics import wilson_interval


def summary_text(verdicts: pd.DataFrame) -> str:
    """The counts, the share that can be won with unknown deals counted both ways, and the time."""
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
        "CPU a deal": f"median {milliseconds.median():,.2f} ms, mean {milliseconds.mean():,.2f} ms",
    }
    return "\n".join(f"  {label:<12}{text}" for label, text in lines.items())


def solution_text(solution: Solution) -> str:
    """The verdict on one position, and any winning line."""
    if solution.verdict == "unknown":
        return f"unknown: the search ran out of {solution.limit}"
    return "\n".join([solution.verdict, " ".join(solution.moves)]).strip()
