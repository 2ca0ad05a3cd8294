"""A training's figures say if it stopped early, and a seed counts once."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import klondike_training as kt
from klondike_training.runs.folder import open_run
from klondike_training.runs.groups import joining_group
from processes import run_klondike
from small_runs import small_run

MARK = "unfinished at 128 steps"


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    return small_run("sb3", tmp_path_factory.mktemp("runs") / "stopped", minutes=1e-9)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return small_run("sb3", tmp_path_factory.mktemp("runs") / "finished", draw=1, steps=128)


def test_an_unfinished_training_is_marked_wherever_its_figure_is(stopped, tmp_path):
    agents = {"mine": stopped, "file": stopped / "last.safetensors", "expert": "expert"}
    results = kt.evaluate(agents, deals="0:4", out=tmp_path)
    tables = [repr(results), *map(results.table, ("markdown", "latex", "csv"))]
    assert all(table.count(MARK) >= 2 for table in tables)
    assert MARK in kt.write_report(tmp_path).read_text()
    labels = kt.plot_win_rates(results).axes[0].get_yticklabels()
    assert sum(MARK in label.get_text().replace("\n", " ") for label in labels) == 2
    for frame in results.summary(), results.by_method():
        assert frame["unfinished_at"].dropna().to_dict() == {"mine": 128, "file": 128}


def test_a_finished_training_is_not(finished):
    assert "unfinished" not in repr(kt.evaluate({"mine": finished}, draw=1, deals="0:4"))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"finished": true', '"finished": false', "is unfinished at 128 steps"),
        ('"steps": 128', '"steps": 2000000', "over the budget"),
        ('"start_from": null', '"start_from": "old"', "began from weights"),
        ("", "", "trained with the same seed"),
    ],
)
def test_the_benchmark_refuses_what_breaks_its_protocol(
    finished, tmp_path, capsys, old, new, complaint
):
    for seed in range(3):
        info = shutil.copytree(finished, tmp_path / f"1-{seed}") / "run.json"
        info.write_text(info.read_text().replace(old, new))
    entry, out = f"mine={tmp_path}/{{draw}}-{{seed}}", tmp_path / "out"
    assert complaint in run_klondike(capsys, "benchmark", entry, "--out", out).error
    assert not out.exists()


def test_three_runs_with_one_seed_are_one_seed(finished):
    results = kt.evaluate({f"mine/{n}": finished for n in range(3)}, draw=1, deals="0:4")
    assert results.by_method()["seeds"].tolist() == [1]
    assert "repeating the seed of another run: mine/1, mine/2" in results.table()


def test_two_groups_in_folders_of_one_name_are_two_curves(tmp_path, write_training_run):
    for group in "ab":
        for seed in "01":
            write_training_run(tmp_path / group / "draw3" / seed, [0.1, 0.2])
    legend = kt.plot_learning_curves(tmp_path).axes[0].get_legend()
    assert [text.get_text().endswith(", 2 seeds") for text in legend.texts] == [True, True]


def test_two_commands_cannot_found_one_group_with_other_settings(tmp_path):
    inside = threading.Barrier(2)

    def found(seed):
        folder, settings = tmp_path / str(seed), {"seed": seed, "rate": seed}
        with joining_group(folder, {"method": "ppo", "settings": settings}):
            with pytest.raises(threading.BrokenBarrierError):
                inside.wait(0.3)
            with open_run(folder, "train", {"method": "ppo", "settings": settings}):
                pass

    with ThreadPoolExecutor(2) as pool:
        errors = [future.exception() for future in [pool.submit(found, n) for n in range(2)]]
    (error,) = filter(None, errors)
    assert "share their settings" in str(error)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-x", "@SUM(A1)", " =1"])
def test_a_logged_name_is_no_formula_and_comes_back(tmp_path, name):
    with kt.Run(tmp_path, deals=1) as run:
        run.log(1, **{name: 2})
        run.validate("expert", 1)
    assert (tmp_path / "progress.csv").read_text().splitlines()[0].endswith(f",'{name}")
    with kt.Run(tmp_path, deals=1, resume=True) as run:
        assert run.curve[0][name] == 2
