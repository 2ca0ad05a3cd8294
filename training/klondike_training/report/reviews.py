"""The reviews that a report shows: those that its runs have kept, and a few that it makes."""

import shlex
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from klondike_env.checks import InputError
from ..evaluation.methods import Method
from ..evaluation.results import Results
from ..reviews.findings import Review
from ..reviews.games import Played, Reviewed
from ..reviews.reviewing import Work, chosen_games, review_all
from ..reviews.store import Store
from .comparison import Comparison

MOST_LISTED_DEALS = 10_000


class AgentReviews(NamedTuple):
    """One agent of a comparison, with its first games and those reviews of them that exist.

    Attributes:
        label, mark: Its label in the comparison, and the marks that go with its figures.
        results, name: The evaluation that it comes from, and its label there.
    """

    label: str
    mark: str
    results: Results
    name: str
    games: list[Played]
    reviews: list[Reviewed | None]

    def command(self, verb: str) -> str | None:
        """Return how the command `review` or `replay` starts for this agent, if it has a folder."""
        if self.results.folder is None:
            return None
        run, name = shlex.quote(str(self.results.folder)), shlex.quote(self.name)
        return (
            f"klondike review {run}" if verb == "review" else f"klondike replay {name} --run {run}"
        )


class ComparisonReviews:
    """The reviews of one comparison's games.

    Attributes:
        agents: Each agent's games and reviews, the best agent first.
        found: The figures, or None if there are none. They count each agent's games up to the first
            that has no review, since the others may have been chosen by their results.
        refusal: Why the games could not be reviewed, if that is so.
    """

    def __init__(self, comparison: Comparison, least_deals: int, jobs: int) -> None:
        self.comparison, self.refusal = comparison, ""
        labels = [label for method in comparison.methods for label in method.agents]
        by_run: dict[Results, dict[str, str]] = {}
        for label in labels:
            results, name = comparison.source_of(label)
            by_run.setdefault(results, {})[name] = label
        agents = {
            each.label: each
            for results, names in by_run.items()
            for each in self._of_run(results, names, least_deals, jobs)
        }
        self.agents = [agents[label] for label in labels]
        counted = {each.label: list(takewhile(bool, each.reviews)) for each in self.agents}
        marks = {each.label: each.mark for each in self.agents if counted[each.label]}
        games = [game for games in counted.values() for game in games if game]
        self.found = Review(games, marks) if games else None

    def commands_for_more(self) -> list[str]:
        """Return the commands that review the games that have no review yet."""
        lacking = (each for each in self.agents if not self._is_complete(each))
        return list(dict.fromkeys(each.command("review") or "review(results)" for each in lacking))

    def review_of(self, label: str, deal: object) -> Reviewed | None:
        """Return the review of one game, if there is one."""
        (agent,) = (each for each in self.agents if each.label == label)
        return next((each for each in agent.reviews if each and each.played.deal == deal), None)

    def _is_complete(self, agent: AgentReviews) -> bool:
        return sum(map(bool, agent.reviews)) == len(agent.results.played(agent.name).games)

    def _of_run(
        self, results: Results, labels: dict[str, str], least_deals: int, jobs: int
    ) -> list[AgentReviews]:
        store, deep = Store(results), Store(results, deep=True).reviews
        first = max(MOST_LISTED_DEALS, least_deals, len(store.reviews), len(deep))
        games = chosen_games(results, labels, None, first)
        wanted = [each for own in games.values() for each in own[:least_deals]]
        try:
            work = Work(jobs=jobs, progress=bool(results.folder))
            review_all([each for each in wanted if each.key not in deep], store, work)
        except InputError as error:
            self.refusal = f"Some games could not be reviewed: {error}."
        known = store.reviews | deep
        agents = []
        for name, label in labels.items():
            reviews = [
                Reviewed(each.as_agent(label), known[each.key]) if each.key in known else None
                for each in games[name]
            ]
            mark = Method(name, {name: results.played(name)}).mark
            agents.append(AgentReviews(label, mark, results, name, games[name], reviews))
        return agents


def reviews_of(
    comparisons: Sequence[Comparison], least_games: int, jobs: int
) -> list[ComparisonReviews]:
    """Return each comparison's reviews, with at least `least_games` among the first deals."""
    agents = sum(len(method.agents) for each in comparisons for method in each.methods)
    least_deals = -(-least_games // max(agents, 1))
    return [ComparisonReviews(each, least_deals, jobs) for each in comparisons]
