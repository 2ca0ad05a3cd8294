"""Results as tables, for the terminal or a paper. Labels are escaped in each format."""

import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.table import Column, Table
from rich.text import Text

from klondike_env.checks import check_choice
from klondike_env.rules import Rules
from ..runs.curve_file import as_cell
from .conditions import Conditions
from .methods import Method, Standings
from .metrics import METRICS, WIN_RATE, Metric
from .statistics import SIGNIFICANT

_INTERVAL = "95% interval"
_UNLIMITED_WIDTH = 1000
SHARE_OF_BEST = "Of best: the payout as a share of the most that can be had with every card known."
UNFINISHED = (
    "Unfinished: each agent's games count only up to the first deal that it has not finished, "
    "because short games end first."
)


@dataclass(frozen=True)
class ResultTables:
    """The tables that are printed for a `Results`, as a renderable for Rich."""

    info: dict[str, Any]
    summary: pd.DataFrame
    agents: Standings
    methods: Standings
    shows_leads: bool
    adjusted: Standings | None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        info = self.info
        game = " ".join([str(Rules(**info["rules"])), *Conditions.of_run(info).in_words()])
        heading = f"{game} on {info['deals']} ({info['deal_count']:,} deals)"
        yield Text(f"\n{heading}{'' if info.get('finished') else ', unfinished'}", style="bold")
        yield _agents(self.agents, self.summary, info)
        if "unfinished_of" in self.summary:
            yield Text(f" {UNFINISHED}", style="dim")
        if waiting := ", ".join(self.summary.index[self.summary["games"] == 0]):
            yield Text(f" No figures yet for {waiting}.", style="dim")
        if "winnable_games" in self.summary:
            known = int(self.summary["winnable_games"].max())
            yield Text(f" {known:,} of the deals are known to be winnable.", style="dim")
        if "vegas_share" in self.summary:
            yield Text(f" {SHARE_OF_BEST}", style="dim")
        if self.methods.has_seeds:
            yield from (Text(), _methods(self.methods))
            yield Text(" These intervals account for both the seeds and the deals.", style="dim")
        yield from (Text(f" {note}", style="dim") for note in self.methods.notes)
        for standings in filter(None, [self.methods, self.adjusted]):
            if standings is self.adjusted:
                yield from (Text(), _methods(standings))
            if self.shows_leads and len(standings.methods) > 1:
                yield from (Text(), _leads(standings))


@dataclass(frozen=True)
class _NamedRows:
    """A table whose first column has names, which are never broken or cut.

    A name comes in parts, such as a label and its marks. If the name is too wide for its column,
    the parts get lines of their own above the row.
    """

    headers: Sequence[str]
    rows: list[tuple[Sequence[str], Sequence[str]]] = field(default_factory=list)

    def add(self, *name: str, figures: Sequence[str]) -> None:
        self.rows.append((list(filter(None, name)), figures))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        wide = options.update_width(_UNLIMITED_WIDTH)
        nameless = console.measure(self._table("" for _ in self.rows), options=wide).maximum
        room = max(options.max_width - nameless, 0) + cell_len(self.headers[0])
        names = [_fit(name, room) for name, _ in self.rows]
        lines = console.render_lines(self._table(name[-1] for name in names), wide, pad=False)
        header = lines[: len(lines) - len(names)]
        for line in header:
            yield from (*line, Segment.line())
        for name, line in zip(names, lines[len(header) :], strict=True):
            yield from (Segment(f" {part}\n") for part in name[:-1])
            yield from (*line, Segment.line())

    def _table(self, names: Iterable[str]) -> Table:
        first, *others = self.headers
        columns = (Column(header, justify="right") for header in others)
        table = Table(first, *columns, box=box.SIMPLE_HEAD, show_edge=False)
        for name, (_, figures) in zip(names, self.rows, strict=True):
            table.add_row(Text(name), *figures)
        return table


def plain_text(tables: ResultTables) -> str:
    """Return the tables without colours or box characters, so that any encoding can hold them."""
    text = io.StringIO()
    Console(file=text, width=100, force_jupyter=False, color_system=None).print(tables, crop=False)
    lines = text.getvalue().replace("─", "-").strip("\n").splitlines()
    return "\n".join(map(str.rstrip, lines))


def format_duration(seconds: float) -> str:
    """Return a time in seconds, or in milliseconds if it is under a second."""
    return f"{seconds:.1f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def format_p_value(p_value: float) -> str:
    """Return a p-value with enough digits to show on which side of 5% it lies."""
    if math.isnan(p_value):
        return "none"
    digits = 4 if round(p_value, 3) == SIGNIFICANT else 2
    return "< 0.0001" if p_value < 1e-4 else f"{p_value:.{digits}g}"


def _fit(parts: Sequence[str], room: int) -> list[str]:
    """Return the lines of a name. The last, which may be empty, is no wider than `room`."""
    if cell_len(whole := " ".join(parts)) <= room:
        return [whole]
    return [*parts] if cell_len(parts[-1]) <= room else [*parts, ""]


def _agents(standings: Standings, summary: pd.DataFrame, info: dict[str, Any]) -> _NamedRows:
    metric, finished = standings.metric, info.get("finished")
    rates = {"win rate": "win_rate"} if metric is not WIN_RATE else {}
    rates |= {"of winnable": "winnable_win_rate"} if "winnable_win_rate" in summary else {}
    rates |= {"of best": "vegas_share"} if "vegas_share" in summary else {}
    rates |= {"illegal": "illegal_rate"} if "illegal_rate" in summary else {}
    counts_wins = metric is WIN_RATE or not finished
    headers = ["agent", *["won"] * counts_wins, metric.title, _INTERVAL, *rates, "time a game"]
    table, rows = _NamedRows(headers), summary.to_dict("index")
    for agent in standings.methods:
        row = rows[agent.label]
        wins = f"{row['wins']:,}" + ("" if finished else f" of {row['games']:,}")
        figures = [*[wins] * counts_wins, *_figure(agent, metric)]
        figures += [WIN_RATE.text(row[column]).replace("nan%", "") for column in rates.values()]
        adapted = ["(planning)"] if info["agents"][agent.label].get("planning") else []
        table.add(
            agent.label, *adapted, *agent.marks, figures=[*figures, format_duration(row["seconds"])]
        )
    return table


