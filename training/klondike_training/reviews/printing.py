"""A review's figures as text, for the terminal and the report."""

import io
import math
from collections.abc import Mapping

import pandas as pd
from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from klondike_agents.reviewer.kinds import KINDS
from klondike_env import Rules
from klondike_env.rules import rules_in_words
from ..evaluation.metrics import NO_INTERVAL
from .games import line_in_words

_WIDTH = 100
_LEAST_SHOWN = 0.0005  # of a win. A smaller cost would be written as zero


def cost_text(cost: float, rules: Rules) -> str:
    """Return a cost in points of win probability, such as `12.3`, or in dollars."""
    if rules.passes is None:
        return f"{100 * cost:z.1f}"
    return f"{cost:z.2f}".replace("-", "-$") if cost <= -0.005 else f"${abs(cost):.2f}"


def interval_text(low: float, high: float, rules: Rules) -> str:
    """Return the interval of a cost, such as `10.1 to 14.5`."""
    if math.isnan(low):
        return NO_INTERVAL
    return f"{cost_text(low, rules)} to {cost_text(high, rules)}"


def unit_of(rules: Rules) -> str:
    """Return what costs are counted in."""
    return "points" if rules.passes is None else "dollars"


def rows_of(table: pd.DataFrame, agent: str) -> pd.DataFrame:
    """Return an agent's rows of `by_kind` or `by_stage`, of which there may be none."""
    return table[table.index.get_level_values("agent") == agent].droplevel("agent")


def main_fault(kinds: pd.DataFrame) -> str | None:
    """Return the costliest of an agent's kinds, unless that cost may be only noise."""
    return str(kinds.index[0]) if len(kinds) and kinds["low"].iloc[0] > 0 else None


def review_text(
    titles: Mapping[str, str],
    summary: pd.DataFrame,
    by_kind: pd.DataFrame,
    by_stage: pd.DataFrame,
    rules: Rules,
) -> str:
    """Return the summary, and each agent's kinds and stages, in characters that any file holds."""
    unit = "points of win probability" if rules.passes is None else "dollars"
    heading = Text(f"Review, {rules_in_words(rules)}: {unit} a game, lost against `value`")
    table = _table("agent", "games", "cost", "95% interval", "inaccuracies", "mistakes", "blunders")
    for agent, row in summary.iterrows():
        counts = (f"{row[name]:.2f}" for name in ("inaccuracies", "mistakes", "blunders"))
        table.add_row(Text(titles[str(agent)]), f"{row['games']:,.0f}", *_cost(row, rules), *counts)
    parts: list[RenderableType] = [heading, table]
    for agent, title in titles.items():
        if not len(kinds := rows_of(by_kind, agent)):
            continue
        parts.append(Text(f"\nWhere {title} loses its {unit_of(rules)}"))
        table = _table("kind of move", "cost", "95% interval")
        for kind, row in kinds[kinds["cost"].abs() >= _LEAST_SHOWN].iterrows():
            table.add_row(str(kind), *_cost(row, rules))
        table.add_section()
        for stage, row in rows_of(by_stage, agent).iterrows():
            table.add_row(f"in the {stage}", *_cost(row, rules))
        parts.append(table)
        if fault := main_fault(kinds):
            parts.append(Text(f" It lost most where it {KINDS[fault]}."))
    return _plain_text(parts)


def moves_text(moves: pd.DataFrame, titles: Mapping[str, str], rules: Rules) -> str:
    """Return some rows of `Review.moves` as a table. Moves are numbered from 1, as in replays."""
    table = _table("agent", "deal", "move", "played", "cost")
    table.add_column("better", overflow="fold")
    for row in moves.to_dict("records"):
        deal = str(row["deal"]) if isinstance(row["deal"], int) else "a deck"
        figures = str(row["index"] + 1), row["move"], cost_text(row["cost"], rules)
        best = line_in_words(row["best"])
        table.add_row(Text(titles[row["agent"]]), deal, *figures, best)
    return _plain_text([table])


def _plain_text(parts: list[RenderableType]) -> str:
    text = io.StringIO()
    Console(file=text, width=_WIDTH, force_jupyter=False, color_system=None).print(*parts, sep="\n")
    return "\n".join(map(str.rstrip, text.getvalue().replace("─", "-").splitlines()))


def _table(first: str, *others: str) -> Table:
    columns = (Column(header, justify="right", no_wrap=True) for header in others)
    return Table(Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD, show_edge=False)


def _cost(row: pd.Series, rules: Rules) -> tuple[str, str]:
    return cost_text(row["cost"], rules), interval_text(row["low"], row["high"], rules)
