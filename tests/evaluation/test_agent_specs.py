"""Agents' labels, and the files that a run holds them to."""

import json
import pickle

import pytest

from klondike_agents import load
from klondike_agents.learned.shipped import value_weights
from klondike_env import Game, Rules
from klondike_training import Run, demonstrations, evaluate, hint, load_results, replay
from klondike_training.evaluation.agent_specs import resolve_agents
from processes import run_klondike

SPEC = "lr=0.1/from_file.py:act:path=net.txt,note=plain"


@pytest.fixture
def checkpoint(tmp_path_factory, tmp_path, monkeypatch):
    """The file that `SPEC` names. A module is imported once, so all tests share its folder."""
    monkeypatch.chdir(tmp_path)
    folder = tmp_path_factory.getbasetemp() / "from_file"
    folder.mkdir(exist_ok=True)
    (folder / "from_file.py").write_text(
        "def act(observation, mask, path, note):\n    return int(open(path).read())\n"
    )
    (tmp_path / "lr=0.1").symlink_to(folder)
    (tmp_path / "net.txt").write_text("157")
    return tmp_path / "net.txt"


def test_the_command_takes_labels(checkpoint, capsys):
    agents = ["mine/0=" + SPEC, "Old hand=expert", "random:planning=true", SPEC]
    assert run_klondike(capsys, "evaluate", *agents, "--deals", "3", "--out", "run").status == 0
    games = load_results("run").games
    assert games["agent"].tolist() == ["mine/0", "Old hand", "random:planning=true", SPEC]
    assert games["spec"].tolist() == [SPEC, "expert", "random:planning=true", SPEC]


def test_a_run_does_not_resume_once_a_file_in_the_options_has_changed(checkpoint):
    info = evaluate({"mine": SPEC}, deals=[0], out="run").info
    assert list(info["agents"]["mine"]["files"]) == ["path", "its code"]
    evaluate({"mine": SPEC}, deals=[0], out="run", resume=True)
    checkpoint.write_text("156")
    with pytest.raises(ValueError, match="that had path"):
        evaluate({"mine": SPEC}, deals=[0], out="run", resume=True)


def test_a_run_from_before_files_were_recorded_resumes(checkpoint):
    evaluate({"mine": SPEC}, deals=[0], out="run")
    file = checkpoint.with_name("run") / "run.json"
    info = json.loads(file.read_text())
    del info["agents"]["mine"]["files"]
    file.write_text(json.dumps(info))
    assert len(evaluate({"mine": SPEC}, deals=[0], out="run", resume=True).games) == 1


def test_a_worker_refuses_a_file_that_has_changed(checkpoint):
    (spec,) = resolve_agents(SPEC, Rules(), False)
    checkpoint.write_text("156")
    with pytest.raises(ValueError, match="other weights or code than when the run began"):
        pickle.loads(pickle.dumps(spec)).agent  # noqa: B018


def test_what_is_said_of_one_agents_moves_outranks_the_default():
    def planner(observation, mask):
        return mask.argmax()

    def moves(agent, **keywords):
        return evaluate(agent, deals="0:3", **keywords).games["moves"].tolist()

    assert moves("random:planning=false", planning=True) == moves("random")
    assert moves(load("random", moves="planning")) == moves("random", planning=True)
    expected, planner.plays = moves(planner, planning=True), "planning"
    assert moves(planner) == expected


@pytest.mark.parametrize(
    "call",
    [
        lambda group: replay(group, deal=0),
        lambda group: hint(Game.deal(0), agent=group),
        lambda group: Run(None).validate(group, 0),
        demonstrations,
    ],
)
def test_what_takes_one_agent_refuses_a_group(tmp_path, call):
    for seed in "01":
        (tmp_path / seed).mkdir()
        (tmp_path / seed / "best.safetensors").write_bytes(value_weights(Rules()).to_bytes())
    with pytest.raises(ValueError, match=r"group of seeds; name one of them, such as .*0$"):
        call(tmp_path)
