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
from ..runs.workers import count_jobs
from .conditions import Conditions
from .fair_sample import complete_prefix
from .game_rows import COLUMNS, GAMES_FILE, LARGE_COLUMNS, as_frame, read_games
from .luck import check_unchosen, luck_of
from .methods import AgentGames, Method, Standings, group_seeds, lead_of
from .metrics import DOLLARS, WIN_RATE, Metric, choose_metric, share_of_best
from .printing import ResultTables, paper_table, plain_text
from .statistics import Estimate, PairedDifference, Values, estimate_rate
from .transcripts import FIELDS, lines_of, read_lines

_SETTINGS = {"rules": dict, "agents": dict, "deals": str, "deal_count": int, "deal_digest": str}


class Results:
    """The games of an evaluation and their statistics. `evaluate` and `load_results` return one.

    If the evaluation is unfinished, each agent's figures count only its games up to the first deal
    of the list that it has not finished. The games beyond are mostly the short ones, so counting
    them would understate the agent.

    Attributes:
        info: The contents of `run.json`.
        rules: The rules of every game.
        conditions: The run's `repeats`, `illegal`, `max_episode_steps` and `patience`.
        agents: The agents' labels, in the order given.
        folder: Where the run is stored, or None if it is only in memory.

    Example:
        >>> from klondike_training import evaluate
        >>> results = evaluate(["expert", "greedy"], deals="validation:20")
        >>> results.summary()["games"].tolist()
        [20, 20]
    """

    def __init__(
        self, info: dict[str, Any], source: Path | list[Row], jobs: int | None = None
    ) -> None:
        self.info = info
        self.rules = Rules(**info["rules"])
        self.conditions = Conditions.of_run(info)
        self.agents: list[str] = list(info["agents"])
        self.folder = source if isinstance(source, Path) else None
        self._source, self._jobs = source, jobs

    @property
    def finished(self) -> bool:
        """Whether the run has ended. It is False for one that is still going on or was stopped."""
        return bool(self.info.get("finished"))

    @cached_property
    def games(self) -> pd.DataFrame:
        """A row for each stored game, by agent and then in the order of the deals.

        Beside the fields of `games.jsonl` it has the solver's shipped `verdict` on the deal. Where
        the best dollars are shipped too, it has `vegas_best` and their upper bound `vegas_bound`.
        In an unfinished run, `counted` says which games are a fair sample to take figures from.
        """
        return self._frame(list(COLUMNS))

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """`games` without the moves and the illegal texts, which take most of the memory."""
        return self._frame([name for name in COLUMNS if name not in LARGE_COLUMNS])

    @cached_property
    def transcripts(self) -> pd.DataFrame:
        """A row for each prompt and its answer, if the evaluation had `transcripts=True`.

        The columns are the game's `agent`, `deal` and `deal_index`, the number of table moves
        before the prompt as `move_index`, the `prompt`, the `answer`, and the `move` that was
        played for it, which is None if the answer was illegal. Each game's rows are in order.
        """
        # Objects, because an answer cut off inside an emoji is no valid text for pandas' strings.
        lines = pd.DataFrame(self._transcript_lines(), columns=list(FIELDS), dtype=object)
        return lines.astype({"deal_index": int, "move_index": int})

    def row(self, agent: str, deal: Deal) -> Row:
        """Return one game as a dict, which `replay` takes.

        Args:
            agent: The agent's label.
            deal: The deal's number, or its deck.

        Returns:
            The game's row with its moves. Under `run` it has the folder that holds it, if any.
        """
        check_choice("agent", agent, self.agents)
        deal = as_deal(deal)
        for row in self.stream_rows():
            if row["deal"] == deal and row["agent"] == agent:
                return row | self._origin
        raise InputError(f"{agent} has no game on deal {deal}; the deals are {self.info['deals']}")

    def win_rate(self, agent: str | None = None) -> float:
        """Return the share of its games that an agent won. An only agent need not be named."""
        if agent is None and len(self.agents) == 1:
            agent = self.agents[0]
        check_choice("agent", agent, self.agents)
        return float(self._games_of(str(agent))["won"].mean())

    def summary(self, metric: str = "win_rate", *, adjusted: bool = False) -> pd.DataFrame:
        """Return a table with a row of figures for each agent.

        Args:
            metric: `"win_rate"`, `"score"` or `"vegas_score"`.
            adjusted: Whether to take the luck of the cards out of each figure that has an interval,
                except the `winnable_*` ones. It estimates the same mean, with a narrower interval.

        Returns:
            For the win rate, the columns are `games`, `wins`, `win_rate`, its 95% interval `low` to
            `high`, and the means of `seconds`, `score` and `vegas_score`. For another metric, they
            are `games`, that mean, `low`, `high` and `seconds`. More appear where they apply:

            - `winnable_*`: the same for only those deals that are known to be winnable.
            - `vegas_low`, `vegas_high`: the interval of the dollars, where passes are limited.
            - `vegas_share`: the payout as a share of the best possible, where that is shipped.
            - `illegal_rate`: the share of answers that were no legal move, unless those raise.

            These mark a figure that needs care, here and in the other tables:

            - `unfinished_of`: how many deals were asked for, if fewer have been played.
            - `unfinished_at`: the steps of a training that stopped early.
            - `trained_on`: how many of the listed deals the agent trained on.
            - `may_have_trained_on`: its file of training deals has changed or is gone.
            - `sees_every_card`: the agent sees the face-down cards, so it is not a player.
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
            summary["illegal_rate"] = [_illegal_rate(self._games_of(each)) for each in self.agents]
        return _marked(summary, chosen, agents)

    def paired(
        self, metric: str = "win_rate", *, by_method: bool = False, adjusted: bool = False
    ) -> pd.DataFrame:
        """Return a paired test for each two agents, on the deals that both played.

        Args:
            metric: `"win_rate"`, `"score"` or `"vegas_score"`.
            by_method: Whether to compare the methods of `by_method`, over both seeds and deals.
            adjusted: Whether to take the luck of the cards out first.

        Returns:
            A row for each `agent` and `other`. It has the number of `deals`, the `difference` by
            which `agent` does better, its 95% interval `low` to `high`, and the `p_value`.
            `only_agent` and `only_other` count the deals on which each did better. Where passes
            are limited, the `vegas_*` columns beside the wins are the same test in dollars.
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
        return _marked(_marked(paired, chosen, firsts), chosen, seconds, prefix="other_")

    def by_method(self, metric: str | None = None, *, adjusted: bool = False) -> pd.DataFrame:
        """Return a table with a row for each method.

        Agents labelled `NAME/SEED` are the seeds of one method, unless their training runs differ
        in more than the seed. An agent that belongs to no group gets a row of its own, with 0 under
        `seeds` and the interval that `summary` gives it.

        Args:
            metric: By default `"win_rate"`, or `"vegas_score"` where passes are limited.
            adjusted: Whether to take the luck of the cards out first.

        Returns:
            The columns `seeds`, `deals`, the metric's mean, its 95% interval `low` to `high`, and
            the standard deviation `std` of the seeds' means. The interval accounts for both the
            seeds and the deals, and is NaN with fewer than three seeds.
        """
        chosen, methods = choose_metric(metric, self.rules, adjusted), self._methods()
        rows = [
            (each.seeds, len(each.deals), *each.estimate(chosen), each.seed_means(chosen).std())
            for each in methods
        ]
        labels = pd.Index([method.label for method in methods], name="method")
        columns = ["seeds", "deals", chosen.name, "low", "high", "std"]
        return _marked(pd.DataFrame(rows, labels, columns), chosen, methods)

    def table(
        self, format: str = "markdown", *, metric: str | None = None, adjusted: bool = False
    ) -> str:
        """Return the methods of `by_method`, best first, as a table for a paper.

        Args:
            format: `"markdown"`, `"latex"` (which needs booktabs) or `"csv"`.
            metric: What to rank by, as in `by_method`.
            adjusted: Whether to add the luck-adjusted figures beside the raw ones.
        """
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

    def played(self, agent: str) -> AgentGames:
        """Return the games that count towards an agent's figures, with what is known about it."""
        entry, listed = self.info["agents"][agent], self.info["deal_count"]
        return AgentGames(self._games_of(agent), entry, lambda: self._luck[agent], listed)

    @cached_property
    def _luck(self) -> dict[str, Values]:
        check_unchosen(self.outcomes["deal"], self.outcomes["deal_index"])
        counts = {agent: len(self._games_of(agent)) for agent in self.agents}
        return luck_of(self.stream_rows(), counts, self.rules, self.folder, self._jobs)

    def _games_of(self, agent: str) -> pd.DataFrame:
        """Return the agent's counted games, as a slice of `outcomes` that copies nothing."""
        counted = _counted_rows(self.outcomes, agent)
        return self.outcomes.iloc[counted.start : counted.stop]

    @property
    def _origin(self) -> Row:
        """The fields that a replay needs to find an agent's weights and to play as the run did."""
        run = {"run": str(self.folder.absolute())} if self.folder else {}
        return run | self.conditions.changes()

    def stream_rows(self) -> Iterator[Row]:
        """Yield every stored row, without holding them all in memory."""
        if isinstance(self._source, Path):
            return read_games(self._source, self.info)
        return iter(self._source)

    def _transcript_lines(self) -> Iterator[Row]:
        if isinstance(self._source, Path):
            return read_lines(self._source)
        return chain.from_iterable(map(lines_of, self._source))

    def _frame(self, columns: list[str]) -> pd.DataFrame:
        frame = as_frame(self.stream_rows(), columns, self.agents)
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
        if not self.finished:
            frame["counted"] = False
            for agent in self.agents:
                frame.loc[_counted_rows(frame, agent), "counted"] = True
        frame.attrs.update(self._origin)
        return frame


