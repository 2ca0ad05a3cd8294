"""Results as tables in the terminal."""

import io
from itertools import pairwise
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.table import Column, Table
from rich.text import Text

from klondike_env.rules import Rules


def result_tables(
    info: dict[str, Any], summary: pd.DataFrame, paired: pd.DataFrame | None
) -> Group:
    """From `Results.info`, `summary()` and, to show each agent's lead over the next, `paired()`."""
    heading = f"{Rules(**info['rules'])} on {info['deals']} ({info['deal_count']:,} deals)"
    summary = summary.query("games > 0")
    summary = summary.sort_values("win_rate", ascending=False, kind="stable")
    parts: list[Text | Table] = [
        Text(f"\n{heading}{'' if info.get('finished') else ', unfinished'}", style="bold"),
        _win_rates(info, summary),
    ]
    if "winnable_games" in summary:
        known = int(summary["winnable_games"].max())
        parts.append(Text(f" {known:,} of the deals are known to be winnable.", style="dim"))
    if paired is not None and len(summary) > 1:
        parts += [Text(), _leads(paired, list(summary.index))]
    return Group(*parts)


def plain_text(tables: Group) -> str:
    text = io.StringIO()
    Console(file=text, width=100, force_jupyter=False, color_system=None).print(tables)
    return "\n".join(line.rstrip() for line in text.getvalue().strip("\n").splitlines())


def _win_rates(info: dict[str, Any], summary: pd.DataFrame) -> Table:
    among_winnable = "winnable_win_rate" in summary
    headers = ["won", "win rate", "95% interval", *["of winnable"] * among_winnable, "CPU a game"]
    table = _table("agent", *headers)
    for agent, row in summary.to_dict("index").items():
        adapted = info["agents"][agent].get("planning")
        table.add_row(
            Text(f"{agent} (planning)" if adapted else agent),
            f"{row['wins']:,}" + ("" if info.get("finished") else f" of {row['games']:,}"),
            f"[bold]{row['win_rate']:.1%}",
            f"{100 * row['low']:.1f} to {row['high']:.1%}",
            *([f"{row['winnable_win_rate']:.1%}"] if among_winnable else []),
            format_duration(row["seconds"]),
        )
    return table


def _leads(paired: pd.DataFrame, ranking: list[str]) -> Table:
    pairs = {(pair.agent, pair.other): pair for pair in paired.itertuples()}
    table = _table("on the same deals", "lead, points", "95% interval", "exact p")
    for better, worse in pairwise(ranking):
        sign = 100 if (better, worse) in pairs else -100
        if pair := pairs.get((better, worse)) or pairs.get((worse, better)):
            low, high = sorted((sign * pair.low, sign * pair.high))
            table.add_row(
                Text(f"{better} over {worse}"),
                f"{sign * pair.difference:+z.1f}",
                f"{low:+z.1f} to {high:+z.1f}",
                format_p_value(pair.p_value),
            )
    return table


def _table(first: str, *others: str) -> Table:
    numbers = (Column(header, justify="right", no_wrap=True) for header in others)
    return Table(Column(first, overflow="fold"), *numbers, box=box.SIMPLE_HEAD, show_edge=False)


def format_duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def format_p_value(p_value: float) -> str:
    return "< 0.0001" if p_value < 1e-4 else f"{p_value:.2g}"
