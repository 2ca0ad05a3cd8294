"""A resumed evaluation never blends two agents under one label."""

import sys
from importlib import import_module
from itertools import count

import pytest

from klondike_agents.search.best_first import Budget
from klondike_agents.search.effort import Effort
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
    assert_refused(lambda *_: CONCEDE, tmp_path, "plays deal 0 differently")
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
        "klondike_agents.search.agent.effort_for_wins", lambda _: Effort(Budget(1, 0.0))
    )
    assert_refused("value", tmp_path, "differently", max_episode_steps=1000)


LANGUAGE_MODEL = """
calls = []

def ask(prompt, mask):
    calls.append(prompt)
    return mask.argmax()
"""


@pytest.mark.parametrize(("is_named", "games_again"), [(True, 0), (False, 1)])
def test_a_language_model_is_hardly_asked_about_finished_games(
    tmp_path, monkeypatch, caplog, is_named, games_again
):
    monkeypatch.syspath_prepend(tmp_path)
    name, run = f"paid_model_{is_named}", tmp_path / "run"
    (tmp_path / f"{name}.py").write_text(LANGUAGE_MODEL)
    model = import_module(name)
    agent = f"{name}:ask" if is_named else model.ask
    begun(agent, run, observation="text")
    model.calls.clear()
    how = {"out": run, "resume": True, "observation": "text", **GAME}
    answers = evaluate({"mine": agent}, **how).games["answers"]
    assert len(model.calls) == answers[6:].sum() + answers[:games_again].sum()
    assert caplog.text.count("mine plays one of its finished games again") == games_again
    model.calls.clear()
    evaluate({"mine": agent}, **how)
    assert not model.calls


def test_only_users_code_is_announced_before_it_plays_again(tmp_path, caplog):
    for agent in ("expert", first):
        begun(agent, run := tmp_path / str(callable(agent)))
        evaluate({"mine": agent}, out=run, resume=True, **GAME)
        assert ("up to 6 of its finished games again" in caplog.text) == callable(agent)
