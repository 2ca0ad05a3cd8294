"""Methods, each a fixed agent or the seeds of one way of training, and how they rank."""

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

# A label may be a folder's path, as a shell completes it.
_SEEDED = re.compile(r"(.+)[/\\]([0-9]+)[/\\]?")


class Played(NamedTuple):
    games: pd.DataFrame
    entry: Mapping[str, Any]  # the agent's, in `run.json`
    luck: Callable[[], Values]  # of each game

    @property
    def sees_every_card(self) -> bool:
        return sees_every_card(self.entry.get("observation"))


class Method:
    """The games of a fixed agent, or of a method's seeds on the deals that they all played.

    Attributes:
        agents: By label, games indexed by the deal's place in the list. There are none for a
            seed that has yet to play.
        deals: Those places.
        seeds: How many different seeds have played; 0 for a fixed agent.
        repeated: The labels that are left out, for having the seed or the weights of another.
        unfinished_at: The steps made by a training that stopped early; of several, the fewest.
        sees_every_card: If so it is no player, is never paired with one, and has no luck.
    """

    def __init__(self, label: str, agents: Mapping[str, Played], *, is_seeded: bool = False):
        firsts: dict[object, str] = {}
        for agent, (games, entry, _) in agents.items():
            if len(games):
                seed = entry.get("training", {}).get("seed")
                firsts.setdefault(entry.get("weights") or agent if seed is None else seed, agent)
        played = {agent: agents[agent].games for agent in firsts.values()}
        self.repeated = [each for each in agents if len(agents[each].games) and each not in played]
        trainings = (agents[agent].entry.get("training") for agent in played)
        stops = [each["steps"] for each in trainings if each and not each["finished"]]
        self.unfinished_at: int | None = min(stops, default=None)
        self.sees_every_card = any(each.sees_every_card for each in agents.values())
        indexed = {agent: games.set_index("deal_index") for agent, games in played.items()}
        places = [games.index for games in indexed.values()] or [pd.Index([], int)]
        self.label, self.seeds = label, len(played) if is_seeded else 0
        self.deals: pd.Index = functools.reduce(pd.Index.intersection, places)
        self.agents = {agent: games.reindex(self.deals) for agent, games in indexed.items()}
        self._played, self._estimates = agents, dict[Metric, Estimate]()

    @property
    def mark(self) -> str:
        """What stands after the label wherever a figure does."""
        steps = self.unfinished_at
        unfinished = [] if steps is None else [f"(unfinished at {steps:,} steps)"]
        return " ".join([SEES_EVERY_CARD] * self.sees_every_card + unfinished)

    @property
    def title(self) -> str:
        return f"{self.label} {self.mark}" if self.mark else self.label

    @property
    def has_too_few_seeds(self) -> bool:
        return 0 < self.seeds < FEWEST_SEEDS

    def can_have(self, metric: Metric) -> bool:
        """Luck has a mean of 0 only for an agent that does not know the next card."""
        return len(self.deals) > 0 and not (metric.is_adjusted and self.sees_every_card)

    @functools.cached_property
    def games(self) -> pd.DataFrame:
        """Those of all its seeds."""
        return pd.concat(self.agents.values())

    @property
    def losses(self) -> pd.DataFrame:
        return self.games[~self.games["won"]]

    def results(self, metric: Metric) -> pd.DataFrame:
        """Deals by agents."""
        columns = {agent: games[metric.column] for agent, games in self.agents.items()}
        frame = pd.DataFrame(columns, dtype=float)
        if not self.can_have(metric):
            return frame.iloc[:0]
        for agent in self.agents if metric.is_adjusted else ():
            games, _, luck_of = self._played[agent]
            luck = pd.Series(luck_of(), games["deal_index"])[self.deals]
            frame[agent] = without_luck(frame[agent].to_numpy(), luck.to_numpy())
        return frame

    def seed_means(self, metric: Metric) -> pd.Series:
        return self.results(metric).mean()

    def estimate(self, metric: Metric) -> Estimate:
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
        if metric.is_rate:  # a bootstrap is too sure of a rate near 0 or 1
            by_deal = results.mean(axis=1)
            wilson = (
                metric.estimate(by_deal) if metric.is_adjusted else estimate_clustered_rate(results)
            )
            low, high = min(low, wilson.low), max(high, wilson.high)
        return metric.possible(Estimate(mean, low, high))


class Lead(NamedTuple):
    """Of `first` over `second`, on the deals that both played."""

    first: Method
    second: Method
    deals: int
    paired: PairedDifference

    @property
    def estimate(self) -> Estimate:
        return Estimate(*self.paired[:3])


class Standings:
    """The methods that have games, best first, and after the players any that see every card."""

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
        """What a reader of their table must know."""
        notes = [_TOO_FEW_SEEDS] * any(method.has_too_few_seeds for method in self.methods)
        if repeated := ", ".join(label for method in self.methods for label in method.repeated):
            notes.append(f"Left out, for repeating the seed of another run: {repeated}.")
        return notes

    def leads(self, *, all_pairs: bool = False) -> list[Lead]:
        """Each method's lead over the next, or over every weaker one."""
        pairs = combinations(self.methods, 2) if all_pairs else pairwise(self.methods)
        return [lead for pair in pairs if (lead := self.lead(*pair))]


def method_of(label: str) -> str | None:
    """NAME, if the label is `NAME/SEED`."""
    seeded = _SEEDED.fullmatch(label)
    return seeded[1] if seeded else None


def group_labels(labels: Iterable[str]) -> dict[str, list[str]]:
    """The labels by method. Seeds are called `NAME/*` if a fixed agent is called NAME."""
    groups, all_labels = defaultdict(list), list(labels)
    for label in all_labels:
        name = method_of(label)
        while name in all_labels:
            name = f"{name}/*"
        groups[name or label].append(label)
    return dict(groups)


def group_seeds(agents: Mapping[str, Played]) -> list[Method]:
    """The methods among some agents' games, which are given by label."""
    return [
        Method(name, {label: agents[label] for label in labels}, is_seeded=labels != [name])
        for name, labels in group_labels(agents).items()
    ]


def lead_of(first: Method, second: Method, metric: Metric) -> Lead | None:
    """None if they have no deal in common, or if only one is a player."""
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
    return Lead(first, second, len(ours), paired.settled(metric.highest - metric.lowest))
