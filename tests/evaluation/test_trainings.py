"""What an agent trained on, and whether runs are seeds of one method, goes with their figures."""

import shutil
from pathlib import Path

import pytest

import klondike_agents
import klondike_training as kt
from processes import run_klondike

pytestmark = pytest.mark.filterwarnings("ignore:.*deals to train on")
TINY = {"steps": 64, "games": 16, "rollout_steps": 4, "batch_size": 64, "layers": 1, "draw": 1}
FIRST_TEST_DEAL = 2_000_000_000


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(out, **settings):
    return kt.train_value(out, validation_deals=1, jobs=1, progress=False, **TINY | settings)


def evaluate(agents, deals="test:4", **keywords):
    return kt.evaluate(agents, draw=1, deals=deals, jobs=1, max_episode_steps=20, **keywords)


def test_training_deals_are_marked_for_a_run_its_weights_and_what_learned_from_it():
    train("run", deals="test:3")
    shutil.copy("run/best.safetensors", "lone.safetensors")
    train("pupil", teacher="run")
    train("clean", deals="train:3")
    agents = ["run", "lone.safetensors", "pupil", "clean", "expert"]
    evaluate(agents, out="scores")
    assert "trained on" not in repr(evaluate(agents, deals="validation:2"))
    assert "(trained on 3 of" in evaluate(klondike_agents.load("run", draw=1)).table()
    shutil.rmtree("run")
    results = kt.load_results("scores")
    for frame in results.summary(), results.by_method():
        assert frame["trained_on"].dropna().to_dict() == dict.fromkeys(agents[:3], 3)
    assert results.paired()["other_trained_on"].count() == 3
    texts = [repr(results), *map(results.table, ("markdown", "latex", "csv"))]
    texts.append(kt.write_report("scores").read_text())
    assert all(text.count("(trained on 3 of these deals)") >= 3 for text in texts)


def test_a_file_of_training_deals_counts_as_it_was():
    Path("pool.txt").write_text(f"deal\n{FIRST_TEST_DEAL + 1}\n7\n")
    train("run", deals="pool.txt")
    shutil.copy("run/best.safetensors", "lone.safetensors")
    Path("pool.txt").unlink()
    table = evaluate(["run", "lone.safetensors"]).table("csv")
    assert "run (trained on 1 of these deals)" in table
    assert "lone.safetensors (may have trained on these deals)" in table


@pytest.mark.parametrize(
    ("deals", "complaint"),
    [("test:4", "4 deals of test"), ("7,1000000900", "1 deals of validation")],
)
def test_the_benchmark_refuses_a_run_that_trained_on_held_out_deals(capsys, deals, complaint):
    for seed in range(3):
        train(f"1/{seed}", seed=seed, deals=deals)
    ending = run_klondike(capsys, "benchmark", "m={draw}/{seed}", "--deals", "0:2", "--out", "b")
    assert complaint in ending.error
    assert not Path("b").exists()


def test_runs_with_other_settings_are_not_pooled(capsys):
    for number, rate in enumerate((0.01, 0.01, 0.1)):
        train(f"1/{number}", seed=10 + number, learning_rate=rate)
    assert evaluate({"m/0": "1/0", "m/1": "1/1"}).by_method()["seeds"].tolist() == [2]
    for number, agents in enumerate(["m=1", "m=1/{seed}", {f"m/{n}": f"1/{n}" for n in range(3)}]):
        evaluate(agents, out=f"scores{number}")
        results = kt.load_results(f"scores{number}")
        assert results.by_method()["seeds"].to_dict() == {"m/0": 0, "m/1": 0, "m/2": 0}
        assert "m/0 has learning_rate = 0.01, but m/2 has 0.1" in results.table("latex").replace(
            "\\", ""
        )
    assert "learning_rate" in run_klondike(capsys, "benchmark", "m={draw}/{seed}").error
