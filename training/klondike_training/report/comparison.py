"""Agents that played the same deals under the same rules. Only these may be paired."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

import pandas as pd
from scipy.stats import norm

from klondike_env.rules import Rules, rules_in_words
from klondike_training.evaluation.results import Results
from klondike_training.evaluation.statistics import (
    PairedDifference,
    paired_difference,
    wilson_interval,
)
from klondike_training.report.reference_rates import Ceiling, ceiling, verdicts_of
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import Deal

SCORE_NAMES = {"score": "standard score", "vegas_score": "Vegas score"}


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


class Entry:
    """One agent's games in one run, indexed by the deal's place in the list."""

    def __init__(self, label: str, results: Results, agent: str) -> None:
        self.label, self._results, self._agent = label, results, agent
        outcomes = results.outcomes
        self.games: pd.DataFrame = outcomes[outcomes["agent"] == agent].set_index("deal_index")

    @property
    def losses(self) -> pd.DataFrame:
        return self.games[~self.games["won"]]

    @cached_property
    def win_rate(self) -> Estimate:
        wins, games = int(self.games["won"].sum()), len(self.games)
        return Estimate(wins / games, *wilson_interval(wins, games))

    def mean(self, column: str) -> Estimate:
        """With the normal interval, which a single game does not have: it is then NaN."""
        values = self.games[column]
        mean, margin = float(values.mean()), float(norm.ppf(0.975) * values.sem())
        return Estimate(mean, mean - margin, mean + margin)

    def row(self, deal: Deal) -> Row:
        return self._results.row(self._agent, deal) | {"agent": self.label}


class Lead(NamedTuple):
    better: Entry
    worse: Entry
    deals: int
    paired: PairedDifference


class Comparison:
    """The agents of one or more evaluations, best first."""

    def __init__(self, evaluations: Sequence[Results]) -> None:
        first = evaluations[0]
        self.rules: Rules = first.rules
        self.finished = all(results.finished for results in evaluations)
        self.title = f"{rules_in_words(self.rules).capitalize()} on {_deals_in_words(first)}"
        played = [entry for entry in _entries(evaluations) if len(entry.games)]
        self.entries = sorted(played, key=lambda entry: -entry.win_rate.value)

    @property
    def score(self) -> str:
        """The column of the score that people keep under these rules."""
        return "score" if self.rules.passes is None else "vegas_score"

    @property
    def has_pairs(self) -> bool:
        return bool(self.leads())

    @cached_property
    def verdicts(self) -> pd.Series | None:
        """The solver's verdict on each deal, if one is shipped for them all."""
        deals = pd.concat(entry.games["deal"] for entry in self.entries)
        deals = deals[~deals.index.duplicated()]
        verdicts = verdicts_of(deals.tolist(), self.rules)
        return None if verdicts is None else pd.Series(verdicts, deals.index)

    @cached_property
    def ceiling(self) -> Ceiling | None:
        return ceiling(self.rules, self.verdicts)

    def on_winnable(self, games: pd.DataFrame) -> pd.DataFrame | None:
        """Those of `games` whose deals are known to be winnable, or None without verdicts."""
        if self.verdicts is None:
            return None
        return games[self.verdicts[games.index] == "winnable"]

    def leads(self, *, all_pairs: bool = False) -> list[Lead]:
        """Each agent's lead over the next, or over every weaker one."""
        leads = []
        for better, worse in combinations(self.entries, 2) if all_pairs else pairwise(self.entries):
            first, second = better.games["won"].align(worse.games["won"], join="inner")
            if len(first):
                leads.append(Lead(better, worse, len(first), paired_difference(first, second)))
        return leads


def compare(evaluations: Iterable[Results]) -> list[Comparison]:
    """Pool the evaluations that have the same rules and deals. Draw-1 comes first."""
    pools = defaultdict(list)
    for results in evaluations:
        pools[results.rules, results.info["deal_digest"]].append(results)
    comparisons = (each for each in map(Comparison, pools.values()) if each.entries)
    return sorted(comparisons, key=lambda each: (each.rules.passes is not None, each.rules.draw))


def _entries(evaluations: Sequence[Results]) -> list[Entry]:
    """An agent's label gets its run's name where another run has that label too."""
    uses = Counter(agent for results in evaluations for agent in results.agents)
    names = [results.folder.resolve().name if results.folder else "" for results in evaluations]
    if "" in names or len(set(names)) < len(names):
        names = [f"run {number}" for number in range(1, len(names) + 1)]
    return [
        Entry(agent if uses[agent] == 1 else f"{agent} ({name})", results, agent)
        for results, name in zip(evaluations, names, strict=True)
        for agent in results.agents
    ]


def _deals_in_words(results: Results) -> str:
    spec, count = results.info["deals"], results.info["deal_count"]
    if spec[:1].isdecimal() or len(spec) > 30:
        return f"deals {spec}" if len(spec) <= 30 else f"{count:,} listed deals"
    return f"{spec} deals" if spec.startswith("a list") else str(spec)