class _Joined(Results):
    """Several evaluations with the same rules and deals, each with agents of its own."""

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

    def played(self, agent: str) -> AgentGames:
        return self._parts[agent].played(agent)

    def stream_rows(self) -> Iterator[Row]:
        return chain.from_iterable(
            part.stream_rows() for part in dict.fromkeys(self._parts.values())
        )

    def _transcript_lines(self) -> Iterator[Row]:
        parts = dict.fromkeys(self._parts.values())
        return chain.from_iterable(part._transcript_lines() for part in parts)


def load_results(folder: StrPath, *more: StrPath, jobs: int | None = None) -> Results:
    """Read the results that `evaluate` wrote to a folder. The run need not have finished.

    Args:
        folder: The folder that was given as `out`.
        more: Other folders to join to it. They must have the same rules, conditions and deals, and
            different agents.
        jobs: How many threads judge the luck for adjusted figures; by default one for each core.

    Returns:
        The games, with their statistics.

    Example:
        `load_results("runs/baselines", "runs/mine").paired()` compares the agents of two runs.
    """
    if more:
        return _Joined([load_results(each, jobs=jobs) for each in (folder, *more)])
    jobs = count_jobs(jobs)
    info = read_run(folder, "evaluate")
    if not _has_settings(info):
        raise InputError(f"{Path(folder, RUN_FILE)} lacks the settings of an evaluation")
    try:
        results = Results(info, Path(folder), jobs)
    except InputError as error:
        raise InputError(f"{Path(folder, RUN_FILE)}: {error}") from None
    results.outcomes  # noqa: B018 (reading them checks every row)
    return results


