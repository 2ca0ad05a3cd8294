"""Agents at the wrong id, and policies called with what they were not started for."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from klondike_agents import load
from klondike_env import DRAW, Game, env_id
from playing import steps_of


def play(agent, deal=0, **keywords):
    return [action for _, _, action, _ in steps_of(agent, {"deal": deal}, **keywords)]


@pytest.mark.parametrize("name", ["tactics", "expert", "greedy", "ppo", "value"])
@pytest.mark.parametrize("draw", [1, 3])
def test_a_table_agent_refuses_the_first_move_of_a_planning_id(name, draw):
    agent = load(name, draw)
    for deal in [*range(20), 46]:
        with pytest.raises(ValueError, match=r"from a planning id: make .* moves='planning'"):
            next(steps_of(agent, {"deal": deal}, draw=draw, planning=True))


def test_a_table_agent_refuses_a_planning_id_whose_start_is_like_the_tables():
    with pytest.raises(ValueError, match="from a planning id"):
        play(load("expert", passes=3), passes=3, planning=True)


@pytest.mark.parametrize("name", ["greedy", "ppo", "value"])
def test_an_agent_for_the_planning_ids_plays_them_and_no_other(name):
    agent = load(name, moves="planning")
    assert DRAW not in play(agent, planning=True)
    with pytest.raises(ValueError, match=r"from a table id: make a planning id"):
        play(agent)


@pytest.mark.parametrize("moves", ["table", "planning"])
def test_weights_refuse_the_other_draw(moves):
    with pytest.raises(ValueError, match="draw=3, not draw=1"):
        play(load("value", moves=moves), draw=1, planning=moves == "planning")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agent": "expert"}, "expert chooses table moves"),
        ({"agent": "greedy", "moves": "macro"}, "moves must be .*'planning'"),
    ],
)
def test_what_cannot_play_the_planning_ids_is_not_loaded_for_them(arguments, message):
    with pytest.raises(ValueError, match=message):
        load(**{"moves": "planning"} | arguments)


@pytest.mark.parametrize("name", ["expert", "value"])
@pytest.mark.parametrize("observation", ["cards", "pixels", "text"])
def test_a_shipped_agent_names_the_observation_that_it_needs(name, observation):
    with pytest.raises(ValueError, match="make the environment with observation='features'"):
        play(load(name), observation=observation)


@pytest.mark.parametrize(
    ("name", "moves"),
    [("expert", "table"), ("value", "table"), ("value", "planning"), ("ppo", "planning")],
)
@pytest.mark.parametrize(
    ("games", "message"),
    [
        ([0, 4], "indices into the 4 seeds"),
        ([-1, 0], "indices into the 4 seeds"),
        ([0, 1, 2], r"observations in shape \(3, 848\)"),
        ([0.0, 1.0], "a row of integers"),
    ],
)
def test_a_policy_checks_its_games(name, moves, games, message):
    envs = gym.make_vec(env_id(3, planning=moves == "planning"), 2)
    observations, info = envs.reset(seed=0)
    policy = load(name, moves=moves).start(np.arange(4))
    with pytest.raises(ValueError, match=message):
        policy(np.array(games), observations, info["action_mask"])


def test_one_game_may_pass_from_thread_to_thread():
    agent, expected = load("greedy"), play(load("greedy"))
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        pools = itertools.cycle([first, second])
        in_turns = SimpleNamespace(
            reset=lambda seed: next(pools).submit(agent.reset, seed).result(),
            act=lambda *view: next(pools).submit(agent.act, *view).result(),
        )
        assert [play(in_turns) for _ in range(3)] == [expected] * 3


@pytest.mark.parametrize("name", ["ppo", "value"])
def test_threads_may_share_a_policy(name):
    observations, info = gym.make_vec(env_id(3, planning=True), 64).reset(seed=0)
    agent, games, masks = load(name, moves="planning"), np.arange(64), info["action_mask"]
    shared = agent.start(games)
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda i: shared(i, observations[i], masks[i]), np.split(games, 16))
        actions = np.concatenate(list(parts))
    assert np.array_equal(actions, agent.start(games)(games, observations, masks))


@pytest.mark.parametrize("name", ["tactics", "expert", "greedy", "ppo", "value"])
def test_a_policy_refuses_an_observation_that_shows_no_position(name):
    moves = "table" if name in ("tactics", "expert") else "planning"
    observations, info = gym.make_vec(env_id(3, planning=moves == "planning"), 2).reset(seed=0)
    observations[1] /= 2
    with pytest.raises(ValueError, match=r"observation 1 shows no possible|not an observation"):
        load(name, moves=moves).start(np.arange(2))([0, 1], observations, info["action_mask"])


def test_a_search_does_not_rank_a_move_that_is_not_legal():
    observation = Game.deal(0).observation(planning=True)
    with pytest.raises(ValueError, match="with a mask of its planning moves"):
        load("value", moves="planning").ranked_moves(observation, np.arange(158) < DRAW)
