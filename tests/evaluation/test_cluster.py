import socket
import sys

import pytest

from klondike_training import evaluate, load_results
from playing import untimed
from processes import count_lines, run_klondike

pytestmark = pytest.mark.heavy


def test_a_cluster_plays_the_same_games_though_a_worker_is_killed(dask_cluster, tmp_path, capsys):
    command = ["evaluate", "greedy", "expert", "--deals", "0:1500", "--out", tmp_path]
    with dask_cluster.killing_a_worker(lambda: count_lines(tmp_path / "games.jsonl") > 100):
        assert run_klondike(capsys, *command, "--cluster", dask_cluster.address).status == 0
    local = evaluate(["greedy", "expert"], deals="0:1500")
    assert untimed(load_results(tmp_path)) == untimed(local)


def test_users_agents_reach_the_workers_and_their_faults_come_back(
    dask_cluster, tmp_path, monkeypatch
):
    (tmp_path / "far_agent.py").write_text("def act(observation, mask): return mask.argmax()")
    monkeypatch.chdir(tmp_path)
    agents = {"file": "far_agent:act", "object": lambda observation, mask: mask.argmax()}
    remote = evaluate(agents, deals="0:4", cluster=dask_cluster.address)
    assert untimed(remote) == untimed(evaluate(agents, deals="0:4"))
    with pytest.raises(ValueError, match="lambda, deal 5, move 1: raised ZeroDivisionError"):
        evaluate(lambda observation, mask: 1 / 0, deals=[5], cluster=dask_cluster.address)


def test_a_scheduler_that_does_not_answer_is_one_line(tmp_path, monkeypatch, capsys):
    pytest.importorskip("distributed")
    monkeypatch.setattr("klondike_training.runs.cluster._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        ending = run_klondike(capsys, "evaluate", "expert", "--cluster", address, "--out", tmp_path)
    assert f"no Dask scheduler answers at '{address}'" in ending.error
    assert list(tmp_path.iterdir()) == []


def test_a_run_stops_when_the_last_worker_is_gone(dask_cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("klondike_training.runs.cluster._SECONDS_WITHOUT_WORKERS", 0.5)
    dask_cluster.kill_worker()
    command = ["evaluate", "expert", "--deals", "0:1000000", "--out", tmp_path]
    with dask_cluster.killing_a_worker(lambda: count_lines(tmp_path / "games.jsonl")):
        ending = run_klondike(capsys, *command, "--cluster", dask_cluster.address)
    assert "has no workers left" in ending.error
    assert len(load_results(tmp_path).games) == count_lines(tmp_path / "games.jsonl") > 0


@pytest.mark.heavy
@pytest.mark.parametrize(
    "command", ["solve --deals 0:1000000", "train value --steps 1000000000 --device cpu"]
)
def test_solving_and_training_stop_without_workers(
    dask_cluster, tmp_path, monkeypatch, capsys, command
):
    monkeypatch.setattr("klondike_training.runs.cluster._SECONDS_WITHOUT_WORKERS", 0.5)
    dask_cluster.kill_worker()
    where = ["--out", tmp_path, "--cluster", dask_cluster.address]
    with dask_cluster.killing_a_worker((tmp_path / "run.json").exists):
        assert "has no workers left" in run_klondike(capsys, *command.split(), *where).error


def test_workers_that_outlive_a_run_play_an_edited_agent(dask_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    file = tmp_path / "twice_edited.py"
    for answer, reason in [("mask.argmax()", "step_limit"), ("len(mask) - 1", "conceded")]:
        file.write_text(f"def act(observation, mask): return {answer}")
        far = evaluate(
            f"{file}:act", deals="0:8", max_episode_steps=2, cluster=dask_cluster.address
        )
        assert set(far.games["end_reason"]) == {reason}
