"""Hindsight on the lost games of an evaluation."""

from collections.abc import Iterator
from typing import Any

from klondike_agents.solver import Hindsight, hindsight
from klondike_agents.solver.solving import check_rules
from klondike_env.checks import check_choice
from klondike_training.evaluation.results import Results
from klondike_training.runs.rows import Row
from klondike_training.runs.specs import DealsLike, parse_deals, start_game


def explain_losses(
    results: Results, agent: str | None = None, deals: DealsLike | None = None, **limits: Any
) -> Iterator[tuple[Row, Hindsight]]:
    """Each lost game's row with its hindsight, for every agent and deal or for those named."""
    check_rules(results.rules)
    games = results.games
    if agent is not None:
        check_choice("agent", agent, results.agents)
        games = games[games["agent"] == agent]
    if deals is not None:
        wanted = set(parse_deals(deals))
        if missing := wanted - set(games["deal"].tolist()):
            raise ValueError(
                f"there is no game on deal {missing.pop()}; the deals are {results.info['deals']}"
            )
        games = games[[deal in wanted for deal in games["deal"].tolist()]]
    for row in games[~games["won"]].to_dict("records"):
        game = start_game(row["deal"], rules=results.rules)
        for move in row["moves"].split():
            game.play(move)
        yield row, hindsight(game, **limits)
