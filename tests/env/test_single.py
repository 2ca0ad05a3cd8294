import copy
import json
import pickle
import re
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from klondike_env import DRAW, ENV_IDS, Game, KlondikeEnv, deck_of, env_id

pytestmark = pytest.mark.quick

TABLE, PLANNING = env_id(3), env_id(3, planning=True)


@pytest.mark.parametrize("name", ENV_IDS)
def test_gymnasium_accepts_every_id_without_a_warning(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(f"klondike_env:{name}").unwrapped)
    spec = gym.spec(name)
    assert json.loads(json.dumps(spec.kwargs)) == spec.kwargs
    assert gym.make(name).action_space == gym.spaces.Discrete(158)
    assert gym.make(name).observation_space == gym.make(TABLE).observation_space


def test_results_have_plain_types_and_share_no_memory():
    env = gym.make(TABLE)
    observation, info = env.reset(seed=np.int64(0))
    arrays = [observation, info["action_mask"]]
    for action in (DRAW, np.int32(DRAW), np.array(DRAW), np.uint8(DRAW)):
        observation, reward, terminated, truncated, info = env.step(action)
        assert [type(value) for value in (reward, terminated, truncated)] == [float, bool, bool]
        assert list(info) == ["action_mask", "is_success"]
        arrays += [observation, info["action_mask"], env.unwrapped.action_masks()]
    assert [array.dtype for array in arrays[-3:]] == [np.float32, np.int8, np.bool_]
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])
    assert info["action_mask"][env.action_space.sample(mask=info["action_mask"])]


def test_a_64_bit_seed_reaches_the_base_class():
    env = gym.make(TABLE)
    env.reset(seed=2**64 - 1)
    assert env.unwrapped.np_random_seed == env.unwrapped.deal == 2**64 - 1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_game_and_its_generator(duplicate):
    env = gym.make(TABLE, patience=30)
    env.reset(seed=0)
    for _ in range(12):
        env.step(DRAW)
    other = duplicate(env)
    futures = [[*(e.step(DRAW) for _ in range(20)), e.reset()] for e in (env, other)]
    np.testing.assert_equal(*futures)


@pytest.mark.parametrize("limit", [5, None, 1200])
def test_make_and_make_vec_honour_the_step_limit(limit):
    keywords = {} if limit is None else {"max_episode_steps": limit}
    for env, draw in (
        (gym.make(TABLE, **keywords), DRAW),
        (gym.make_vec(TABLE, **keywords), [DRAW]),
    ):
        env.reset(seed=0)
        truncations = [bool(env.step(draw)[3]) for _ in range(limit or 1000)]
        assert truncations.index(True) == len(truncations) - 1


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        (TABLE, {"reward": "money"}, "'progress', 'win', 'standard', 'vegas', not 'money'"),
        (TABLE, {"repeats": True}, "repeats must be one of 'mask', 'allow'"),
        (TABLE, {"illegal": "skip"}, "'ignore', 'raise', 'terminate', not 'skip'"),
        (TABLE, {"info": "numbers"}, "info must be one of 'sparse', 'numeric'"),
        (TABLE, {"mask_key": "obs"}, "mask_key must be None or a name other than 'obs'"),
        (TABLE, {"mask_key": True}, "such as 'mask', not True"),
        (TABLE, {"patience": 0}, "patience, unless None, must be an integer from 1"),
        (TABLE, {"passes": 0}, "passes, unless None, must be an integer from 1"),
        (TABLE, {"worry_back": "no"}, "worry_back must be one of True, False"),
        (
            TABLE,
            {"deals": "tset"},
            "'validation', 'test', 'train' or some deal numbers, not 'tset'",
        ),
        (TABLE, {"deals": []}, "or some deal numbers, not []"),
        (TABLE, {"deals": 5}, "or some deal numbers, not 5"),
        (TABLE, {"deals": [1, -1]}, "a deal number must be an integer from 0"),
        (TABLE, {"deals": range(2**64)}, "at most 100,000,000"),
    ],
)
def test_a_bad_keyword_is_named_with_the_choices(make, name, keywords, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        make(name, **keywords)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda env: env.step(158), "from 0 to 157, not 158"),
        (lambda env: env.step(-1), "from 0 to 157, not -1"),
        (lambda env: env.step(2**70), "from 0 to 157"),
        (lambda env: env.step(156.0), "must be an integer"),
        (lambda env: env.step([DRAW]), "must be an integer"),
        (lambda env: env.reset(seed=-1), "a seed must be"),
        (lambda env: env.reset(seed=1, options={"deal": 2**64}), "a deal number must be"),
        (lambda env: env.reset(seed=1, options={"deck": [0] * 52}), "AH is there 52 times"),
        (lambda env: env.reset(options={"dael": 1}), "choose from 'deal', 'deck'"),
        (lambda env: env.reset(options={"deal": 1, "deck": deck_of(1)}), "not both"),
    ],
)
def test_a_mistake_leaves_the_game_as_it_was(mistake, message):
    env, untouched = KlondikeEnv(), KlondikeEnv()
    for each in (env, untouched):
        each.reset(seed=0)
        each.step(DRAW)
    with pytest.raises(ValueError, match=message):
        mistake(env)
    np.testing.assert_equal(*[(each.step(DRAW), each.reset()) for each in (env, untouched)])


def test_nothing_works_before_a_reset():
    env = KlondikeEnv(render_mode="ansi")
    for call in (lambda: env.step(DRAW), env.action_masks, env.render, lambda: env.game):
        with pytest.raises(gym.error.ResetNeeded):
            call()


@pytest.mark.parametrize("style", ["sparse", "numeric"])
def test_a_truncated_game_is_no_success(style):
    keywords = {"max_episode_steps": 1, "info": style}
    env, envs = (
        gym.make(TABLE, **keywords),
        gym.make_vec(TABLE, 2, autoreset_mode="SameStep", **keywords),
    )
    env.reset(seed=0)
    envs.reset(seed=0)
    *_, truncated, info = env.step(DRAW)
    assert (truncated, info["is_success"]) == (True, False)
    final = envs.step([DRAW] * 2)[4]["final_info"]
    assert (final["_is_success"].tolist(), final["is_success"].any()) == ([True] * 2, False)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_gymnasiums_generator_decides_the_deals(make):
    def deals(prepare):
        env = make(TABLE).unwrapped
        prepare(env)
        return np.array([env.reset()[0] for _ in range(3)]).tobytes()

    unseeded = make(TABLE).unwrapped
    unseeded.reset()
    seeded = [deals(lambda env: env.reset(seed=unseeded.np_random_seed)) for _ in range(2)]
    assigned = [
        deals(lambda env, n=n: setattr(env, "np_random", np.random.default_rng(n)))
        for n in (1, 1, 2)
    ]
    assert seeded[0] == seeded[1] != assigned[0] == assigned[1] != assigned[2]


def test_reading_the_game_at_each_step_plays_each_move_once(monkeypatch):
    env, played, play = gym.make(TABLE, repeats="allow").unwrapped, [], Game.play
    monkeypatch.setattr(Game, "play", lambda game, move: played.append(play(game, move)))
    env.reset(seed=0)
    for step in range(1, 9):
        env.step(DRAW)
        assert len(env.game.moves) == len(played) == step
        env.game.undo()  # of a copy
