"""`Run`, as a user's own training loop meets it."""

import errno
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numba.core.compiler_lock import global_compiler_lock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from klondike_training import Run, evaluate, plot_learning_curves, write_report
from klondike_training.runs.curve_file import read_curve
from klondike_training.runs.folder import read_run

GAME = {"draw": 1, "deals": 20, "jobs": 1}


def steps_in(folder):
    return list(pd.read_csv(folder / "progress.csv")["steps"])


def test_a_loop_gets_a_curve_a_log_its_best_agent_and_a_report(tmp_path):
    def save(path):
        path.with_suffix(".txt").write_text(agent)

    with Run(tmp_path, save=save, settings={"rate": np.float32(0.5)}, **GAME) as run:
        for steps, agent in [(10, "random"), (20, "expert"), (30, "random")]:
            run.log(steps - 5, loss=steps, win_rate=1)
            run.log(steps=steps, loss=np.array([steps + 2.0]))
            run.validate(agent, steps)
        assert not read_run(tmp_path)["finished"]
    curve, rate = (
        pd.read_csv(tmp_path / "progress.csv"),
        evaluate("expert", draw=1, deals="validation:20").win_rate(),
    )
    assert curve.to_dict("records") == run.curve
    assert (list(curve["loss"]), list(curve["train_win_rate"])) == ([11, 21, 31], [1, 1, 1])
    assert run.best["win_rate"] == curve["win_rate"][1] == rate
    assert (tmp_path / "best.txt").read_text() == "expert"
    assert read_run(tmp_path)["finished"]
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [each.step for each in events.Scalars("train/loss")] == [5, 10, 15, 20, 25, 30]
    assert f"{rate:.1%}" in write_report(tmp_path).read_text()


def test_with_limited_passes_a_run_is_judged_and_plotted_in_dollars(tmp_path):
    run = Run(tmp_path, passes=1, **GAME | {"deals": 3})
    good, bad = run.validate("expert", 1), run.validate("random", 2)
    assert good["win_rate"] == bad["win_rate"]
    assert run.best is good
    assert good["dollars_low"] < good["dollars"] < good["dollars_high"]
    (axes,) = plot_learning_curves(tmp_path).axes
    assert list(axes.lines[0].get_ydata()) == [good["dollars"], bad["dollars"]]
    assert "dollars" in axes.get_ylabel()


def test_validation_plays_at_the_table_that_was_asked_for(tmp_path):
    def agent(observation, mask):
        kinds.add(type(observation))
        return mask.argmax()

    kinds, table = set(), {"observation": "text", "repeats": "allow", "max_episode_steps": 2}
    with Run(tmp_path, **table, **GAME) as run:
        run.validate(agent, 1)
    assert kinds == {str}
    assert read_run(tmp_path).items() > table.items()
    assert "repeats=allow, max_episode_steps=2" in write_report(tmp_path).read_text()
    assert Run(None, max_episode_steps=2, **GAME).validate("expert", 1)["win_rate"] == 0


def test_a_resumed_run_keeps_its_curve_and_its_best(tmp_path):
    saved = []
    with pytest.raises(KeyboardInterrupt), Run(tmp_path, seed=1, **GAME) as run:
        run.validate("expert", 10)
        run.validate("random", 20)
        raise KeyboardInterrupt
    assert not read_run(tmp_path)["finished"]
    with pytest.raises(ValueError, match="already holds a run"):
        Run(tmp_path, seed=1, **GAME)
    with pytest.raises(ValueError, match="seed = 1, not 2"):
        Run(tmp_path, seed=2, resume=True, **GAME)
    with Run(tmp_path, seed=1, resume=True, save=saved.append, **GAME) as run:
        assert run.steps == 20
        with pytest.raises(ValueError, match=r"rewind\(15\)"):
            run.validate("random", 15)
        run.rewind(12)
        run.validate("random", 15)
    assert (steps_in(tmp_path), saved) == ([10, 15], [])
    with pytest.raises(ValueError, match="closed"):
        run.log(16, loss=0)


def test_a_save_that_fails_leaves_the_previous_best(tmp_path):
    def save(path):
        path.mkdir()
        (path / "net").write_text(str(len(run.curve)))
        if len(run.curve) == 3:
            raise OSError("cut short")

    with pytest.raises(OSError, match="cut short"), Run(tmp_path, save=save, **GAME) as run:
        for steps in (1, 2, 3):
            run.validate("expert", steps)
    assert (tmp_path / "best" / "net").read_text() == "2"
    assert read_run(tmp_path)["best"]["steps"] == 2


