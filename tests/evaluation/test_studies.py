"""Joining runs, groups of the user's own, and agents side by side."""

import sys
import threading
import time

import pytest

from klondike_env import CONCEDE
from klondike_training import Run, evaluate, load_results, replay, write_report
from klondike_training.runs import progress

PLAYER = """
class Player:
    def __init__(self, path):
        self.patience = int(open(path).read())
    def reset(self, seed):
        self.left = self.patience
    def act(self, observation, mask):
        self.left -= 1
        return 156 if self.left >= 0 else 157
"""


def test_runs_of_one_game_are_joined(tmp_path):
    old, new = (
        evaluate(each, deals="0:30", out=tmp_path / each[0])
        for each in (["expert", "greedy"], ["tactics"])
    )
    joined, whole = (
        load_results(old.folder, new.folder),
        evaluate(["expert", "greedy", "tactics"], deals="0:30"),
    )
    assert joined.games["moves"].equals(whole.games["moves"])
    assert joined.paired(adjusted=True).equals(whole.paired(adjusted=True))
    assert replay(joined.row("tactics", 3)).games[0].moves == new.row("tactics", 3)["moves"].split()
    assert "tactics" in write_report(joined, out=tmp_path / "report.html", review=0).read_text()


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"draw": 1}, "rules.draw = 1, not 3"),
        ({"repeats": "allow"}, "repeats"),
        ({"deals": "1:3"}, "other deals"),
        ({"agents": "expert"}, "another run has expert too"),
    ],
)
def test_other_runs_are_not(tmp_path, changed, cause):
    evaluate("expert", deals="0:2", out=tmp_path / "a")
    evaluate(**{"agents": "tactics", "deals": "0:2", **changed}, out=tmp_path / "b")
    with pytest.raises(ValueError, match=f"cannot join .*{cause}"):
        load_results(tmp_path / "a", tmp_path / "b")


def test_a_spec_with_seed_in_a_path_is_a_group(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "own_player.py").write_text(PLAYER)
    for seed in 0, 2, 10:
        with Run(
            f"runs/{seed}", deals=1, seed=seed, save=lambda to, n=seed: to.write_text(str(n))
        ) as run:
            run.validate("expert", 1)
    results = evaluate(
        "mine=own_player.py:Player:path=runs/{seed}/best", deals=[0], repeats="allow"
    )
    assert results.games.set_index("agent").move_count.to_dict() == {
        f"mine/{n}": n for n in (0, 2, 10)
    }
    assert results.by_method().seeds.tolist() == [3]
    with pytest.raises(ValueError, match=r"there is no walks/\{seed\}"):
        evaluate("own_player.py:Player:path=walks/{seed}")
    with pytest.raises(ValueError, match=r"name its agent, as in .*\{seed\}"):
        evaluate("runs")


def test_agents_play_side_by_side():
    together = threading.Barrier(2)

    def agent():
        return lambda *_: (together.wait(20), CONCEDE)[1]

    assert evaluate({"a": agent(), "b": agent()}, deals="0:1", jobs=2).finished


def test_one_object_under_two_labels_plays_one_game_at_a_time():
    inside = threading.Lock()

    def agent(observation, mask):
        assert inside.acquire(blocking=False)
        time.sleep(0.002)
        inside.release()
        return CONCEDE

    assert evaluate({"a": agent, "b": agent}, deals="0:9", jobs=3).finished


def test_a_log_gets_lines_of_progress(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    evaluate("expert", deals="0:4", out=tmp_path)
    assert "games: 4 of 4, expert has won" in capsys.readouterr().err
