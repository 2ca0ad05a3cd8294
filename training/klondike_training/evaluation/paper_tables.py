"""Standings as a table for a paper. Users' names stay text in each format."""

import re

import pandas as pd

from klondike_env.checks import check_choice
from klondike_training.evaluation.methods import TOO_FEW_SEEDS, Standings
from klondike_training.evaluation.metrics import WIN_RATE, Metric

_LATEX_TEXT = str.maketrans(
    {char: "\\" + char for char in "#$%&_{}"}
    | {char: f"{{{char}}}" for char in "[*"}  # which the `\\` of the row before would take
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def paper_table(standings: Standings, format: str) -> str:
    writers = {"markdown": _markdown, "latex": _latex, "csv": _csv}
    check_choice("format", format, writers)
    return writers[format](standings)


def _metrics(standings: Standings) -> list[Metric]:
    """The win rate goes beside any other metric."""
    return list(dict.fromkeys([standings.metric, WIN_RATE]))


def _cells(standings: Standings) -> list[list[str]]:
    """The header, and a row for each method."""
    header = ["Method", *["Seeds"] * standings.has_seeds, "Deals"]
    for metric in _metrics(standings):
        header += [metric.title.capitalize(), "95% interval"]
    rows = [header]
    for method in standings.methods:
        row = [method.label, *[str(method.seeds or "")] * standings.has_seeds]
        row.append(f"{len(method.deals):,}")
        for metric in _metrics(standings):
            estimate = method.estimate(metric)
            row += [metric.text(estimate.value), metric.interval_text(estimate)]
        rows.append(row)
    return rows


def _markdown(standings: Standings) -> str:
    """Dollar signs are escaped too, or two in a cell would enclose mathematics."""
    header, *rows = (
        [re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", cell) for cell in row] for row in _cells(standings)
    )
    alignment = ["---", *["---:"] * (len(header) - 1)]
    lines = [f"| {' | '.join(row)} |" for row in (header, alignment, *rows)]
    return "\n".join(lines + ["", TOO_FEW_SEEDS] * standings.has_too_few_seeds) + "\n"


def _latex(standings: Standings) -> str:
    """It needs the package booktabs."""
    cells = _cells(standings)
    header, *rows = (
        " & ".join([name.translate(_LATEX_TEXT), *map(_latex_figure, figures)]) + r" \\"
        for name, *figures in cells
    )
    lines = [rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}", r"\toprule", header]
    lines += [r"\midrule", *rows, r"\bottomrule"]
    if standings.has_too_few_seeds:
        lines.append(rf"\multicolumn{{{len(cells[0])}}}{{l}}{{\footnotesize {TOO_FEW_SEEDS}}}")
    return "\n".join([*lines, r"\end{tabular}"]) + "\n"


def _latex_figure(text: str) -> str:
    return text.translate(_LATEX_TEXT).replace("-", "$-$")


def _csv(standings: Standings) -> str:
    """Plain numbers, not rounded. A name that a spreadsheet would compute gets an apostrophe."""
    columns = ["method", "seeds", "deals", standings.metric.name, "low", "high"]
    if standings.metric is not WIN_RATE:
        columns += ["win_rate", "win_rate_low", "win_rate_high"]
    rows = [
        (
            re.sub(r"^(?=\s*[=+\-@])", "'", method.label),
            method.seeds,
            len(method.deals),
            *(number for metric in _metrics(standings) for number in method.estimate(metric)),
        )
        for method in standings.methods
    ]
    return str(pd.DataFrame(rows, columns=columns).to_csv(index=False, lineterminator="\n"))