def test_a_curve_that_is_open_in_a_spreadsheet_stops_nothing(tmp_path, monkeypatch, caplog):
    def replace(draft, target, usual=Path.replace):
        if target.name == "progress.csv":
            raise PermissionError(errno.EACCES, "Permission denied")
        return usual(draft, target)

    with Run(tmp_path, **GAME) as run, monkeypatch.context() as patch:
        run.validate("expert", 1)
        patch.setattr(Path, "replace", replace)
        run.validate("expert", 2)
        run.validate("expert", 3)
    assert [message.count("progress.new.csv") for message in caplog.messages] == [1]
    with Run(tmp_path, resume=True, **GAME) as run:
        run.validate("expert", 4)
    assert steps_in(tmp_path) == [1, 2, 3, 4]
    assert not (tmp_path / "progress.new.csv").exists()


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"metric": "loss"}, "metric must be one of"),
        ({"observation": "sound"}, "observation must be one of"),
        ({"deals": 0}, "deals must be an integer"),
        ({"save": "best.pt"}, "save must be a function"),
        ({"settings": {"net": object()}}, "settings must be a dict that JSON can hold"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, keywords, complaint):
    with pytest.raises(ValueError, match=complaint):
        Run(tmp_path / "run", **keywords)
    assert not (tmp_path / "run").exists()


def test_only_single_numbers_are_logged():
    with pytest.raises(ValueError, match="loss must be a single number"):
        Run(None).log(1, loss=np.zeros(2))


def test_a_run_needs_neither_torch_nor_tensorboard(tmp_path):
    code = """if True:
        import sys
        sys.modules["tensorboard"] = None
        from klondike_training import Run
        Run(".", deals=1).validate("expert", 7)
        assert "torch" not in sys.modules
    """
    ending = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert ending.returncode == 0, ending.stderr
    assert "no TensorBoard log" in ending.stderr
    assert steps_in(tmp_path) == [7]


def test_numbers_that_are_not_finite_lose_no_run(tmp_path):
    keywords = {"settings": {"limit": np.nan}, **GAME}
    with Run(tmp_path, **keywords) as run:
        for number in np.inf, -np.inf:
            run.log(1, loss=number, norm=1e308)
        run.validate("expert", 1)
    with Run(tmp_path, resume=True, **keywords) as run:
        np.testing.assert_equal([run.curve[0]["loss"], run.curve[0]["norm"]], [np.nan, np.inf])


def test_a_resume_takes_over_a_run_that_was_left_open_but_not_one_in_a_block(tmp_path):
    left = Run(tmp_path, **GAME)
    left.validate("expert", 1)
    with Run(tmp_path, resume=True, **GAME) as run:
        assert not read_run(tmp_path)["finished"]
        with pytest.raises(ValueError, match="closed"):
            left.validate("expert", 2)
        with pytest.raises(ValueError, match="in use"):
            Run(tmp_path, resume=True, **GAME)
        run.validate("expert", 3)
    assert steps_in(tmp_path) == [1, 3]


def test_the_report_names_a_skipped_seed_with_its_method(tmp_path):
    Run(tmp_path / "mine/1", **GAME).close()
    with Run(tmp_path / "mine/0", **GAME) as run:
        run.validate("expert", 1)
    assert "Skipped mine/1: it has not been validated" in write_report(tmp_path).read_text()


def test_the_curve_leaves_out_the_time_that_numba_compiles(monkeypatch):
    def delayed(clock):
        return lambda: clock() + sum(delay)

    delay = []
    for name in ("perf_counter", "process_time", "thread_time"):
        monkeypatch.setattr(time, name, delayed(getattr(time, name)))
    run = Run(None, **GAME)
    with global_compiler_lock:
        delay.append(5000)
    delay.append(1000)
    point = run.validate("expert", 1)
    assert 999 < point["seconds"] < 2000 and 999 < point["cpu_seconds"] < 2000


@pytest.mark.parametrize(
    "saved",
    [
        lambda lines: [line.replace(",", ", ") for line in lines],
        lambda lines: [line.replace(",", " ; ") for line in lines],
        lambda lines: [",".join(f'"{cell}"' for cell in line.split(",")) for line in lines],
        lambda lines: ["", lines[0], "", lines[2], lines[1], ",,,"],
        lambda lines: [
            f"{line},{note}" for line, note in zip(lines, ["n", "", "é 2"], strict=True)
        ],
    ],
    ids=["spaces", "semicolons", "quotes", "sorted, with blank rows", "notes"],
)
def test_a_curve_reads_as_people_save_it(tmp_path, saved):
    with Run(tmp_path, **GAME) as run:
        run.validate("expert", 0)  # so that this row has no loss
        run.log(1000, loss=0.5)
        run.validate("expert", 1000)
    file = tmp_path / "progress.csv"
    file.write_bytes("\r\n".join(saved(file.read_text().splitlines())).encode("cp1252"))
    assert read_curve(tmp_path) == run.curve


@pytest.mark.parametrize("text", ["", " \n", "\ufeff", ",,\n"])
def test_an_emptied_curve_has_no_points(tmp_path, text):
    (tmp_path / "progress.csv").write_text(text, encoding="utf-8")
    assert read_curve(tmp_path) == []


@pytest.mark.parametrize("cell", ["\N{MINUS SIGN}42", "-$42.00", "(42)", '"-42,5"'])
def test_a_formatted_number_is_not_taken_for_a_note(tmp_path, cell):
    text = f"steps,seconds,cpu_seconds,win_rate,low,high,dollars\n1,1,1,0,0,1,{cell}\n"
    (tmp_path / "progress.csv").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match="line 2: dollars must be a plain number"):
        read_curve(tmp_path)
