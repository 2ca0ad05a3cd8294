"""A resumed evaluation never blends two agents under one label."""

import sys
from itertools import count

import pytest

from klondike_agents.learned import planner
from klondike_env import CONCEDE
from klondike_training import evaluate, load_results

GAME = {"deals": "0:8", "max_episode_steps": 30, "jobs": 1}


def first(observation, mask):
    return mask.argmax()


def begun(agent, folder, **game):
    """Six of the eight games."""
    evaluate({"mine": agent}, out=folder, **GAME | game)
    rows = (folder / "games.jsonl").read_text().splitlines(keepends=True)
    (folder / "games.jsonl").write_text("".join(rows[:6]))


def assert_refused(agent, folder, cause, **game):
    before = {file: file.read_bytes() for file in folder.glob("[!.]*")}
    with pytest.raises(ValueError, match=f"mine is not the agent that began it .*{cause}"):
        evaluate({"mine": agent}, out=folder, resume=True, **GAME | game)
    assert before == {file: file.read_bytes() for file in before}


def test_an_object_is_known_by_its_games(tmp_path):
    begun(first, tmp_path)
    assert_refused(lambda *_: CONCEDE, tmp_path, "plays deal 0 otherwise")
    evaluate({"mine": first}, out=tmp_path, resume=True, **GAME)
    assert len(load_results(tmp_path).games) == 8


def test_an_object_that_does_not_repeat_its_games_cannot_be_known(tmp_path):
    calls = count()

    def fickle(observation, mask):
        call = next(calls)
        return CONCEDE if round(call**0.5) ** 2 == call else mask.argmax()

    begun(fickle, tmp_path)
    assert_refused(fickle, tmp_path, "do not repeat")


def test_an_edited_file_is_noticed_though_it_plays_the_same_games(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    file = tmp_path / "edited_agent.py"
    file.write_text("def act(observation, mask): return mask.argmax()\n")
    begun(f"{file}:act", tmp_path / "run")
    file.write_text(file.read_text() + "DEPTH = 2\n")
    assert_refused(f"{file}:act", tmp_path / "run", "its code")


def test_a_shipped_player_whose_search_has_changed_is_noticed(tmp_path, monkeypatch):
    begun("value", tmp_path, max_episode_steps=1000)
    monkeypatch.setattr(
        planner, "_effort_for_wins", lambda *_: planner.Effort(planner.Budget(1, 0.0))
    )
    assert_refused("value", tmp_path, "otherwise", max_episode_steps=1000)
