"""Methods, and how they rank against each other.

A *method* is what a table gives one row: either a fixed agent, or the seeds of one way of training,
whose agents are labelled `NAME/SEED`.
"""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from klondike_env.encoders.registry import sees_every_card
from ..runs.groups import recipe_difference
from .luck import without_luck
from .metrics import METRICS, Metric
from .statistics import (
    FEWEST_SEEDS,
    Estimate,
    PairedDifference,
    Values,
    bootstrap_difference,
    bootstrap_mean,
    estimate_clustered_rate,
    with_wilsons_floor,
)

SEES_EVERY_CARD = "(sees every card)"
_TOO_FEW_SEEDS = "A method with fewer than three seeds has no interval."

# NAME/SEED. A label may be a folder's path, with the final slash that a shell's completion adds.
_SEEDED = re.compile(r"(.+)[/\\]([0-9]+)[/\\]?")


class AgentGames(NamedTuple):
    """The games of one agent that count towards its figures."""

    games: pd.DataFrame  # on the first deals of the list, with none missing
    entry: Mapping[str, Any]  # the agent's entry in `run.json`
    luck: Callable[[], Values]  # returns the luck of each game, which takes time
    listed: int  # how many deals it is to play in all

    @property
    def sees_every_card(self) -> bool:
        return sees_every_card(self.entry.get("observation"))

    @property
    def training(self) -> Mapping[str, Any]:
        """What is on record about its training run. It is empty if there was none."""
        return self.entry.get("training") or {}


