"""What holds for every registered observation."""

import copy
import hashlib
import itertools
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3

from klondike_env import CONCEDE, DRAW, Game, Rules, deck_of, env_id, sample_actions
from klondike_env.encoders.registry import ENCODERS
from klondike_env.engine.state import State
from klondike_env.envs.options import Options
from klondike_env.envs.recorded import RecordedBatch
from klondike_env.sb3 import KlondikeVecEnv

TABLE, PLANNING = env_id(3), env_id(3, planning=True)
GAMES = [(TABLE, kind) for kind in ENCODERS] + [
    (PLANNING, kind) for kind, encoder in ENCODERS.items() if encoder.remembers_stock
]


@pytest.mark.parametrize(("name", "kind"), GAMES)
def test_both_checkers_accept_it_without_a_warning(name, kind):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(name, observation=kind).unwrapped)
        if kind != "text":  # which SB3 has no use for
            check_env_for_sb3(gym.make(name, observation=kind))


@pytest.mark.parametrize(("name", "kind"), [game for game in GAMES if game[1] != "thoughtful"])
def test_exchanging_unseen_cards_changes_nothing(name, kind):
    env, rng = gym.make(name, observation=kind), np.random.default_rng(0)
    for deal in range(10):
        deck, actions = deck_of(deal), []
        record = [env.reset(options={"deck": deck})]
        for _ in range(4 * deal):
            actions.append(sample_actions(record[-1][-1]["action_mask"], rng))
            record.append(env.step(actions[-1]))
        unseen = env.unwrapped.game.piles.unseen_cards
        exchange = dict(zip(unseen, unseen[1:] + unseen[:1], strict=True))
        exchanged = [exchange.get(card, card) for card in deck]
        assert exchanged != deck
        again = [env.reset(options={"deck": exchanged}), *map(env.step, actions)]
        np.testing.assert_equal(again, record)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("name", "kind"), GAMES)
def test_the_batched_environments_give_what_single_games_give(name, kind, threads):
    keywords = {"observation": kind, "max_episode_steps": 12}
    oracle = gym.make_vec(name, 3, "sync", {"autoreset_mode": "SameStep"}, **keywords)
    ours = gym.make_vec(name, 3, autoreset_mode="SameStep", threads=threads, **keywords)
    sb3 = KlondikeVecEnv(name, 3, threads=threads, **keywords)
    assert ours.observation_space == oracle.observation_space
    assert sb3.observation_space == oracle.single_observation_space
    seeds, rng = sb3.seed(0), np.random.default_rng(0)
    first = oracle.reset(seed=seeds)
    np.testing.assert_equal((ours.reset(seed=seeds), list(sb3.reset())), (first, list(first[0])))
    for _ in range(30):
        actions = sample_actions(ours.action_masks(), rng)
        expected, *_, expected_info = oracle.step(actions)
        observations, *_, info = ours.step(actions)
        assert type(observations) is type(expected)
        assert observations in ours.observation_space
        sb3_observations, *_, infos = sb3.step(actions)
        np.testing.assert_equal([list(observations), list(sb3_observations)], [list(expected)] * 2)
        last = [each.get("terminal_observation") for each in infos]
        np.testing.assert_equal(last, list(expected_info.get("final_obs", [None] * 3)))
        np.testing.assert_equal(last, list(info.get("final_obs", [None] * 3)))


@pytest.mark.parametrize("kind", ENCODERS)
def test_a_game_and_a_recorded_batch_give_what_the_environment_gives(kind):
    env, game = gym.make(TABLE, observation=kind, passes=2), Game.deal(1, passes=2)
    batch = RecordedBatch([0, 1], Options(Rules(passes=2), observation=kind))
    env.reset(seed=1)
    for actions in [CONCEDE, DRAW], *[[DRAW]] * 10:
        observation = env.step(DRAW)[0]
        game.play(DRAW)
        batch.step(np.array(actions))
        np.testing.assert_equal(game.observation(kind), observation)
        np.testing.assert_equal(list(batch.agent_inputs()[1]), [observation])
    np.testing.assert_equal(copy.deepcopy(env).step(DRAW), env.step(DRAW))


@pytest.mark.parametrize(
    ("kind", "digest"),
    [
        ("cards", "5b01dc499859"),
        ("visible", "c0cd9e80b6f2"),
        ("pixels", "505ccc77ee79"),
        ("text", "3cbd7cafe35d"),
    ],
)
def test_it_is_frozen_with_the_ids(kind, digest):
    envs, seen = gym.make_vec(TABLE, 8, observation=kind, passes=12), hashlib.sha256()
    _, info = envs.reset(seed=range(8))
    for step in range(100):
        actions = np.roll(info["action_mask"], step, axis=1).argmax(axis=1) - step
        observations, *_, info = envs.step(actions % 158)
        seen.update(np.asarray(observations).tobytes())
    assert seen.hexdigest()[:12] == digest


def test_a_space_tells_which_observation_it_is():
    for one, other in itertools.combinations(ENCODERS.values(), 2):
        assert one.space() != other.space()


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, KlondikeVecEnv])
def test_a_wrong_observation_is_refused_with_the_remedy(make):
    with pytest.raises(ValueError, match="observation must be one of 'features', 'cards', 'vis"):
        make(TABLE, observation="rgb")
    for kind in ("visible", "pixels"):
        with pytest.raises(ValueError, match=r"hides the stock.*play a table id"):
            make(PLANNING, observation=kind)


@pytest.mark.parametrize(
    ("states", "masks"),
    [
        (State.array(2), np.zeros((1, 158))),
        (State.array(1), np.zeros((1, 157))),
        (np.zeros(1), np.zeros((1, 158))),
    ],
)
def test_encode_checks_what_it_is_given(states, masks):
    with pytest.raises(ValueError, match="a mask of 158 entries for each"):
        ENCODERS["cards"].encode(states, masks)
