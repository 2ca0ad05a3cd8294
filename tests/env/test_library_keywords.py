"""`mask_key`, `info="numeric"`, `independent_seeds`, and the warning about an ignored mask."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3

from klondike_env import CONCEDE, DRAW, END_REASONS, env_id, parse_move, sample_actions
from klondike_env.sb3 import KlondikeVecEnv

TABLE, PLANNING = env_id(3), env_id(3, planning=True)
ILLEGAL = parse_move("KS-none")

pytestmark = pytest.mark.filterwarnings("error:.*mask is being ignored")


@pytest.mark.parametrize("kind", ["features", "pixels"])
def test_both_checkers_accept_the_keywords_without_a_warning(kind):
    env = gym.make(TABLE, observation=kind, mask_key="mask", info="numeric")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)
        check_env_for_sb3(env)


@pytest.mark.parametrize("key", ["mask", "action_mask"])
def test_mask_key_puts_the_mask_beside_the_observation(key):
    env, plain = gym.make(TABLE, mask_key=key), gym.make(TABLE)
    ours, theirs = ([each.reset(seed=0), each.step(DRAW)] for each in (env, plain))
    for (observation, *_, info), (expected, *_) in zip(ours, theirs, strict=True):
        np.testing.assert_equal(observation, {"obs": expected, key: info["action_mask"]})
        assert observation[key].dtype == bool
        assert not np.shares_memory(observation[key], info["action_mask"])


def test_numeric_info_always_has_the_same_keys():
    env = gym.make(TABLE, info="numeric")
    infos = [env.reset(seed=0)[1], *(env.step(action)[4] for action in (ILLEGAL, DRAW, CONCEDE))]
    assert all(list(info) == ["action_mask", "illegal", "is_success", "end_code"] for info in infos)
    assert [info["illegal"] for info in infos] == [False, True, False, False]
    assert [END_REASONS[info["end_code"]] for info in infos] == [None, None, None, "conceded"]


def layout(value):
    if isinstance(value, dict):
        return {key: layout(each) for key, each in value.items()}
    assert value.dtype.kind in "biuf"
    return value.dtype, value.shape


@pytest.mark.parametrize("mode", AutoresetMode)
def test_numeric_info_of_a_batch_keeps_its_layout_and_says_what_sparse_info_says(mode):
    keywords = {"autoreset_mode": mode, "mask_key": "mask", "max_episode_steps": 70}
    numeric = gym.make_vec(env_id(1, planning=True), 16, info="numeric", **keywords)
    sparse = gym.make_vec(env_id(1, planning=True), 16, **keywords)
    first, rng, codes = numeric.reset(seed=0)[1], np.random.default_rng(0), set()
    sparse.reset(seed=0)
    for _ in range(150):
        actions = np.where(
            rng.random(16) < 0.02, ILLEGAL, sample_actions(sparse.action_masks(), rng)
        )
        (*_, terminated, truncated, info), expected = numeric.step(actions), sparse.step(actions)[4]
        assert layout(info) == layout(first)
        ended = terminated | truncated
        if mode is AutoresetMode.SAME_STEP and ended.any():
            for row in np.flatnonzero(ended):
                last = {key: rows[row] for key, rows in info["final_obs"].items()}
                np.testing.assert_equal(last, expected["final_obs"][row])
            info, expected = info["final_info"], expected["final_info"]
        reasons = [END_REASONS[code] for code in info["end_code"]]
        assert reasons == list(expected.get("end_reason", [None] * 16))
        for key in ("illegal", "is_success"):
            assert list(info[key]) == list(expected.get(key, [False] * 16))
        codes.update(reasons)
        if mode is AutoresetMode.DISABLED and ended.any():
            assert layout(numeric.reset(options={"reset_mask": ended})[1]) == layout(first)
            sparse.reset(options={"reset_mask": ended})
    assert {None, "won", "locked"} <= codes


def deals_of_a_run(seed, **keywords):
    """As the observations of the planning game tell them apart."""
    envs = gym.make_vec(PLANNING, 16, autoreset_mode="SameStep", **keywords)
    starts = [envs.reset(seed=seed)[0], *(envs.step([CONCEDE] * 16)[0] for _ in range(4))]
    return {row.tobytes() for row in np.concatenate(starts)}


def test_neighbouring_runs_share_only_their_first_deals():
    assert deals_of_a_run(1) == deals_of_a_run(1)
    assert len(deals_of_a_run(1) & deals_of_a_run(2)) == 15
    first = gym.make_vec(PLANNING, 4).reset(seed=5)[0]
    assert np.array_equal(first[3], gym.make(PLANNING).reset(seed=8)[0])


def test_with_independent_seeds_neighbouring_runs_share_no_deals():
    one, again, two = (deals_of_a_run(seed, independent_seeds=True) for seed in (1, 1, 2))
    assert one == again
    assert len(one | two) == 160


def test_independent_seeds_leaves_a_list_of_seeds_as_it_is():
    assert deals_of_a_run(range(1, 17), independent_seeds=True) == deals_of_a_run(range(1, 17))
    with pytest.raises(ValueError, match="independent_seeds must be one of False, True"):
        gym.make_vec(TABLE, independent_seeds="yes")


@pytest.mark.parametrize("illegal", ["ignore", "terminate"])
@pytest.mark.parametrize(
    ("make", "action"),
    [
        (gym.make, ILLEGAL),
        (lambda name, **keywords: gym.make_vec(name, 2, **keywords), [ILLEGAL] * 2),
        (lambda name, **keywords: gym.make_vec(name, 2, threads=2, **keywords), [ILLEGAL] * 2),
        (KlondikeVecEnv, np.array([ILLEGAL])),
    ],
    ids=["make", "make_vec", "threads", "sb3"],
)
def test_an_ignored_mask_is_warned_of_once(make, action, illegal):
    env = make(TABLE, illegal=illegal)
    env.reset()
    with pytest.warns(UserWarning, match='mask is being ignored.*mask_key="mask"') as caught:
        for _ in range(300):
            env.step(action)
    assert len(caught) == 1


def test_a_short_probe_and_occasional_mistakes_are_not_warned_of():
    envs, rng, mistakes = gym.make_vec(TABLE, 64), np.random.default_rng(0), 0
    envs.reset(seed=0)
    for step in range(100):
        actions = sample_actions(envs.action_masks(), rng)
        actions[: 64 if step < 3 else 8] = ILLEGAL
        mistakes += envs.step(actions)[4]["illegal"].sum()
    assert mistakes > 900
