import warnings

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from klondike_env import DRAW, ENV_IDS, Game, sample_actions
from klondike_env.sb3 import KlondikeVecEnv

TABLE, PLANNING = "Klondike-Draw3-v0", "KlondikePlanning-Draw3-v0"


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_sb3_accepts_every_id_without_a_warning(env_id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id))


def comparable(infos):
    for info in infos:
        if "episode" in info:
            info["episode"] = {**info["episode"], "t": 0}
            info.setdefault("is_success", False)
    return infos


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [*((env_id, {}) for env_id in ENV_IDS), (TABLE, {"mask_key": "mask", "info": "numeric"})],
)
def test_it_gives_what_monitored_single_environments_give(env_id, keywords):
    keywords = {**keywords, "max_episode_steps": 45, "patience": 25}
    ours = KlondikeVecEnv(env_id, 6, **keywords)
    oracle = make_vec_env(lambda: gym.make(env_id, **keywords), 6)
    oracle._seeds = list(ours.seed(0))
    np.testing.assert_equal(ours.reset(), oracle.reset())
    rng, record, expected = np.random.default_rng(0), [], []
    for _ in range(100):
        masks = ours.env_method("action_masks")
        assert np.array_equal(masks, oracle.env_method("action_masks"))
        actions = np.where(rng.random(6) < 0.05, 0, sample_actions(masks, rng))
        for envs, steps in ((ours, record), (oracle, expected)):
            *arrays, infos = envs.step(actions)
            steps.append((arrays, comparable(infos), list(envs.reset_infos)))
    np.testing.assert_equal(record, expected)  # at the end, so that a reused buffer would show
    assert sum(dones.sum() for (_, _, dones), _, _ in record) >= 12


def test_only_the_step_limit_is_a_truncation():
    for keywords, truncated in (({"patience": 1}, False), ({"max_episode_steps": 1}, True)):
        envs = KlondikeVecEnv(TABLE, **keywords)
        envs.reset()
        _, _, (done,), (info,) = envs.step(np.array([DRAW]))
        assert (done, info["TimeLimit.truncated"], info["is_success"]) == (True, truncated, False)


def test_neighbouring_seeds_share_no_deals():
    def first_deals(seed):
        return {row.tobytes() for row in KlondikeVecEnv(PLANNING, 16, seed=seed).reset()}

    assert first_deals(0) == first_deals(0)
    assert len(first_deals(0) | first_deals(1)) == 32


def test_options_choose_the_deals():
    envs = KlondikeVecEnv(f"klondike_env:{TABLE}", 2, render_mode="rgb_array")
    envs.set_options([{"deal": 7}, {"deal": 3}])
    assert np.array_equal(envs.reset(), [Game.deal(7).observation(), Game.deal(3).observation()])
    assert np.array_equal(envs.env_method("action_masks", indices=1), [Game.deal(3).action_mask()])
    assert np.array_equal(envs.get_images()[0], Game.deal(7).picture())
    assert envs.render().ndim == 3


def test_a_bad_id_is_told_the_good_ones():
    with pytest.raises(ValueError, match="'KlondikePlanning-Draw3-v0', not 'Klondike-v0'"):
        KlondikeVecEnv("Klondike-v0")


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make(PLANNING, illegal="raise"),
        lambda: make_vec_env(PLANNING, 2, env_kwargs={"illegal": "raise"}),
        lambda: VecNormalize(KlondikeVecEnv(PLANNING, 2, illegal="raise"), norm_obs=False),
    ],
    ids=["gym.make", "make_vec_env", "KlondikeVecEnv"],
)
def test_a_stock_maskable_ppo_trains_on_legal_moves(make):
    model = MaskablePPO("MlpPolicy", make(), n_steps=128, n_epochs=1, seed=0).learn(256)
    assert model.ep_info_buffer
    assert model.ep_success_buffer
    mean_reward, _ = evaluate_policy(model, model.get_env(), n_eval_episodes=2)
    assert 0 <= mean_reward <= 2