def print_results(*results: Results, paired: bool = True, adjusted: bool = False) -> None:
    """Print each evaluation's agents, best first, and each one's lead over the next.

    Agents are ranked by win rate, or by dollars where passes are limited. If some are the seeds of
    a method, a table of methods follows, and the leads are those of the methods.

    Args:
        results: The evaluations to print.
        paired: Whether to print the leads, with their paired tests.
        adjusted: Whether to print the luck-adjusted figures too.

    Example:
        `print_results(load_results("runs/baselines"), adjusted=True)`
    """
    for each in results:
        Console(highlight=False).print(each._tables(paired, adjusted), crop=False)


def _counted_rows(frame: pd.DataFrame, agent: str) -> range:
    """Return where an agent's counted games lie in a frame that is sorted by agent and deal."""
    (rows,) = np.nonzero(frame["agent"] == agent)
    first = int(rows[0]) if len(rows) else 0
    return range(first, first + complete_prefix(frame["deal_index"].to_numpy()[rows]))


def _marked(
    frame: pd.DataFrame, metric: Metric, methods: list[Method], prefix: str = ""
) -> pd.DataFrame:
    """Add a column for each kind of mark that some method has. There is a method for each row."""
    counts = {
        "unfinished_of": [each.listed if each.is_partial else None for each in methods],
        "unfinished_at": [each.unfinished_at for each in methods],
        "trained_on": [each.trained_on or None for each in methods],
    }
    for name, column in counts.items():
        if any(count is not None for count in column):
            frame[prefix + name] = pd.array(column, "Int64")
    if any(unknown := [each.has_unknown_pool for each in methods]):
        frame[f"{prefix}may_have_trained_on"] = unknown
    if any(seeing := [each.sees_every_card for each in methods]):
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
    """Refuse a finished run whose games are not exactly those that its `run.json` lists."""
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


def _illegal_rate(games: pd.DataFrame) -> float:
    illegal, answers = games[["illegal_answers", "answers"]].astype(float).sum()
    return float(illegal / answers) if answers else np.nan


def _win_rate(won: pd.Series) -> dict[str, Any]:
    return {"games": len(won), "wins": int(won.sum()), **_columns(WIN_RATE, estimate_rate(won))}


def _columns(metric: Metric, estimate: Estimate) -> dict[str, float]:
    return dict(zip((metric.name, "low", "high"), estimate, strict=True))
