import shutil

from klondike_training import load_results
from processes import run_klondike


def test_the_demo_trains_compares_reports_and_resumes(tmp_path, capsys):
    command = ["demo", "--steps", 1, "--deals", "3,7", "--out", tmp_path]
    ending = run_klondike(capsys, *command)
    assert ending.status == 0
    assert ending.out.count("ppo, just trained") == ending.out.count("value, just trained") == 2
    for draw in (1, 3):
        results = load_results(tmp_path / f"evaluate-draw{draw}")
        assert results.rules.draw == draw
        assert {"ppo, just trained", "value, just trained", "lookahead"} <= set(
            results.games["agent"]
        )
    assert "ppo, just trained" in (tmp_path / "report.html").read_text()
    assert "already holds a run" in run_klondike(capsys, *command).error

    games = load_results(tmp_path / "evaluate-draw3").games
    shutil.rmtree(tmp_path / "evaluate-draw3")
    assert run_klondike(capsys, *command, "--resume").status == 0
    assert load_results(tmp_path / "evaluate-draw3").games["moves"].equals(games["moves"])


def test_a_device_that_does_not_work_is_refused_before_anything_is_written(tmp_path, capsys):
    ending = run_klondike(capsys, "demo", "--device", "cuda:99", "--out", tmp_path / "demo")
    assert "cuda:99" in ending.error
    assert not (tmp_path / "demo").exists()
