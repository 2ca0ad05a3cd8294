"""Groups the agents that played the same deals under the same rules, and finds their yardsticks.

Only agents in one such `Comparison` can be compared deal by deal. Agents that see every card get a
comparison of their own. The yardsticks are the win rates of people, and the *ceiling*: the share of
deals that can be won when every card is known.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from klondike_agents.solver import shipped_verdict
from klondike_agents.specs import AGENTS, LEARNED, split_options
from klondike_env.rules import Rules, rules_in_words
from ..evaluation.methods import Lead, Method, Standings, group_seeds, method_of
from ..evaluation.metrics import DOLLARS, WIN_RATE, choose_metric, share_of_best
from ..evaluation.printing import SHARE_OF_BEST
from ..evaluation.results import Results
from ..evaluation.statistics import SIGNIFICANT
from ..runs.deal_lists import Deal
from ..runs.rows import Row


class Ceiling(NamedTuple):
    """The share of deals that can be won.

    `low` counts the deals that the solver could not decide as lost, and `high` counts them as won.
    `source` is a sentence that says where the figure comes from.
    """

    low: float
    high: float
    source: str


_PEOPLE = {1: (0.30, 0.40), 3: (0.10, 0.15)}


class Comparison(Standings):
    """The methods of one or more evaluations of the same deals and rules, best first.

    A method is a fixed agent, or the seeds of one way of training. By default methods are ranked
    by win rate, or by dollars if passes are limited. Every figure comes from `methods`, which hold
    only a fair sample of the games of an unfinished evaluation.

    Attributes:
        title: The rules and the deals, in words.
        folders: The folders of the evaluations.
        finished: Whether all the evaluations have ended.
        without_games: The labels of the methods that have no game to count yet.
    """

    def __init__(
        self, evaluations: Sequence[Results], metric: str | None, sees_every_card: bool
    ) -> None:
        first = evaluations[0]
        self.rules: Rules = first.rules
        self.folders: list[Path] = [each.folder for each in evaluations if each.folder]
        self.finished = all(results.finished for results in evaluations)
        game = ", ".join([rules_in_words(self.rules).capitalize(), *first.conditions.in_words()])
        self.sees_every_card = sees_every_card
        self.title = f"{game} on {_deals_in_words(first)}{', every card seen' * sees_every_card}"
        self._sources = _sources(evaluations)
        games = {label: results.played(agent) for label, (results, agent) in self._sources.items()}
        methods = [each for each in group_seeds(games) if each.sees_every_card == sees_every_card]
        self.without_games = [each.label for each in methods if not len(each.deals)]
        super().__init__(methods, choose_metric(metric, self.rules))

    @property
    def is_for_wins(self) -> bool:
        return self.metric is WIN_RATE

    @property
    def has_pairs(self) -> bool:
        return bool(self.leads())

    def adjusted(self) -> Standings:
        """Return the same methods, ranked by their luck-adjusted figures."""
        return Standings(self.methods, choose_metric(self.metric.name, self.rules, adjusted=True))

    def unclear_leads(self) -> list[Lead]:
        """Return the first method's leads that are not significant or cannot be tested."""
        leads = (self.lead(self.methods[0], other) for other in self.methods[1:])
        return [lead for lead in leads if lead and not lead.paired.p_value < SIGNIFICANT]

    def has_clear_best(self) -> bool:
        """Return whether the first method has a significant lead over every other."""
        leads = [self.lead(self.methods[0], other) for other in self.methods[1:]]
        return bool(leads) and all(leads) and not self.unclear_leads()

    def kinds(self, method: Method) -> list[str]:
        """Return the different `KINDS` among a method's agents."""
        sources = (self._sources[label] for label in method.agents)
        return sorted({kind_of(results.info["agents"][agent]) for results, agent in sources})

    def source_of(self, label: str) -> tuple[Results, str]:
        """Return the evaluation of the agent that has this label here, and its label there."""
        return self._sources[label]

    def row(self, label: str, deal: Deal) -> Row:
        """Return the recorded game of the agent that has this label in the comparison."""
        results, agent = self._sources[label]
        return results.row(agent, deal) | {"agent": label}

    @cached_property
    def verdicts(self) -> pd.Series | None:
        """The solver's verdict on each deal, or None unless a verdict is shipped for every deal."""
        deals = pd.concat(method.games["deal"] for method in self.methods)
        deals = deals[~deals.index.duplicated()]
        verdicts = verdicts_of(deals.tolist(), self.rules)
        return None if verdicts is None else pd.Series(verdicts, deals.index)

    @cached_property
    def ceiling(self) -> Ceiling | None:
        return ceiling(self.rules, self.verdicts)

    @cached_property
    def dollar_ceiling(self) -> str | None:
        """A note on what the solver's best lines make, or None unless all of them are shipped."""
        if self.verdicts is None or not self.rules.passes:
            return None
        games = pd.concat(method.games[["vegas_best", "vegas_bound"]] for method in self.methods)
        means = dict.fromkeys(map(DOLLARS.text, games[~games.index.duplicated()].mean()))
        return f"The solver's best lines make {' to '.join(means)} a game. {SHARE_OF_BEST}"

    def share_of_best(self, method: Method) -> float:
        return share_of_best(method.games)

    def on_winnable(self, games: pd.DataFrame) -> pd.DataFrame | None:
        """Return the games whose deals are known to be winnable, or None without verdicts."""
        if self.verdicts is None:
            return None
        return games[(self.verdicts[games.index] == "winnable").to_numpy()]


