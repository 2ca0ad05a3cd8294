"""Networks that count the passes left, and training on a mix of pass limits."""

import shutil

import numpy as np
import pytest

from klondike_agents import card_features, load
from klondike_agents.network.features import PASSES_LEFT, features_of
from klondike_agents.network.pytorch.running import as_features
from klondike_agents.network.weights import Weights
from klondike_env import Game
from klondike_training import evaluate
from klondike_training.runs.folder import read_run
from klondike_training.train.pipeline import Pipeline
from processes import run_klondike
from release.stored import DATA
from small_runs import small_command, small_run

pytestmark = pytest.mark.usefixtures("one_torch_thread")

RELEASED = DATA / "release-0.3.0" / "value-passes5.safetensors"


def openings(*limits):
    return np.stack([Game.deal(0, passes=limit).observation() for limit in limits])


@pytest.fixture
def rollouts(monkeypatch):
    """The columns of each rollout that a trainer learns from."""
    seen, learn = [], Pipeline.learn

    def spy(self, gradients, columns, *how):
        seen.append(columns)
        return learn(self, gradients, columns, *how)

    monkeypatch.setattr(Pipeline, "learn", spy)
    return seen


def test_the_facts_tell_up_to_six_passes_from_more():
    facts = card_features(openings(1, 2, 3, 4, 5, 6, 7, 1000)).facts
    codes = ["".join(f"{x:.0f}" for x in row) for row in facts[:, PASSES_LEFT : PASSES_LEFT + 3]]
    assert codes == ["100", "010", "001", "110", "101", "011", "111", "111"]


def test_a_released_network_still_takes_more_passes_for_three():
    values, _ = Weights.read(RELEASED).network()(features_of(openings(2, 3, 4, 5, 6, 9), "value"))
    assert len(set(values[1:])) == 1 and values[0] != values[1]


@pytest.mark.parametrize("overlap", [False, True])
def test_a_released_teacher_gives_its_own_estimates(tmp_path, rollouts, overlap):
    small_run("afterstates", tmp_path, passes=5, teacher=RELEASED, overlap=overlap, steps=10)
    features, targets = rollouts[0]
    values, _ = Weights.read(RELEASED).network()(as_features(features))
    assert targets.logit().numpy() == pytest.approx(values, abs=1e-3)


@pytest.mark.parametrize("algorithm", ["afterstates", "threaded"])
def test_every_limit_of_a_mix_is_played(tmp_path, rollouts, algorithm):
    small_run(algorithm, tmp_path, pass_mix=[1, 5, 20], steps=10, rollout_steps=2)
    codes = as_features(rollouts[0][0])["facts"] >> PASSES_LEFT & 0b111
    assert set(codes.tolist()) == {0b001, 0b101, 0b111}


@pytest.mark.parametrize("algorithm", ["afterstates", "threaded"])
def test_a_run_on_a_mix_resumes_and_plays_any_limit(tmp_path, capsys, algorithm):
    run = tmp_path / "run"
    command = [*small_command(algorithm, pass_mix="2, 3,6", steps=100), "--out", run]
    assert run_klondike(capsys, *command).status == 0
    assert run_klondike(capsys, *command, "--resume", "--steps", 300).status == 0
    assert read_run(run)["rules"]["passes"] == 3
    file = shutil.copy(run / "best.safetensors", tmp_path)
    for agent in (run, file):
        assert evaluate(agent, passes=4, deals="0:2").finished
        with pytest.raises(ValueError, match="trained for passes=3, not passes=None"):
            load(agent)
        with pytest.raises(ValueError, match="trained for draw=3, not draw=1"):
            load(agent, draw=1, passes=4)


def test_a_teacher_must_play_every_limit_of_the_mix(tmp_path):
    with pytest.raises(ValueError, match="trained for passes=5, not passes=6"):
        small_run("afterstates", tmp_path, pass_mix="5,6", teacher=RELEASED)


@pytest.mark.parametrize(
    ("algorithm", "mix", "complaint"),
    [
        *[
            ("afterstates", bad, "pass_mix must list")
            for bad in ("", "0,1", "1-3", [], [2.5], True)
        ],
        ("afterstates", range(1, 18), "as many games as limits"),
        ("sb3", "1,2", "set algorithm=threaded"),
    ],
    ids=str,
)
def test_a_mix_that_cannot_be_played_is_refused(tmp_path, algorithm, mix, complaint):
    with pytest.raises(ValueError, match=complaint):
        small_run(algorithm, tmp_path / "run", pass_mix=mix)
    assert not (tmp_path / "run").exists()