class Method:
    """The games of a fixed agent, or of a method's seeds on the deals that they all played.

    Attributes:
        agents: Each agent's games by its label, indexed by the deal's place in the list. A seed
            that has yet to play is left out.
        deals: Those places in the list.
        listed: How many deals the list has, which is more while an evaluation is unfinished.
        seeds: How many different seeds have played. It is 0 for a fixed agent.
        repeated: The labels that are left out because they have another's seed or weights.
        not_pooled: If the agent is labelled as a seed but stands alone, the reason why.
        unfinished_at: The steps of a training that stopped early, or of several the fewest.
        trained_on: How many of the listed deals it trained on, or of several seeds the most.
        has_unknown_pool: Whether it trained on a file of deals that has since changed or gone.
        sees_every_card: Whether it sees the face-down cards. Such an agent is not a player, is
            never compared with one, and has no luck-adjusted figures.
    """

    def __init__(
        self,
        label: str,
        agents: Mapping[str, AgentGames],
        *,
        is_seeded: bool = False,
        not_pooled: str | None = None,
    ) -> None:
        played = _distinct_seeds(agents)
        indexed = {agent: each.games.set_index("deal_index") for agent, each in played.items()}
        places = [games.index for games in indexed.values()] or [pd.Index([], int)]
        self.label, self.seeds = label, len(played) if is_seeded else 0
        self.deals: pd.Index = functools.reduce(pd.Index.intersection, places)
        self.agents = {agent: games.reindex(self.deals) for agent, games in indexed.items()}
        self.listed = max(each.listed for each in agents.values())
        self.repeated = [each for each in agents if len(agents[each].games) and each not in played]
        self.not_pooled = not_pooled
        trainings = (each.training for each in played.values())
        stops = [each["steps"] for each in trainings if each and not each["finished"]]
        self.unfinished_at: int | None = min(stops, default=None)
        self.trained_on: int = max(each.entry.get("trained_on", 0) for each in agents.values())
        self.has_unknown_pool = any("unknown_pool" in each.entry for each in agents.values())
        self.sees_every_card = any(each.sees_every_card for each in agents.values())
        self._played, self._estimates = agents, dict[Metric, Estimate]()

    @property
    def is_partial(self) -> bool:
        """Whether its figures are for only the first deals of an unfinished evaluation."""
        return len(self.deals) < self.listed

    @property
    def marks(self) -> list[str]:
        """The warnings that stand after the label wherever a figure of this method does."""
        marks = [SEES_EVERY_CARD] if self.sees_every_card else []
        if self.trained_on:
            marks.append(f"(trained on {self.trained_on:,} of these deals)")
        elif self.has_unknown_pool:
            marks.append("(may have trained on these deals)")
        if self.unfinished_at is not None:
            marks.append(f"(unfinished at {self.unfinished_at:,} steps)")
        if self.is_partial:
            marks.append(f"(unfinished; first {len(self.deals):,} of {self.listed:,} deals)")
        return marks

    @property
    def mark(self) -> str:
        """The `marks` as one text."""
        return " ".join(self.marks)

    @property
    def title(self) -> str:
        """The label with its marks."""
        return f"{self.label} {self.mark}" if self.mark else self.label

    @property
    def has_too_few_seeds(self) -> bool:
        return 0 < self.seeds < FEWEST_SEEDS

    def can_have(self, metric: Metric) -> bool:
        """Return whether the method has a figure for this metric.

        It needs games. Luck averages zero only for an agent that does not know the next card.
        """
        return len(self.deals) > 0 and not (metric.is_adjusted and self.sees_every_card)

    @functools.cached_property
    def games(self) -> pd.DataFrame:
        """The games of all its seeds, in one frame."""
        return pd.concat(self.agents.values())

    @property
    def losses(self) -> pd.DataFrame:
        return self.games[~self.games["won"]]

    def results(self, metric: Metric) -> pd.DataFrame:
        """Return each game's result, with a row for each deal and a column for each agent."""
        columns = {agent: games[metric.column] for agent, games in self.agents.items()}
        frame = pd.DataFrame(columns, dtype=float)
        if not self.can_have(metric):
            return frame.iloc[:0]
        for agent in self.agents if metric.is_adjusted else ():
            luck = self._played[agent].luck()[self.deals]
            frame[agent] = without_luck(frame[agent].to_numpy(), luck)
        return frame

    def seed_means(self, metric: Metric) -> pd.Series:
        """Return each agent's mean result."""
        return self.results(metric).mean()

    def estimate(self, metric: Metric) -> Estimate:
        """Return the mean over deals and seeds, with its 95% interval if there is one."""
        if metric not in self._estimates:
            self._estimates[metric] = self._estimate(metric)
        return self._estimates[metric]

    def _estimate(self, metric: Metric) -> Estimate:
        results = self.results(metric).to_numpy()
        if not results.size:
            return Estimate(math.nan)
        if not self.seeds:
            return metric.estimate(results[:, 0])
        if self.has_too_few_seeds:
            return Estimate(float(results.mean()))
        mean, low, high = bootstrap_mean(results)
        if metric.is_rate:  # a bootstrap is too confident about a rate near 0 or 1
            by_deal = results.mean(axis=1)
            wilson = (
                metric.estimate(by_deal) if metric.is_adjusted else estimate_clustered_rate(results)
            )
            low, high = min(low, wilson.low), max(high, wilson.high)
        return metric.possible(Estimate(mean, low, high))


class Lead(NamedTuple):
    """How much better `first` does than `second`, on the deals that both played."""

    first: Method
    second: Method
    deals: int
    paired: PairedDifference

    @property
    def estimate(self) -> Estimate:
        return Estimate(*self.paired[:3])


class Standings:
    """The methods that have games, best first. Any that see every card come after the players."""

    def __init__(self, methods: Iterable[Method], metric: Metric) -> None:
        played = (method for method in methods if method.can_have(metric))
        self.metric = metric
        self.methods = sorted(
            played, key=lambda each: (each.sees_every_card, -each.estimate(metric).value)
        )
        self.lead = functools.cache(functools.partial(lead_of, metric=metric))

    @property
    def has_seeds(self) -> bool:
        return any(method.seeds for method in self.methods)

    @property
    def notes(self) -> list[str]:
        """The sentences that belong under a table of these methods."""
        notes = [_TOO_FEW_SEEDS] * any(method.has_too_few_seeds for method in self.methods)
        if repeated := ", ".join(label for method in self.methods for label in method.repeated):
            notes.append(f"Left out, for repeating the seed of another run: {repeated}.")
        notes += dict.fromkeys(each.not_pooled for each in self.methods if each.not_pooled)
        return notes

    def leads(self, *, all_pairs: bool = False) -> list[Lead]:
        """Return each method's lead over the next, or over every weaker one."""
        pairs = combinations(self.methods, 2) if all_pairs else pairwise(self.methods)
        return [lead for pair in pairs if (lead := self.lead(*pair))]


