"""The games of an evaluation, as DataFrames and as statistics."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console

from klondike_agents.solver.shipped import shipped_dollars, shipped_verdict
from klondike_env.checks import InputError, check_choice
from klondike_env.deals import MOST_DEALS
from klondike_env.encoders.registry import sees_every_card
from klondike_env.rules import RULE_NAMES, Rules
from ..runs.deal_lists import Deal, as_deal, digest_deals
from ..runs.folder import RUN_FILE, StrPath, first_difference, read_run
from ..runs.rows import Row
from .conditions import Conditions
from .game_rows import COLUMNS, GAMES_FILE, LARGE_COLUMNS, as_frame, read_games
from .luck import luck_of
from .methods import Method, Played, Standings, group_seeds, lead_of
from .metrics import DOLLARS, WIN_RATE, Metric, choose_metric, share_of_best
from .printing import ResultTables, paper_table, plain_text
from .statistics import Estimate, PairedDifference, Values, estimate_rate

_SETTINGS = {"rules": dict, "agents": dict, "deals": str, "deal_count": int, "deal_digest": str}


class Results:
    """What `evaluate` and `load_results` return. Rows in a folder are read when first needed.

    Attributes:
        info: The contents of `run.json`.
        rules: The rules of every game.
        conditions: Its `repeats`, `illegal`, `max_episode_steps` and `patience`.
        agents: The agents' labels, in the order given.
        folder: Where the run is kept, or None if it is only in memory.
    """

    def __init__(self, info: dict[str, Any], source: Path | list[Row]) -> None:
        self.info = info
        self.rules = Rules(**info["rules"])
        self.conditions = Conditions.of_run(info)
        self.agents: list[str] = list(info["agents"])
        self.folder = source if isinstance(source, Path) else None
        self._source = source

    @property
    def finished(self) -> bool:
        """False for a run that is still going on, or that was stopped."""
        return bool(self.info.get("finished"))

    @cached_property
    def games(self) -> pd.DataFrame:
        """A row for each agent and deal, in the order listed, with the deal's shipped `verdict`.

        Where the best dollars are shipped too, it has `vegas_best`, and `vegas_bound` on that.
        """
        return self._frame(list(COLUMNS))

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """`games` without the moves and the illegal texts, which take most of the memory."""
        return self._frame([name for name in COLUMNS if name not in LARGE_COLUMNS])

    def row(self, agent: str, deal: Deal) -> Row:
        """One game, with its moves, and under `run` the folder that holds it, if any."""
        check_choice("agent", agent, self.agents)
        deal = as_deal(deal)
        for row in self._rows():
            if row["deal"] == deal and row["agent"] == agent:
                return row | self._origin
        raise InputError(f"{agent} has no game on deal {deal}; the deals are {self.info['deals']}")

    def win_rate(self, agent: str | None = None) -> float:
        """The share of its games that an agent won. An only agent need not be named."""
        if agent is None and len(self.agents) == 1:
            agent = self.agents[0]
        check_choice("agent", agent, self.agents)
        return float(self._games_of(str(agent))["won"].mean())

    def summary(self, metric: str = "win_rate", *, adjusted: bool = False) -> pd.DataFrame:
        """By agent: `games`, `wins`, `win_rate`, its Wilson interval `low` to `high`, and means.

        If some deals are known to be winnable, the `winnable_*` columns are for those alone.
        Where passes are limited, `vegas_low` to `vegas_high` is the interval of the dollars. On
        the deals whose best dollars are shipped, `vegas_share` is the share of that payout.
        If a training stopped early, `unfinished_at` has its steps, here and in the other tables.
        Likewise `sees_every_card` marks agents that are no players. Unless `illegal` is `"raise"`,
        `illegal_rate` is the share of the answers that were no legal move.

        For the `metric` `"score"` or `"vegas_score"`, the columns are `games`, that mean, its
        interval `low` to `high`, and `seconds`.

        With `adjusted`, here and below, each figure that has an interval has the luck of the cards
        taken out, but for the `winnable_*` ones. The mean is the same, and the interval narrower.
        """
        chosen, agents = choose_metric(metric, self.rules, adjusted), self._single_agents
        rows = [
            _summarise(self._games_of(each.label), each.estimate(chosen), chosen) for each in agents
        ]
        summary = pd.DataFrame(rows, pd.Index(self.agents, name="agent"))
        if self._adds_dollars_to(chosen):
            dollars = self.summary(DOLLARS.name, adjusted=adjusted)
            summary[["vegas_score", "vegas_low", "vegas_high"]] = dollars.iloc[:, 1:4]
        if self.conditions.illegal != "raise":
            counts = self.outcomes[["illegal_answers", "answers"]].astype(float)
            sums = counts.groupby(self.outcomes["agent"]).sum()
            summary["illegal_rate"] = sums["illegal_answers"] / sums["answers"]
        return _marked(summary, chosen, unfinished_at=agents)

    def paired(
        self, metric: str = "win_rate", *, by_method: bool = False, adjusted: bool = False
    ) -> pd.DataFrame:
        """For each two agents, how much better `agent` does than `other` on the same deals.

        Where passes are limited, the `vegas_*` columns beside the wins are the test in dollars.

        Args:
            metric: `"win_rate"`, `"score"` or `"vegas_score"`.
            by_method: Whether to compare the methods of `by_method`, over seeds and deals.
        """
        chosen = choose_metric(metric, self.rules, adjusted)
        pairs = combinations(self._methods() if by_method else self._single_agents, 2)
        leads = [lead for first, second in pairs if (lead := lead_of(first, second, chosen))]
        rows = [(lead.first.label, lead.second.label, lead.deals, *lead.paired) for lead in leads]
        paired = pd.DataFrame(rows, columns=["agent", "other", "deals", *PairedDifference._fields])
        if self._adds_dollars_to(chosen):
            dollars = self.paired(DOLLARS.name, by_method=by_method, adjusted=adjusted)
            paired = paired.join(dollars.loc[:, "difference":"p_value"].add_prefix("vegas_"))
        firsts, seconds = [lead.first for lead in leads], [lead.second for lead in leads]
        return _marked(paired, chosen, unfinished_at=firsts, other_unfinished_at=seconds)

    def by_method(self, metric: str | None = None, *, adjusted: bool = False) -> pd.DataFrame:
        """By method: `seeds`, `deals`, the mean of `metric`, `low`, `high`, and the seeds' `std`.

        Agents labelled `NAME/SEED` are the seeds of one method, whose interval counts both the
        seeds and the deals. With fewer than three seeds it is NaN. Any other agent is a method
        by itself, with 0 seeds and the interval of `summary`. The default `metric` is
        `"win_rate"`, or `"vegas_score"` where passes are limited.
        """
        chosen, methods = choose_metric(metric, self.rules, adjusted), self._methods()
        rows = [
            (each.seeds, len(each.deals), *each.estimate(chosen), each.seed_means(chosen).std())
            for each in methods
        ]
        labels = pd.Index([method.label for method in methods], name="method")
        columns = ["seeds", "deals", chosen.name, "low", "high", "std"]
        return _marked(pd.DataFrame(rows, labels, columns), chosen, unfinished_at=methods)

    def table(
        self, format: str = "markdown", *, metric: str | None = None, adjusted: bool = False
    ) -> str:
        """The methods of `by_method`, best first, as `"markdown"`, `"latex"` or `"csv"`."""
        chosen = choose_metric(metric, self.rules, adjusted)
        return paper_table(Standings(self._methods(), chosen), format)

    def __repr__(self) -> str:
        return plain_text(self._tables(paired=True))

    def _tables(self, paired: bool, adjusted: bool = False) -> ResultTables:
        metric = choose_metric(None, self.rules)
        agents, methods = Standings(self._single_agents, metric), Standings(self._methods(), metric)
        luck = (
            Standings(self._methods(), choose_metric(None, self.rules, True)) if adjusted else None
        )
        return ResultTables(self.info, self.summary(), agents, methods, paired, luck)

    def _adds_dollars_to(self, metric: Metric) -> bool:
        return metric.is_rate and choose_metric(None, self.rules) is DOLLARS

    @property
    def _single_agents(self) -> list[Method]:
        return [Method(agent, {agent: self.played(agent)}) for agent in self.agents]

    def _methods(self) -> list[Method]:
        return group_seeds({agent: self.played(agent) for agent in self.agents})

    def played(self, agent: str) -> Played:
        """An agent's `outcomes`, its entry in `run.json`, and their luck once it is asked for."""
        games = self._games_of(agent)
        return Played(games, self.info["agents"][agent], lambda: self._luck[games.index])

    @cached_property
    def _luck(self) -> Values:
        return luck_of(self.games, self.rules, self.folder)

    def _games_of(self, agent: str) -> pd.DataFrame:
        """A slice of `outcomes`, which is no copy."""
        (rows,) = np.nonzero(self.outcomes["agent"] == agent)
        return self.outcomes.iloc[rows[0] : rows[-1] + 1] if len(rows) else self.outcomes.iloc[:0]

    @property
    def _origin(self) -> Row:
        """It lets a replay find an agent's weights from any working folder, and play as it did."""
        run = {"run": str(self.folder.absolute())} if self.folder else {}
        return run | self.conditions.changes()

    def _rows(self) -> Iterator[Row]:
        if isinstance(self._source, Path):
            return read_games(self._source, self.info)
        return iter(self._source)

    def _frame(self, columns: list[str]) -> pd.DataFrame:
        frame = as_frame(self._rows(), columns, self.agents)
        if self.folder and self.finished:
            _check_complete(frame, self.info, self.folder / GAMES_FILE)
        places, deals = pd.factorize(frame["deal"])
        verdicts = np.array([shipped_verdict(deal, self.rules) for deal in deals], object)
        frame["verdict"] = pd.Series(verdicts[places], dtype=object)
        best = [shipped_dollars(deal, self.rules) for deal in deals] if self.rules.passes else []
        if any(best):
            known = np.array([each or (np.nan, np.nan) for each in best])
            frame[["vegas_best", "vegas_bound"]] = known[places]
        entries = self.info["agents"].items()
        if seeing := [name for name, each in entries if sees_every_card(each.get("observation"))]:
            frame["sees_every_card"] = frame["agent"].isin(seeing)
        frame.attrs.update(self._origin)
        return frame