def _methods(standings: Standings) -> _NamedRows:
    metric, seeds = standings.metric, standings.has_seeds
    table = _NamedRows(["method", *["seeds"] * seeds, metric.title, _INTERVAL, *["SD"] * seeds])
    for method in standings.methods:
        if method.seeds or metric.is_adjusted:
            figures = [*[str(method.seeds or "")] * seeds, *_figure(method, metric)]
            table.add(
                method.label, *method.marks, figures=figures + [spread_text(method, metric)] * seeds
            )
    return table


def spread_text(method: Method, metric: Metric) -> str:
    """Return the standard deviation of the seeds' means, in the unit of a lead."""
    return metric.lead_text(method.seed_means(metric).std())[1:] if method.seeds > 1 else ""


def _figure(method: Method, metric: Metric) -> list[str]:
    estimate = method.estimate(metric)
    return [f"[bold]{metric.text(estimate.value)}", metric.interval_text(estimate)]


def _leads(standings: Standings) -> _NamedRows:
    metric = standings.metric
    lead_name = "luck-adjusted lead" if metric.is_adjusted else "lead"
    p_header = "exact p" if metric is WIN_RATE and not standings.has_seeds else "p"
    table = _NamedRows(["on the same deals", f"{lead_name}, {metric.unit}", _INTERVAL, p_header])
    for lead in standings.leads():
        figures = [
            metric.lead_text(lead.paired.difference),
            metric.lead_interval_text(lead.estimate),
            format_p_value(lead.paired.p_value),
        ]
        first, second = lead.first, lead.second
        table.add(first.label, *first.marks, f"over {second.label}", *second.marks, figures=figures)
    return table


_LATEX_TEXT = str.maketrans(
    {char: "\\" + char for char in "#$%&_{}"}
    | {char: f"{{{char}}}" for char in "[*"}  # the `\\` before a row would consume these
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def paper_table(standings: Standings, format: str) -> str:
    """Return the methods as a table in `"markdown"`, `"latex"` or `"csv"`."""
    writers = {"markdown": _markdown, "latex": _latex, "csv": _csv}
    check_choice("format", format, writers)
    return writers[format](standings)


def _metrics(standings: Standings) -> list[Metric]:
    """Return the metrics to show: the raw one, any adjusted one, and always the win rate."""
    return list(dict.fromkeys([METRICS[standings.metric.name], standings.metric, WIN_RATE]))


def _cells(standings: Standings) -> list[list[str]]:
    """Return the header, and a row for each method."""
    header = ["Method", *["Seeds"] * standings.has_seeds, "Deals"]
    for metric in _metrics(standings):
        header += [metric.title.capitalize(), "95% interval"]
    header += ["Seeds' SD"] * standings.has_seeds
    rows = [header]
    for method in standings.methods:
        row = [method.title, *[str(method.seeds or "")] * standings.has_seeds]
        row.append(f"{len(method.deals):,}")
        for metric in _metrics(standings):
            estimate = method.estimate(metric)
            row += [metric.text(estimate.value), metric.interval_text(estimate)]
        rows.append(row + [spread_text(method, standings.metric)] * standings.has_seeds)
    return rows


def _markdown(standings: Standings) -> str:
    """Write Markdown. Dollar signs are escaped, or two in a cell would enclose mathematics."""
    escaped = partial(re.sub, r"([\\`*_\[\]<>|$&~])", r"\\\1")
    header, *rows = (list(map(escaped, row)) for row in _cells(standings))
    alignment = ["---", *["---:"] * (len(header) - 1)]
    lines = [f"| {' | '.join(row)} |" for row in (header, alignment, *rows)]
    return "\n\n".join(["\n".join(lines), *map(escaped, standings.notes)]) + "\n"


def _latex(standings: Standings) -> str:
    """Write a LaTeX table, which needs the package booktabs."""
    cells = _cells(standings)
    header, *rows = (
        " & ".join([name.translate(_LATEX_TEXT), *map(_latex_figure, figures)]) + r" \\"
        for name, *figures in cells
    )
    lines = [rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}", r"\toprule", header]
    lines += [r"\midrule", *rows, r"\bottomrule"]
    for note in (each.translate(_LATEX_TEXT) for each in standings.notes):
        lines.append(rf"\multicolumn{{{len(cells[0])}}}{{l}}{{\footnotesize {note}}}")
    return "\n".join([*lines, r"\end{tabular}"]) + "\n"


def _latex_figure(text: str) -> str:
    return text.translate(_LATEX_TEXT).replace("-", "$-$")


def _csv(standings: Standings) -> str:
    """Write CSV, with plain numbers that are not rounded."""
    first, *others = _metrics(standings)
    columns = ["method", "seeds", "deals", first.name, "low", "high"]
    for name in (f"{'adjusted_' * each.is_adjusted}{each.name}" for each in others):
        columns += [name, f"{name}_low", f"{name}_high"]
    rows = [
        (
            as_cell(method.title),
            method.seeds,
            len(method.deals),
            *(number for metric in _metrics(standings) for number in method.estimate(metric)),
        )
        for method in standings.methods
    ]
    return str(pd.DataFrame(rows, columns=columns).to_csv(index=False, lineterminator="\n"))