def method_of(label: str) -> str | None:
    """Return NAME if the label is `NAME/SEED`, and otherwise None."""
    seeded = _SEEDED.fullmatch(label)
    return seeded[1] if seeded else None


def group_labels(labels: Iterable[str]) -> dict[str, list[str]]:
    """Return the labels by method. Seeds are called `NAME/*` if a fixed agent is called NAME."""
    groups, all_labels = defaultdict(list), list(labels)
    for label in all_labels:
        name = method_of(label)
        while name in all_labels:
            name = f"{name}/*"
        groups[name or label].append(label)
    return dict(groups)


def group_seeds(agents: Mapping[str, AgentGames]) -> list[Method]:
    """Return the methods among some agents, which are given by label.

    Agents labelled as seeds stay apart if their training runs differ in more than the seed.
    """
    methods = []
    for name, labels in group_labels(agents).items():
        members = {label: agents[label] for label in labels}
        if difference := training_difference({k: each.entry for k, each in members.items()}):
            why = f"The runs of {name} are not pooled as seeds, since their settings differ"
            note = f"{why}: {difference}."
            methods += [Method(each, {each: agents[each]}, not_pooled=note) for each in labels]
        else:
            methods.append(Method(name, members, is_seeded=labels != [name]))
    return methods


def training_difference(entries: Mapping[str, Mapping[str, Any]]) -> str | None:
    """Say how agents' training runs differ besides the seed, given their `run.json` entries.

    Agents with no training run on record are taken on trust.
    """
    recipes = {label: entry.get("training", {}).get("recipe") for label, entry in entries.items()}
    return recipe_difference({label: recipe for label, recipe in recipes.items() if recipe})


def _distinct_seeds(agents: Mapping[str, AgentGames]) -> dict[str, AgentGames]:
    """Return the agents that have games, without any that repeats another's seed or weights."""
    firsts: dict[object, str] = {}
    for agent, each in agents.items():
        if len(each.games):
            seed = each.training.get("seed")
            firsts.setdefault(each.entry.get("weights") or agent if seed is None else seed, agent)
    return {agent: agents[agent] for agent in firsts.values()}


def lead_of(first: Method, second: Method, metric: Metric) -> Lead | None:
    """Compare two methods. Return None if they share no deal, or if only one is a player."""
    frames = first.results(metric).align(second.results(metric), join="inner", axis=0)
    ours, theirs = (frame.to_numpy() for frame in frames)
    if not len(ours) or first.sees_every_card != second.sees_every_card:
        return None
    is_tested = not (first.has_too_few_seeds or second.has_too_few_seeds)
    if not (first.seeds or second.seeds):
        paired = metric.difference(ours[:, 0], theirs[:, 0])
    else:
        paired = bootstrap_difference(ours, theirs)
        if not is_tested:
            paired = paired._replace(low=np.nan, high=np.nan, p_value=np.nan)
    if metric.is_rate and (first.seeds or second.seeds or metric.is_adjusted) and is_tested:
        paired = with_wilsons_floor(paired, len(ours))
    if metric.is_adjusted and (raw := lead_of(first, second, METRICS[metric.name])):
        paired = paired._replace(only_agent=raw.paired.only_agent, only_other=raw.paired.only_other)
    return Lead(
        first, second, len(ours), paired.consistent_with_test(metric.highest - metric.lowest)
    )
