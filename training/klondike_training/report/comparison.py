"""Agents that played the same deals in the same game. Only these may be paired."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import pandas as pd

from klondike_env.rules import Rules, rules_in_words
from klondike_training.evaluation.methods import Lead, Method, Standings, group_seeds, method_of
from klondike_training.evaluation.metrics import WIN_RATE, choose_metric
from klondike_training.evaluation.results import Results
from klondike_training.report.agent_kinds import kind_of
from klondike_training.report.reference_rates import Ceiling, ceiling, verdicts_of
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import Deal

_SIGNIFICANT = 0.05


class Comparison(Standings):
    """The methods of one or more evaluations, best first by what their game is played for."""

    def __init__(self, evaluations: Sequence[Results], metric: str | None = None) -> None:
        first = evaluations[0]
        self.rules: Rules = first.rules
        self.finished = all(results.finished for results in evaluations)
        game = ", ".join([rules_in_words(self.rules).capitalize(), *first.conditions.in_words()])
        self.title = f"{game} on {_deals_in_words(first)}"
        self._sources = _sources(evaluations)
        games = {
            label: results.outcomes[results.outcomes["agent"] == agent]
            for label, (results, agent) in self._sources.items()
        }
        super().__init__(group_seeds(games), choose_metric(metric, self.rules))

    @property
    def is_for_wins(self) -> bool:
        return self.metric is WIN_RATE

    @property
    def has_pairs(self) -> bool:
        return bool(self.leads())

    def unclear_leads(self) -> list[Lead]:
        """The first method's leads that are not significant, or that cannot be tested."""
        leads = (self.lead(self.methods[0], other) for other in self.methods[1:])
        return [lead for lead in leads if lead and not lead.paired.p_value < _SIGNIFICANT]

    def has_clear_best(self) -> bool:
        leads = [self.lead(self.methods[0], other) for other in self.methods[1:]]
        return bool(leads) and all(leads) and not self.unclear_leads()

    def kinds(self, method: Method) -> list[str]:
        """Those of its agents, each once."""
        sources = (self._sources[label] for label in method.agents)
        return sorted({kind_of(results.info["agents"][agent]) for results, agent in sources})

    def row(self, label: str, deal: Deal) -> Row:
        results, agent = self._sources[label]
        return results.row(agent, deal) | {"agent": label}

    @cached_property
    def verdicts(self) -> pd.Series | None:
        """The solver's verdict on each deal, if one is shipped for them all."""
        deals = pd.concat(method.games["deal"] for method in self.methods)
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
        return games[(self.verdicts[games.index] == "winnable").to_numpy()]


def compare(evaluations: Iterable[Results], metric: str | None = None) -> list[Comparison]:
    """Pool the evaluations that have the same rules, conditions and deals. Draw-1 comes first."""
    pools = defaultdict(list)
    for results in evaluations:
        pools[results.rules, results.conditions, results.info["deal_digest"]].append(results)
    comparisons = (Comparison(pool, metric) for pool in pools.values())
    played = (each for each in comparisons if each.methods)
    return sorted(played, key=lambda each: (each.rules.passes is not None, each.rules.draw))


def _sources(evaluations: Sequence[Results]) -> dict[str, tuple[Results, str]]:
    """Each agent's run and name, by label.

    A label that two runs use gets its run's name, and so do the other seeds of its method.
    """
    uses = Counter(agent for results in evaluations for agent in results.agents)
    shared_methods = {method_of(agent) for agent in uses if uses[agent] > 1} - {None}
    runs = [results.folder.resolve().name if results.folder else "" for results in evaluations]
    if "" in runs or len(set(runs)) < len(runs):
        runs = [f"run {number}" for number in range(1, len(runs) + 1)]
    sources = {}
    for results, run in zip(evaluations, runs, strict=True):
        for agent in results.agents:
            name = method_of(agent) or agent
            is_shared = uses[agent] > 1 or method_of(agent) in shared_methods
            label = f"{name} ({run}){agent.removeprefix(name)}" if is_shared else agent
            sources[label] = results, agent
    return sources


def _deals_in_words(results: Results) -> str:
    spec, count = results.info["deals"], results.info["deal_count"]
    if spec[:1].isdecimal() or len(spec) > 30:
        return f"deals {spec}" if len(spec) <= 30 else f"{count:,} listed deals"
    return f"{spec} deals" if spec.startswith("a list") else str(spec)
