"""The games of an evaluation, as DataFrames and as statistics."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console

from klondike_agents.solver import shipped_verdict
from klondike_env.checks import check_choice
from klondike_env.deals import MOST_DEALS
from klondike_env.rules import RULE_NAMES, Rules
from klondike_training.evaluation.game_rows import COLUMNS, GAMES_FILE, as_frame, read_games
from klondike_training.evaluation.printing import plain_text, result_tables
from klondike_training.evaluation.statistics import (
    PairedDifference,
    paired_difference,
    wilson_interval,
)
from klondike_training.runs.folder import RUN_FILE, StrPath, read_run
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import Deal, as_deal, digest_deals

_SETTINGS = {"rules": dict, "agents": dict, "deals": str, "deal_count": int, "deal_digest": str}


class Results:
    """What `evaluate` and `load_results` return. Rows in a folder are read when first needed.

    Attributes:
        info: The contents of `run.json`.
        rules: The rules of every game.
        agents: The agents' labels, in the order given.
        folder: Where the run is kept, or None if it is only in memory.
    """

    def __init__(self, info: dict[str, Any], source: Path | list[Row]) -> None:
        self.info = info
        self.rules = Rules(**info["rules"])
        self.agents: list[str] = list(info["agents"])
        self.folder = source if isinstance(source, Path) else None
        self._source = source

    @property
    def finished(self) -> bool:
        """False for a run that is still going on, or that was stopped."""
        return bool(self.info.get("finished"))

    @cached_property
    def games(self) -> pd.DataFrame:
        """A row for each agent and deal, in the order listed, with the deal's shipped `verdict`."""
        return self._frame(list(COLUMNS))

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """`games` without the moves, which take most of the memory."""
        return self._frame([name for name in COLUMNS if name != "moves"])

    def row(self, agent: str, deal: Deal) -> Row:
        """One game, with its moves."""
        check_choice("agent", agent, self.agents)
        deal = as_deal(deal)
        for row in self._rows():
            if row["deal"] == deal and row["agent"] == agent:
                return dict(row)
        raise ValueError(f"{agent} has no game on deal {deal}; the deals are {self.info['deals']}")

    def win_rate(self, agent: str | None = None) -> float:
        """The share of its games that an agent won. An only agent need not be named."""
        if agent is None and len(self.agents) == 1:
            agent = self.agents[0]
        check_choice("agent", agent, self.agents)
        return float(self._games_of(str(agent))["won"].mean())

    def summary(self) -> pd.DataFrame:
        """By agent: `games`, `wins`, `win_rate`, its Wilson interval `low` to `high`, and means.

        If some deals are known to be winnable, the `winnable_*` columns are for those alone.
        """
        rows = [_summarise(self._games_of(agent)) for agent in self.agents]
        return pd.DataFrame(rows, pd.Index(self.agents, name="agent"))

    def paired(self) -> pd.DataFrame:
        """For each two agents, how much more often `agent` wins than `other` on the same deals."""
        won = {agent: self._games_of(agent).set_index("deal_index")["won"] for agent in self.agents}
        rows = []
        for agent, other in combinations(self.agents, 2):
            first, second = won[agent].align(won[other], join="inner")
            if len(first):
                rows.append((agent, other, len(first), *paired_difference(first, second)))
        return pd.DataFrame(rows, columns=["agent", "other", "deals", *PairedDifference._fields])

    def __repr__(self) -> str:
        return plain_text(result_tables(self.info, self.summary(), self.paired()))

    def _games_of(self, agent: str) -> pd.DataFrame:
        """A slice of `outcomes`, which is no copy."""
        (rows,) = np.nonzero(self.outcomes["agent"] == agent)
        return self.outcomes.iloc[rows[0] : rows[-1] + 1] if len(rows) else self.outcomes.iloc[:0]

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
        return frame


def load_results(folder: StrPath) -> Results:
    """The results that `evaluate` wrote to a folder, so far if it has not finished."""
    info = read_run(folder, "evaluate")
    if not _has_settings(info):
        raise ValueError(f"{Path(folder, RUN_FILE)} lacks the settings of an evaluation")
    results = Results(info, Path(folder))
    results.outcomes  # noqa: B018 (reading them checks every row)
    return results


def print_results(*results: Results, paired: bool = True) -> None:
    """Print each evaluation's win rates, best first, and each agent's lead over the next."""
    console = Console(highlight=False)
    for each in results:
        console.print(result_tables(each.info, each.summary(), each.paired() if paired else None))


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
        raise ValueError(
            f"{path} has {len(frame):,} of the run's {expected:,} games; "
            "evaluate with --resume to play the rest"
        )
    deals = frame["deal"].to_numpy().reshape(len(info["agents"]), -1)
    if (deals != deals[0]).any() or digest_deals(deals[0].tolist()) != info["deal_digest"]:
        raise ValueError(f"{path} holds games on other deals than {info['deals']}")


def _summarise(games: pd.DataFrame) -> dict[str, Any]:
    means = games[["seconds", "score", "vegas_score"]].mean().to_dict()
    summary = _win_rate(games["won"])
    won = games["won"][games["verdict"] == "winnable"]
    if len(won):
        summary |= {f"winnable_{name}": value for name, value in _win_rate(won).items()}
    return summary | dict(means)


def _win_rate(won: pd.Series) -> dict[str, Any]:
    wins = int(won.sum())
    low, high = wilson_interval(wins, len(won))
    return {"games": len(won), "wins": wins, "win_rate": won.mean(), "low": low, "high": high}
