"""`Review`: what the reviewer found in some games, as tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from heapq import nlargest
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from klondike_agents.reviewer.kinds import KINDS, STAGES
from klondike_agents.reviewer.reviewer import FORCED
from klondike_env.checks import InputError, check_choice, check_integer
from klondike_env.rules import rules_in_words
from ..evaluation.metrics import choose_metric
from ..evaluation.results import Results
from ..evaluation.statistics import estimate_mean
from ..runs.deal_lists import as_deal
from .games import Judged, Reviewed
from .positions import MovesWithPositions
from .printing import review_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COUNTS = {"inaccuracy": "inaccuracies", "mistake": "mistakes", "blunder": "blunders"}
_MOVE_COLUMNS = ["agent", "deal", "index", "move", "best", "cost", "kind", "label"]
_MARK_COLUMNS = [
    "unfinished_of",
    "unfinished_at",
    "trained_on",
    "may_have_trained_on",
    "sees_every_card",
]


class Review:
    """The findings of `review`. Printing it shows the main ones.

    Every cost is a win probability from 0 to 1, or dollars where passes are limited. There are two
    sorts. `moves`, `games` and `worst` judge single moves, from what the player had seen.
    `summary`, `by_kind` and `by_stage` divide an agent's whole gap to the reviewer, so their total
    is how much better `value` does on the same deals, with the luck of the cards taken out.

    Attributes:
        agents: The labels of the agents whose games were reviewed.
        rules: The rules of those games.
        titles: Each label with its marks, such as `mine (trained on 4 of these deals)`.

    Example:
        >>> from klondike_training import evaluate, review
        >>> found = review(evaluate("expert", deals="validation:5"))
        >>> found.worst(1)["label"].tolist()
        ['blunder']
    """

    def __init__(
        self, games: Sequence[Reviewed], marks: Mapping[str, str], results: Results | None = None
    ) -> None:
        self.agents = list(marks)
        self.rules = games[0].played.rules
        self.titles = {agent: f"{agent} {mark}" if mark else agent for agent, mark in marks.items()}
        self._games, self._results = games, results
        self._by_agent: dict[str, list[Reviewed]] = {agent: [] for agent in marks}
        for game in games:
            self._by_agent[game.played.agent].append(game)

    @property
    def has_one_deal(self) -> bool:
        """Whether all the games are on one deal. Such a review prints each game, and no tables."""
        return len({game.played.deal for game in self._games}) == 1

    @cached_property
    def moves(self) -> pd.DataFrame:
        """A row for each decision that was not forced.

        The columns are `agent`, `deal` and these:

        - `index`, `move`: the table move, and its place from 0 in the game's `moves`. Giving up is
          the move `concede`, one place after the last.
        - `best`: the reviewer's table moves from the position before it, separated by spaces, up
          to the next card that shows. If the move lost nothing, this is the move itself.
        - `cost`: what the move lost against `best`.
        - `kind`: the sort of move, such as `stock to column`.
        - `label`: `inaccuracy` from 5 points or $5, `mistake` from 10, `blunder` from 20, and
          otherwise missing.
        """
        return _moves_frame([(game, each) for game in self._games for each in game.decisions()])

    @cached_property
    def games(self) -> pd.DataFrame:
        """A row for each game, which divides its `result` into `expected + luck - cost`.

        `expected` is the reviewer's estimate at the deal, `cost` is what the moves and any early
        ending lost, and `luck` is the rest, which the cards that showed gave or took. The columns
        `inaccuracies`, `mistakes` and `blunders` count the labels.
        """
        columns = ["agent", "deal", "result", "expected", "luck", "cost", *COUNTS.values()]
        return _with_deals([_game_row(game) for game in self._games], columns)

    def summary(self) -> pd.DataFrame:
        """Return a table with a row for each agent.

        Returns:
            The numbers of `games` and `decisions`, and then means for one game: the `cost`, which
            is the agent's gap to the reviewer, its 95% interval `low` to `high`, and the numbers of
            `inaccuracies`, `mistakes` and `blunders`. Any marks are as in `Results.summary`.
        """
        rows = [
            (
                len(games),
                sum(len(game.review.kinds.replace(FORCED, "")) for game in games),
                *self._estimate([sum(game.review.by_kind) for game in games]),
            )
            for games in self._by_agent.values()
        ]
        columns = ["games", "decisions", "cost", "low", "high"]
        summary = pd.DataFrame(rows, pd.Index(self.agents, name="agent"), columns)
        counts = self.games.groupby("agent")[list(COUNTS.values())].mean()
        return self._marked(summary.join(counts))

    def by_kind(self) -> pd.DataFrame:
        """Return each agent's cost a game by kind of move, the costliest kind first.

        Returns:
            A table indexed by `agent` and `kind`, with the `cost` and its 95% interval `low` to
            `high`. An agent's kinds add up to its cost in `summary`. A kind in which the agent
            never left the reviewer's line has no row.
        """
        tables = {
            agent: self._estimates([game.review.by_kind for game in games], list(KINDS))
            .query("cost != 0")
            .sort_values("cost", ascending=False)
            for agent, games in self._by_agent.items()
        }
        return self._marked(pd.concat(tables, names=["agent", "kind"]))

    def by_stage(self) -> pd.DataFrame:
        """Return each agent's cost a game by stage, in a table like that of `by_kind`.

        The `opening` lasts while 15 or more cards are face down, the `middle game` while 8 or more
        are, and the `endgame` is the rest.
        """
        tables = {
            agent: self._estimates([game.review.by_stage for game in games], list(STAGES))
            for agent, games in self._by_agent.items()
        }
        return self._marked(pd.concat(tables, names=["agent", "stage"]))

    def worst(self, n: int = 10) -> pd.DataFrame:
        """Return the `n` costliest rows of `moves`. A notebook shows each with its position."""
        n = check_integer("n", n, 0, 2**63 - 1)
        costly = ((game, each) for game in self._games for each in game.costly_moves())
        worst = nlargest(n, costly, key=lambda pair: pair[1].cost)
        if len(worst) < n:
            free = ((game, each) for game in self._games for each in game.decisions())
            worst += [pair for pair in free if not pair[1].cost][: n - len(worst)]
        return MovesWithPositions.of(_moves_frame(worst), worst, self.titles)

    def explain(self, agent: str, deal: Any) -> str:
        """Return one game's review in words: its luck, and the moves that mattered."""
        check_choice("agent", agent, self.agents)
        deal = as_deal(deal)
        for game in self._by_agent[agent]:
            if game.played.deal == deal:
                return self._in_words(game)
        raise InputError(f"no game of {agent} on deal {deal} was reviewed")

    def plot(self) -> "Figure":
        """Return a matplotlib figure of `by_kind` and `by_stage`, with a panel for each agent."""
        from .plots import plot_costs  # here, since matplotlib is slow to import

        return plot_costs(self.titles, self.by_kind(), self.by_stage(), self.rules)

    def __repr__(self) -> str:
        if self.has_one_deal:
            return "\n\n".join(map(self._in_words, self._games))
        return review_text(self.titles, self.summary(), self.by_kind(), self.by_stage(), self.rules)

    def _in_words(self, game: Reviewed) -> str:
        title, deal = self.titles[game.played.agent], game.played.deal
        where = f", deal {deal}" if isinstance(deal, int) else ""
        return f"Review of {title}{where}, {rules_in_words(self.rules)}\n{game}"

    def _estimates(self, amounts: list[list[float]], names: list[str]) -> pd.DataFrame:
        """Return the estimate for each column of `amounts`, which has a row for each game."""
        rows = [self._estimate(column) for column in np.transpose(amounts)]
        return pd.DataFrame(rows, names, ["cost", "low", "high"])

    def _estimate(self, amounts: ArrayLike) -> tuple[float, float, float]:
        """Return a mean cost, with an interval that holds no more than a game can lose or gain."""
        metric, (cost, low, high) = choose_metric(None, self.rules), estimate_mean(amounts)
        most = max(metric.highest - metric.lowest, abs(cost))
        return cost, float(np.maximum(low, -most)), float(np.minimum(high, most))

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add the columns that mark an agent's figures in the tables of its evaluation."""
        if self._results is not None:
            return table.join(self._results.summary().filter(_MARK_COLUMNS), on="agent")
        return (
            table.assign(sees_every_card=True) if self._games[0].played.sees_every_card else table
        )


def _game_row(game: Reviewed) -> tuple[Any, ...]:
    played, review = game.played, game.review
    labels = Counter(game.labels())
    counts = [labels[label] for label in COUNTS]
    return played.agent, played.deal, review.end, review.start, game.luck, game.cost, *counts


def _moves_frame(moves: list[tuple[Reviewed, Judged]]) -> pd.DataFrame:
    rows = [(game.played.agent, game.played.deal, *judged) for game, judged in moves]
    # Left to itself, pandas would write a missing label as None in some tables and NaN in others.
    labels = pd.Series([judged.label for _, judged in moves], dtype=object)
    frame = _with_deals(rows, _MOVE_COLUMNS).astype({"index": int, "cost": float})
    return frame.assign(label=labels)


def _with_deals(rows: list[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    """Return rows as a frame. Their second field is a deal, whose number must not be rounded."""
    deals = pd.Series([row[1] for row in rows], dtype=object).infer_objects()
    return pd.DataFrame(rows, columns=columns).assign(deal=deals)