class _Joined(Results):
    """Several runs of one game, each with agents of its own."""

    def __init__(self, parts: list[Results]) -> None:
        first, agents = parts[0], dict[str, Any]()
        for part in parts:
            for name in ("rules", *vars(part.conditions), "deal_digest"):
                if difference := first_difference(name, part.info.get(name), first.info.get(name)):
                    cause = "other deals" if name == "deal_digest" else difference
                    raise InputError(f"cannot join {part.folder} to {first.folder}: it has {cause}")
            if shared := agents.keys() & part.agents:
                raise InputError(f"cannot join {part.folder}: another run has {min(shared)} too")
            agents |= part.info["agents"]
        finished = all(part.finished for part in parts)
        super().__init__(first.info | {"agents": agents, "finished": finished}, [])
        self._parts = {agent: part for part in parts for agent in part.agents}

    def row(self, agent: str, deal: Deal) -> Row:
        check_choice("agent", agent, self.agents)
        return self._parts[agent].row(agent, deal)

    def played(self, agent: str) -> Played:
        return self._parts[agent].played(agent)

    def _rows(self) -> Iterator[Row]:
        return chain.from_iterable(part._rows() for part in dict.fromkeys(self._parts.values()))


def load_results(folder: StrPath, *more: StrPath) -> Results:
    """The results that `evaluate` wrote to a folder, so far if it has not finished.

    Several folders are joined, if they have the same game and deals, and different agents.
    """
    if more:
        return _Joined(list(map(load_results, (folder, *more))))
    info = read_run(folder, "evaluate")
    if not _has_settings(info):
        raise InputError(f"{Path(folder, RUN_FILE)} lacks the settings of an evaluation")
    try:
        results = Results(info, Path(folder))
    except ValueError as error:
        raise InputError(f"{Path(folder, RUN_FILE)}: {error}") from None
    results.outcomes  # noqa: B018 (reading them checks every row)
    return results