def compare(evaluations: Iterable[Results], metric: str | None = None) -> list[Comparison]:
    """Pool the evaluations that have the same rules, conditions and deals. Draw-1 comes first."""
    pools = defaultdict(list)
    for results in evaluations:
        pools[results.rules, results.conditions, results.info["deal_digest"]].append(results)
    comparisons = (
        Comparison(pool, metric, sees) for pool in pools.values() for sees in (False, True)
    )
    played = (each for each in comparisons if each.methods)
    return sorted(
        played,
        key=lambda each: (each.sees_every_card, each.rules.passes is not None, each.rules.draw),
    )


def _sources(evaluations: Sequence[Results]) -> dict[str, tuple[Results, str]]:
    """Return, for each label in a comparison, the run that it comes from and its name there.

    If two runs use the same name, each label gets its run's name added, as in `expert (first)`.
    The other seeds of the same method get it too, so that they stay together.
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


KINDS = {
    "chance": "picks its moves at random",
    "heuristic": "follows rules written for klondike-env, and has learned nothing",
    "shipped": "plays with weights that come with klondike-env",
    "trained": "plays with weights from your own training run or file",
    "your own": "was given as code or as a Python object",
}


def kind_of(settings: Mapping[str, Any]) -> str:
    """Return the key in `KINDS` for an agent's entry in `run.json`."""
    if not isinstance(spec := settings.get("spec"), str):
        return "your own"
    source = split_options(spec)[0]
    if source not in AGENTS:
        return "trained" if settings.get("weights") else "your own"
    if source == "random":
        return "chance"
    return "shipped" if source in LEARNED else "heuristic"


# The share of all deals that can be won, by draw and worry_back, as published by Blake and Gent.
_PUBLISHED_CEILINGS = {(1, True): 0.905, (1, False): 0.902, (3, True): 0.819, (3, False): 0.815}


def _is_usual_game(rules: Rules) -> bool:
    """Return whether the published figures apply: passes are unlimited, and runs may be split."""
    return rules.passes is None and rules.split_runs


def people(rules: Rules) -> tuple[float, float] | None:
    """Return the range of people's win rates, or None under rules for which it is not known."""
    return _PEOPLE[rules.draw] if _is_usual_game(rules) else None


def verdicts_of(deals: Iterable[Deal], rules: Rules) -> list[str] | None:
    """Return the shipped verdict on each deal, or None if any deal has none."""
    verdicts: list[str] = []
    for deal in deals:
        if (verdict := shipped_verdict(deal, rules)) is None:
            return None
        verdicts.append(verdict)
    return verdicts


def ceiling(rules: Rules, verdicts: pd.Series | None) -> Ceiling | None:
    """Return the ceiling of these deals if there are `verdicts`, or else the published one."""
    if verdicts is not None:
        won, unknown = (verdicts == "winnable").mean(), (verdicts == "unknown").mean()
        undecided = f", and {unknown:.1%} are undecided" if unknown else ""
        source = f"With every card known, the solver wins {won:.1%} of these deals{undecided}."
        return Ceiling(won, won + unknown, source)
    if not _is_usual_game(rules):
        return None
    share = _PUBLISHED_CEILINGS[rules.draw, rules.worry_back]
    source = f"With every card known, {share:.1%} of all deals can be won (Blake and Gent)."
    return Ceiling(share, share, f"{source} These deals may hold more or fewer.")
