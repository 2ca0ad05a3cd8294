"""The pieces that users put in their own Stable-Baselines3 scripts."""

import gymnasium as gym
import pandas as pd
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import configure

from klondike_agents.network.pytorch.running import WORDS
from klondike_training import CardPolicy, ValidationCallback, evaluate
from klondike_training.runs.folder import read_run

ENV_ID = "KlondikePlanning-Draw1-v0"


@pytest.mark.parametrize("policy", [CardPolicy, "MlpPolicy"])
def test_the_callback_saves_the_model_that_won_most(tmp_path, policy):
    best = tmp_path / "best.zip"
    callback = ValidationCallback(ENV_ID, every=100, deals=30, save_to=best)
    MaskablePPO(policy, gym.make(ENV_ID), n_steps=64, n_epochs=1, seed=0).learn(256, callback)
    assert [row["steps"] for row in callback.curve] == [100, 200, 256]
    saved = evaluate(MaskablePPO.load(best), draw=1, planning=True, deals="validation:30")
    assert saved.win_rate() == pytest.approx(max(row["win_rate"] for row in callback.curve), 1e-4)
    with pytest.raises(ValueError, match="exists already"):
        ValidationCallback(ENV_ID, save_to=best)


@pytest.mark.parametrize(("starts_again", "folder"), [(True, None), (True, "run"), (False, "run")])
def test_a_second_learn_continues_the_curve(tmp_path, starts_again, folder):
    folder = folder and tmp_path / folder
    callback = ValidationCallback(ENV_ID, every=50, deals=2, folder=folder)
    model = MaskablePPO("MlpPolicy", gym.make(ENV_ID), n_steps=64, n_epochs=1, seed=0)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(64, callback).learn(64, callback, reset_num_timesteps=starts_again)
    assert [row["steps"] for row in callback.curve] == [50, 64, 100, 128]
    rows = pd.read_csv(tmp_path / "progress.csv").dropna(subset="validation/win_rate")
    steps, logged = rows["time/total_timesteps"], rows["validation/win_rate"]
    assert list(steps) == ([50, 64, 36, 64] if starts_again else [50, 64, 100, 128])
    assert list(logged) == [row["win_rate"] for row in callback.curve]
    if folder:
        assert read_run(folder)["finished"]
        assert pd.read_csv(folder / "progress.csv")["value_loss"].iloc[-1] > 0
        played = evaluate(folder, draw=1, deals="validation:2", planning=True)
        assert played.win_rate() == read_run(folder)["best"]["win_rate"] == max(logged)


def test_a_new_callback_resumes_the_run_of_one_that_was_interrupted(tmp_path):
    def interrupt(*_):
        if model.num_timesteps == 60:
            raise KeyboardInterrupt
        return True

    model = MaskablePPO("MlpPolicy", gym.make(ENV_ID, observation="cards"), n_steps=64, n_epochs=1)
    keywords = {"every": 50, "deals": 2, "folder": tmp_path}
    first = ValidationCallback(ENV_ID, **keywords)
    with pytest.raises(KeyboardInterrupt):
        model.learn(64, [first, ConvertCallback(interrupt)])
    model.learn(64, ValidationCallback(ENV_ID, resume=True, **keywords))
    assert list(pd.read_csv(tmp_path / "progress.csv")["steps"]) == [50, 100, 114]
    assert read_run(tmp_path)["agent_observation"] == "cards"


def test_validation_plays_the_game_of_the_training_and_for_its_stakes(tmp_path):
    env = gym.make(ENV_ID.replace("Planning", ""), passes=3, repeats="allow")
    model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1)
    model.learn(1, ValidationCallback(ENV_ID.replace("Planning", ""), deals=1, folder=tmp_path))
    info = read_run(tmp_path)
    assert (info["rules"]["passes"], info["repeats"], info["metric"]) == (3, "allow", "vegas_score")
    with pytest.raises(ValueError, match="trained for draw=1"):
        evaluate(tmp_path, deals=[0])


def test_the_card_policy_predicts_within_the_mask_and_survives_saving(tmp_path):
    env = gym.make(ENV_ID)
    policy = MaskablePPO(CardPolicy, env, policy_kwargs={"rounds": 2}).policy
    policy.save(tmp_path / "policy.pt")
    observation, info = env.reset(seed=0)
    choice = {"action_masks": info["action_mask"], "deterministic": True}
    action, _ = policy.predict(observation, **choice)
    assert info["action_mask"][action]
    assert CardPolicy.load(tmp_path / "policy.pt").predict(observation, **choice)[0] == action


def test_the_card_policy_refuses_other_environments():
    with pytest.raises(ValueError, match="Klondike"):
        MaskablePPO(CardPolicy, gym.make("CartPole-v1"))
    as_wide_as_packed = gym.spaces.Box(0, 1, (WORDS,))
    with pytest.raises(ValueError, match="Klondike"):
        CardPolicy(as_wide_as_packed, gym.make(ENV_ID).action_space, lambda _: 0)
