"""The win rates that agents are measured against: people, and the solver, which sees every card."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from klondike_agents.solver import shipped_verdict
from klondike_env.rules import Rules, allows_planning
from klondike_training.runs.specs import Deal

_PEOPLE = {1: (0.30, 0.40), 3: (0.10, 0.15)}
# By draw and worry_back, from Blake and Gent.
_PUBLISHED_CEILINGS = {(1, True): 0.905, (1, False): 0.902, (3, True): 0.819, (3, False): 0.815}


class Ceiling(NamedTuple):
    """The share of deals that can be won, with undecided ones counted as lost and as won."""

    low: float
    high: float
    source: str


def people(rules: Rules) -> tuple[float, float] | None:
    """The range of people's win rates, which is known for the usual game only."""
    return _PEOPLE[rules.draw] if allows_planning(rules) else None


def verdicts_of(deals: Iterable[Deal], rules: Rules) -> list[str] | None:
    """The shipped verdicts, or None as soon as a deal has none."""
    verdicts: list[str] = []
    for deal in deals:
        if (verdict := shipped_verdict(deal, rules)) is None:
            return None
        verdicts.append(verdict)
    return verdicts


def ceiling(rules: Rules, verdicts: pd.Series | None) -> Ceiling | None:
    """From the deals' own verdicts if there are any, or else as published for all deals."""
    if verdicts is not None:
        won, unknown = (verdicts == "winnable").mean(), (verdicts == "unknown").mean()
        undecided = f", and {unknown:.1%} are undecided" if unknown else ""
        source = f"With every card known, the solver wins {won:.1%} of these deals{undecided}."
        return Ceiling(won, won + unknown, source)
    if not allows_planning(rules):
        return None
    share = _PUBLISHED_CEILINGS[rules.draw, rules.worry_back]
    source = f"With every card known, {share:.1%} of all deals can be won (Blake and Gent)."
    return Ceiling(share, share, f"{source} These deals may hold more or fewer.")
