"""`value` against both heuristics under every combination of rules, for docs/results.md.

    python benchmarks/rule_sets.py

It takes about ten CPU minutes, and fails if the interval of any lead reaches down to zero.
"""

import sys
from dataclasses import asdict
from itertools import product
from typing import NamedTuple

import typer

from klondike_env import Rules
from klondike_training import evaluate
from klondike_training.evaluation.metrics import choose_metric
from klondike_training.evaluation.statistics import Estimate

HEURISTICS = ["expert", "tactics"]
# How many deals to play, by passes. With fewer passes the leads are smaller, and need more deals.
DEALS = {1: 20_000, 3: 2000, None: 1000}
SWITCHES = {
    "Defaults": {},
    "No worrying back": {"worry_back": False},
    "Whole runs": {"split_runs": False},
    "Both": {"worry_back": False, "split_runs": False},
}


class Lead(NamedTuple):
    text: str
    is_clear: bool


def narrowest_lead(rules: Rules, deal_set: str) -> Lead:
    """Return the lead of `value` over either heuristic whose interval starts lower."""
    deals, metric = f"{deal_set}:{DEALS[rules.passes]}", choose_metric(None, rules)
    results = evaluate(["value", *HEURISTICS], deals=deals, progress=False, **asdict(rules))
    leads = [
        Estimate(pair.difference, pair.low, pair.high)
        if pair.agent == "value"
        else Estimate(-pair.difference, -pair.high, -pair.low)
        for pair in results.paired(metric.name).itertuples()
        if "value" in (pair.agent, pair.other)
    ]
    lead = min(leads, key=lambda each: each.low)
    text = f"{metric.lead_text(lead.value)} ({metric.lead_interval_text(lead)})"
    return Lead(text, lead.low > 0)


def main(deal_set: str = "test") -> None:
    print(f"| Draw | Passes | Deals | {' | '.join(SWITCHES)} |\n|---|---|{'--:|' * 5}")
    unclear = 0
    for draw, passes in product((1, 3), DEALS):
        row = [narrowest_lead(Rules(draw, passes, **each), deal_set) for each in SWITCHES.values()]
        cells = " | ".join(lead.text for lead in row)
        print(f"| {draw} | {passes or 'unlimited'} | {DEALS[passes]:,} | {cells} |", flush=True)
        unclear += sum(not lead.is_clear for lead in row)
    if unclear:
        sys.exit(f"under {unclear} of these rules, value has no clear lead")


if __name__ == "__main__":
    typer.run(main)
