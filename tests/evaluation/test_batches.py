"""A batched agent's calls stay full, and how full changes no game."""

import numpy as np
import pytest

from klondike_agents import BatchedAgent, load
from klondike_env import CONCEDE
from klondike_training import evaluate
from playing import moves_of, untimed


class Counted(BatchedAgent):
    """Plays as a shipped agent does, and keeps the size of each call."""

    def __init__(self, name, moves, batch_size):
        self.agent, self.plays, self.batch_size = load(name, moves=moves), moves, batch_size
        self.calls = []

    def start(self, seeds):
        policy = self.agent.start(seeds)

        def counted(games, observations, masks):
            self.calls.append(len(games))
            return policy(games, observations, masks)

        return counted


@pytest.mark.parametrize(("name", "moves"), [("greedy", "planning"), ("expert", "table")])
@pytest.mark.parametrize(("batch_size", "deals"), [(8, 300), (256, 1500)])
def test_calls_hold_a_third_of_the_batch_size_on_average(name, moves, batch_size, deals):
    agent = Counted(name, moves, batch_size)
    games = evaluate({name: agent}, deals=f"0:{deals}", jobs=16).games
    assert max(agent.calls) == batch_size
    assert np.mean(agent.calls) >= batch_size / 3
    assert list(games.moves) == list(evaluate(name, deals=f"0:{deals}").games.moves)


@pytest.mark.parametrize("name", ["greedy", "random:planning=true", "ppo", "value"])
def test_the_batch_plays_the_same_implied_moves_as_the_adapter(name):
    results = evaluate(name, deals=[46, 0, 1, 2], batch_size=2)
    assert untimed(results) == untimed(evaluate(name, deals=[46, 0, 1, 2], batch_size=1))
    for row in results.games.itertuples():
        assert row.moves == moves_of(load(name), row.deal, row.seed)


def test_the_games_that_ended_before_a_failure_in_the_same_batch_are_kept(tmp_path):
    class FailsLate(BatchedAgent):
        batch_size = 2

        def start(self, seeds):
            return lambda games, *_: np.where(games < 4, CONCEDE, -1)

    with pytest.raises(ValueError, match="deal 4, move 1: returned -1"):
        evaluate(FailsLate(), deals="0:6", out=tmp_path)
    assert len((tmp_path / "games.jsonl").read_text().splitlines()) == 4
