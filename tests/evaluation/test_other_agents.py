"""Agents that see every card, that are compiled for one size, or that answer in words."""

import json

import numpy as np
import pytest

from klondike_agents import BatchedAgent, card_features, planning
from klondike_env import CONCEDE, Game
from klondike_training import Run, evaluate, load_results, replay, write_report
from klondike_training.terminal.advice import next_moves

MARK = "(sees every card)"
PREFERENCE = np.array([3, 2, 2] * 52 + [1, 0.5])


class FirstMove(BatchedAgent):
    batch_size = 8

    def __init__(self, **attributes):
        vars(self).update(attributes)
        self.calls = []

    def start(self, seeds):
        def policy(games, observations, masks):
            self.calls.append((games.copy(), len(observations), masks.any(1).all()))
            return (masks * PREFERENCE).argmax(1)

        return policy


def test_an_agent_that_sees_every_card_is_marked_and_kept_apart(tmp_path):
    agents = {"seer": FirstMove(observation="thoughtful"), "random": "random", "expert": "expert"}
    evaluate(agents, draw=1, worry_back=False, deals="validation:30", out=tmp_path / "games")
    results = load_results(tmp_path / "games")
    assert results.win_rate("seer") > results.win_rate("random")
    assert results.summary()["sees_every_card"].tolist() == [True, False, False]
    assert results.games["sees_every_card"].tolist() == [True] * 30 + [False] * 60
    assert results.paired()[["agent", "other"]].to_numpy().tolist() == [["random", "expert"]]
    assert results.table().splitlines()[-1].startswith(f"| seer {MARK}")
    assert MARK in repr(results) and "over seer" not in repr(results)
    assert np.isnan(results.summary(adjusted=True).loc["seer", "win_rate"])
    assert MARK in repr(replay(results.row("seer", 10**9), hindsight=False))
    assert MARK in repr(replay(agents["seer"], deal=0, hindsight=False))
    page = write_report(results, adjusted=True).read_text(encoding="utf-8")
    assert "every card seen" in page and "over seer" not in page and "the best of 3" not in page


def test_it_gives_no_hints():
    with pytest.raises(ValueError, match="sees every card"):
        next_moves(FirstMove(observation="thoughtful"), Game.deal(0))


def test_its_learning_curve_is_marked(tmp_path):
    with Run(tmp_path / "seer" / "0", deals=2) as run:
        run.validate(FirstMove(observation="thoughtful"), 1)
    assert MARK in write_report(tmp_path / "seer").read_text(encoding="utf-8")


def test_an_adapter_cannot_show_it_cards_that_it_was_not_shown():
    agent, game = planning(FirstMove(observation="thoughtful")), Game.deal(0)
    for _ in range(8):
        game.play("draw")
    with pytest.raises(ValueError, match="unknown"):
        agent.act(game.observation(), game.action_mask())


@pytest.mark.parametrize("plays", ["table", "planning"])
def test_a_fixed_batch_is_always_full_and_plays_the_same(plays):
    fixed, free = FirstMove(fixed_batch=True, plays=plays), FirstMove(plays=plays)
    games = evaluate({"fixed": fixed, "free": free}, deals=range(21)).games
    assert games["moves"][:21].tolist() == games["moves"][21:].tolist()
    fixed.act(Game.deal(0).observation(), Game.deal(0).action_mask())
    assert {(len(games), rows, valid) for games, rows, valid in fixed.calls} == {(8, 8, True)}
    assert fixed.calls[-1][0].tolist() == [0] + [-1] * 7
    assert len({rows for _, rows, _ in free.calls}) > 1


def test_rows_count_illegal_answers_and_patience_ends_a_loop(tmp_path):
    answers = iter(["AH-up", "Let me think. " * 100, "KS-up", 155, "=1+1", "draw", "?"])
    options = {"deals": [0], "observation": "text", "illegal": "ignore", "patience": 6}
    results = evaluate({"model": lambda *_: next(answers)}, out=tmp_path, **options)
    row = json.loads((tmp_path / "games.jsonl").read_text())
    assert (row["answers"], row["illegal_answers"], row["end_reason"]) == (7, 5, "stalled")
    assert row["illegal_texts"] == [("Let me think. " * 100)[:500], "KS-up", "155"]
    assert results.summary().loc["model", "illegal_rate"] == 5 / 7
    assert "71.4%" in repr(results) and "patience=6" in repr(results)
    with pytest.raises(ValueError, match="patience"):
        evaluate(
            {"model": lambda *_: CONCEDE}, out=tmp_path, resume=True, **options | {"patience": 7}
        )


def test_the_card_features_are_those_that_a_network_gets():
    from klondike_agents.network.features import features_of
    from klondike_agents.network.pytorch.running import pack, unpack

    games = [Game.deal(deal, draw=draw) for deal in range(3) for draw in (1, 3)]
    observations = np.array([game.observation(planning=x) for game in games for x in (False, True)])
    theirs = unpack(pack(features_of(observations)))
    for array, tensor in zip(card_features(observations), theirs, strict=True):
        assert array.dtype == np.float32 and array.any() and np.array_equal(array, tensor.numpy())
    with pytest.raises(ValueError, match="batch"):
        card_features(observations[0])