def print_results(*results: Results, paired: bool = True, adjusted: bool = False) -> None:
    """Print each evaluation's agents, best first, and each one's lead over the next.

    They are ranked by win rate, or by dollars where passes are limited. If labels name seeds,
    the methods follow, and the leads are theirs. With `adjusted`, so do luck-adjusted figures.
    """
    for each in results:
        Console(highlight=False).print(each._tables(paired, adjusted), crop=False)


def _marked(frame: pd.DataFrame, metric: Metric, **columns: list[Method]) -> pd.DataFrame:
    """With the steps of any training that stopped early, and any agent that is no player."""
    for name, methods in columns.items():
        if any(method.unfinished_at is not None for method in methods):
            frame[name] = pd.array([method.unfinished_at for method in methods], "Int64")
        if any(seeing := [method.sees_every_card for method in methods]):
            frame["sees_every_card"] = seeing
    return frame.rename_axis(columns="luck-adjusted" if metric.is_adjusted else None)


def _has_settings(info: dict[str, Any]) -> bool:
    return (
        all(type(info.get(name)) is kind for name, kind in _SETTINGS.items())
        and set(info["rules"]) == set(RULE_NAMES)
        and set(map(type, info["agents"].values())) == {dict}
        and 0 < info["deal_count"] <= MOST_DEALS
    )


def _check_complete(frame: pd.DataFrame, info: dict[str, Any], path: Path) -> None:
    expected = info["deal_count"] * len(info["agents"])
    if len(frame) != expected:
        raise InputError(
            f"{path} has {len(frame):,} of the run's {expected:,} games; "
            "evaluate with --resume to play the rest"
        )
    deals = frame["deal"].to_numpy().reshape(len(info["agents"]), -1)
    if (deals != deals[0]).any() or digest_deals(deals[0].tolist()) != info["deal_digest"]:
        raise InputError(f"{path} holds games on other deals than {info['deals']}")


def _summarise(games: pd.DataFrame, estimate: Estimate, metric: Metric) -> dict[str, Any]:
    means = dict(games[["seconds", "score", "vegas_score"]].mean().to_dict())
    if not metric.is_rate:
        return {"games": len(games), **_columns(metric, estimate), "seconds": means["seconds"]}
    summary = _win_rate(games["won"]) | (_columns(metric, estimate) if len(games) else {})
    won = games["won"][games["verdict"] == "winnable"]
    if len(won):
        summary |= {f"winnable_{name}": value for name, value in _win_rate(won).items()}
    return (
        summary | ({"vegas_share": share_of_best(games)} if "vegas_best" in games else {}) | means
    )


def _win_rate(won: pd.Series) -> dict[str, Any]:
    return {"games": len(won), "wins": int(won.sum()), **_columns(WIN_RATE, estimate_rate(won))}


def _columns(metric: Metric, estimate: Estimate) -> dict[str, float]:
    return dict(zip((metric.name, "low", "high"), estimate, strict=True))
