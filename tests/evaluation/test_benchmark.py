import pytest

from klondike_training import load_results
from processes import run_klondike

AGENT = """
import numpy as np

def play(observation, mask, choice):
    moves = np.flatnonzero(mask[:-1])
    return moves[choice % len(moves)] if len(moves) else len(mask) - 1
"""


@pytest.fixture(autouse=True)
def in_a_folder_with_an_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "entrant.py").write_text(AGENT)
    (tmp_path / "seer.py").write_text(f"{AGENT}play.observation = 'thoughtful'")


def test_an_entry_is_scored_as_three_seeds_on_each_draw(capsys):
    entry = "mine=entrant.py:play:choice={draw}{seed}"
    ending = run_klondike(capsys, "benchmark", entry, "--planning", "--deals", "0:5", "--out", "b")
    assert ending.status == 0, ending.err
    assert ending.out.count("| mine ") == 2
    for draw in (1, 3):
        results = load_results(f"b/draw{draw}")
        assert results.rules.draw == draw
        assert results.by_method().loc["mine", ["seeds", "deals"]].tolist() == [3, 5]
        assert f"choice={draw}2" in results.row("mine/2", 0)["spec"]
    assert run_klondike(capsys, "report", "b", "--review", 0).status == 0


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [
        (["expert"], "an entry is NAME=AGENT"),
        (["mine=runs/{seed}"], "with {draw} and {seed}"),
        (["entrant.py:play:choice={draw}{seed}"], "an entry is NAME=AGENT"),
        (["a=runs/{draw}/{seed}", "a=other/{draw}/{seed}"], "two entries are called a"),
        (["mine=runs/{draw}/{seed}.zip"], "runs/1/0.zip"),
        (["mine=seer.py:play:choice={draw}{seed}"], "sees every card"),
    ],
)
def test_a_bad_entry_is_refused_before_anything_is_written(capsys, tmp_path, entries, complaint):
    assert complaint in run_klondike(capsys, "benchmark", *entries, "--out", "b").error
    assert not (tmp_path / "b").exists()
