"""The examples run from their command lines, at a small size.

Untrained, their networks win about 15 of these 100 deals.
"""

import re
import runpy
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch

from klondike_env import KlondikeVectorEnv
from klondike_training import demonstrations, evaluate

EXAMPLES = Path(__file__).parents[1] / "examples"

pytestmark = pytest.mark.filterwarnings("error:.*mask is being ignored")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, one_torch_thread):
    """Runs an example in draw-1, which is quickest to learn, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run_example(name, options):
        monkeypatch.setattr(sys, "argv", [name, "--draw", "1", *options.split()])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # typer replaces it
        with pytest.raises(SystemExit, match="0"):
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run_example


def wins(printed, agent):
    return int(re.search(rf"^ {agent} +(\d+) ", printed, re.MULTILINE)[1])


def test_the_index_lists_every_example():
    index = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    assert set(re.findall(r"\]\((\w+\.py)\)", index)) == {p.name for p in EXAMPLES.glob("*.py")}


@pytest.mark.parametrize("name", ["masked_ppo.py", "recurrent_ppo.py"])
def test_ppo_leaves_its_agent_in_a_run(run, name):
    run(name, "--steps 2048 --seed 1 --validation-deals 10")
    (folder,) = Path("runs").glob("*/1")
    (point,) = pd.read_csv(folder / "progress.csv").itertuples()
    saved = f"{EXAMPLES / name}:Player:path={folder / 'best.pt'}"
    once, again = (evaluate(saved, draw=1, deals="validation:10").games for _ in range(2))
    assert (point.steps, point.win_rate) == (2048, once["won"].mean())
    assert once["moves"].equals(again["moves"])  # new networks would differ


def test_masked_ppo_learns(run):
    run("masked_ppo.py", "--steps 8192 --out run --validation-deals 100")
    assert pd.read_csv("run/progress.csv")["win_rate"].item() > 0.3


def test_the_recurrent_policy_learns_from_the_memory_that_it_played_with(one_torch_thread):
    example = runpy.run_path(str(EXAMPLES / "recurrent_ppo.py"))
    network, games = example["Network"](), example["GAMES"]
    envs = gym.make_vec(
        "Klondike-Draw3-v0", games, observation="visible", patience=8, autoreset_mode="SameStep"
    )
    experience = example["rollouts"](network, envs, 0)
    next(experience)
    memory, (observations, masks, firsts, actions, log_probs, *_) = next(experience)
    assert firsts[1:].any()
    policy, *_ = network(memory, observations, masks, firsts)
    torch.testing.assert_close(policy.log_prob(actions), log_probs)


def test_td_on_afterstates_learns(run):
    assert (
        wins(run("afterstate_td.py", "--steps 16384 --deals validation:100"), "afterstate-td") > 30
    )


def test_behaviour_cloning_learns(run):
    printed = run("behaviour_cloning.py", "--teacher greedy --games 50 --deals validation:100")
    assert wins(printed, "clone") > 30


def test_expectimax_wins_games(run):
    assert wins(run("expectimax.py", "--deals validation:6"), "expectimax") > 1


def test_rollouts_win_games(run):
    printed = run("determinised_rollouts.py", "--worlds 2 --deals validation:5")
    assert wins(printed, r"rollouts \(planning\)") > 0


@pytest.mark.heavy
def test_tianshou_keeps_to_the_mask(run, tianshou, monkeypatch):
    in_mask, step = [], KlondikeVectorEnv.step

    def watched_step(envs, actions):
        in_mask.extend(envs.action_masks()[np.arange(len(actions)), actions])
        return step(envs, actions)

    monkeypatch.setattr(KlondikeVectorEnv, "step", watched_step)
    run("tianshou_dqn.py", "--steps 4096 --deals validation:100")
    assert len(in_mask) >= 4096
    assert all(in_mask)


@pytest.mark.heavy
def test_torchrl_learns(run, torchrl):
    assert wins(run("torchrl_ppo.py", "--steps 4096 --deals validation:100"), "torchrl-ppo") > 25


@pytest.mark.filterwarnings("ignore:.* is set to None")  # the data set's author, and so on
@pytest.mark.heavy
def test_the_minari_data_set_holds_the_demonstrations(run, tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    run("minari_dataset.py", "--teacher greedy --games 3")
    episodes = list(minari.load_dataset("klondike/draw1/demonstrations-v0"))
    data = demonstrations("greedy", draw=1, deals="train:3", planning=True)
    stored = {
        "observations": [episode.observations["obs"][:-1] for episode in episodes],
        "actions": [episode.actions for episode in episodes],
        "rewards": [episode.rewards for episode in episodes],
        "terminated": [episode.terminations for episode in episodes],
    }
    for name, parts in stored.items():
        assert np.allclose(np.concatenate(parts), data[name]), name
