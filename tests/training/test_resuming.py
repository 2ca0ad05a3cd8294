"""Training never loses or mixes a run."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from klondike_agents.learned.shipped import SHIPPED
from klondike_agents.network.weights import Weights
from klondike_training.runs.folder import read_run
from klondike_training.runs.migrations import UNSTATED_SETTINGS
from klondike_training.train import ppo, training
from klondike_training.train.settings import SETTINGS
from release.stored import STORED
from small_runs import last_weights, small_run

FILES = ["checkpoint.safetensors", "best.safetensors", "last.safetensors"]
QUICK = {"steps": 256, "validation_deals": 1, "jobs": 1}


def train(out, **keywords):
    return small_run("sb3", out, **QUICK | keywords)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("[!.]*") if file.is_file()}


def assert_refused(run, complaint, **keywords):
    before = contents(run)
    with pytest.raises(ValueError, match=complaint):
        train(run, resume=True, **keywords)
    assert contents(run) == before


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two runs of the same command."""
    return [train(tmp_path_factory.mktemp("twin")) for _ in range(2)]


@pytest.fixture
def run(tmp_path, twins):
    return shutil.copytree(twins[0], tmp_path / "run")


@pytest.mark.parametrize("name", FILES[:2])
def test_a_run_that_lacks_a_file_is_left_as_it_is(run, name):
    (run / name).unlink()
    assert_refused(run, f"its {name} is missing", steps=512)


@pytest.mark.parametrize("name", FILES)
def test_another_runs_files_are_refused(run, twins, name):
    shutil.copy(twins[1] / name, run)
    assert_refused(run, f"its {name} is from another run", steps=512)


def test_an_older_checkpoint_does_not_cut_the_curve_short(run, twins):
    train(run, resume=True, steps=512)
    shutil.copy(twins[0] / "checkpoint.safetensors", run)
    assert_refused(run, "is older than its curve", steps=512)


def test_steps_cannot_be_lowered(run):
    assert_refused(run, "it has 256, which may be raised but not lowered", steps=255)


def test_a_run_without_an_id_is_known_by_what_its_files_hold(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    run, stored = Path("ppo-run"), {"steps": 384, "validation_deals": 4}
    curve = pd.read_csv(run / "progress.csv")
    curve.assign(seconds=curve["seconds"] + 1).to_csv(run / "progress.csv", index=False)
    assert_refused(run, "checkpoint.safetensors is from another run", **stored)
    (run / "checkpoint.safetensors").unlink()
    assert_refused(run, "checkpoint.safetensors is missing", **stored)
    shutil.copy("value-run/best.safetensors", run)
    assert_refused(run, "best.safetensors is from another run", **stored)


def test_a_run_that_was_killed_before_its_first_checkpoint_starts_again(tmp_path, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "save_checkpoint", killed)
        train(tmp_path)
    assert list(pd.read_csv(train(tmp_path, resume=True) / "progress.csv")["steps"]) == [128, 256]


def test_a_resume_that_diverges_leaves_the_run_finished_and_whole(run, monkeypatch):
    def diverge(model, learning_rate):
        next(model.policy.parameters()).data.fill_(float("nan"))
        return {}

    before = {name: (run / name).read_bytes() for name in [*FILES, "progress.csv", "run.json"]}
    monkeypatch.setattr(ppo, "improve", diverge)
    with pytest.raises(ValueError, match="diverged by step 384"):
        train(run, resume=True, steps=512)
    assert before == {name: (run / name).read_bytes() for name in before}
    assert json.loads(before["run.json"])["finished"]


def test_a_curve_that_cannot_be_replaced_does_not_end_training(run):
    (run / "progress.csv").unlink()
    (run / "progress.csv").mkdir()
    train(run, resume=True, steps=384)
    assert list(pd.read_csv(run / "progress.new.csv")["steps"]) == [128, 256, 384]
    assert read_run(run)["finished"]


def test_a_teacher_may_be_a_run_but_may_not_change(tmp_path):
    teacher = tmp_path / "teacher"
    teacher.mkdir()
    with pytest.raises(ValueError, match=r"there is no best\.safetensors in"):
        train(tmp_path / "run", teacher=teacher)
    shutil.copy(SHIPPED / "value-draw3.safetensors", teacher / "best.safetensors")
    run = train(tmp_path / "run", teacher=teacher, minutes=1e-9)
    shutil.copy(STORED / "value-run/best.safetensors", teacher / "best.safetensors")
    assert_refused(run, "its teacher has other weights", teacher=teacher)


def test_a_run_can_start_from_anothers_folder(tmp_path, run):
    shutil.copy(run / "last.safetensors", run / "best.safetensors")
    started = train(tmp_path / "next", start_from=run, learning_rate=0, seed=1)
    assert last_weights(started) == last_weights(run)


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")
@pytest.mark.parametrize("algorithm", ["sb3", "threaded"])
@pytest.mark.parametrize("batch_size", [8, 32])
def test_no_minibatch_is_of_one_step(tmp_path, algorithm, batch_size):
    sizes = {"games": 11, "rollout_steps": 3, "batch_size": batch_size, "steps": 33}
    assert last_weights(small_run(algorithm, tmp_path, **sizes))  # NaN would not load


def test_a_run_whose_curve_was_emptied_resumes_with_the_curve_of_its_checkpoint(run):
    (run / "progress.csv").write_text("")
    train(run, resume=True, steps=384)
    assert list(pd.read_csv(run / "progress.csv")["steps"]) == [128, 256, 384]


def test_best_weights_that_were_chosen_by_win_rate_are_scored_again_in_dollars(tmp_path):
    keywords = {"passes": 3, "table": True, "reward": "progress", "validation_deals": 8}
    best = train(tmp_path, **keywords) / "best.safetensors"
    weights, dollars = Weights.read(best), read_run(tmp_path)["best"]["dollars"]
    origin = {name: each for name, each in weights.origin.items() if "dollars" not in name}
    best.write_bytes(replace(weights, origin=origin).to_bytes())
    with pytest.MonkeyPatch.context() as patch:  # so that the next validation is worse
        patch.setattr(training.Architecture, "player", lambda *_: lambda _, mask: mask.argmax())
        train(tmp_path, resume=True, steps=384, **keywords)
    assert pd.read_csv(tmp_path / "progress.csv")["dollars"].iloc[-1] < dollars
    assert read_run(tmp_path)["best"]["dollars"] == dollars
    assert Weights.read(best).digest() == weights.digest()


@pytest.mark.parametrize("method", SETTINGS)
def test_an_old_run_gets_a_value_for_every_setting(method):
    assert UNSTATED_SETTINGS[method].keys() == SETTINGS[method]().stored().keys()
