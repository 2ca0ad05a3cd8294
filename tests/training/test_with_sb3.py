"""The pieces that users put in their own Stable-Baselines3 scripts."""

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO

from klondike_training import CardPolicy, ValidationCallback, evaluate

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
