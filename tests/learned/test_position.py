"""The search's compact position, held move for move to the planning environment."""

import gymnasium as gym
import numpy as np
import pytest

from klondike_agents.search.position import (
    Layout,
    is_won,
    list_moves,
    planning_action,
    play,
    read_state,
    turn,
)
from klondike_agents.search.pruning import promising_moves
from klondike_env import CONCEDE, env_id
from klondike_env.encoders.features import read_observation
from klondike_env.engine.state import State


def moves_in(sets):
    up, to_column = sets
    return [
        (card, goes_up)
        for card in range(52)
        for goes_up, cards in ((True, up), (False, to_column))
        if cards >> card & 1
    ]


@pytest.mark.parametrize("worry_back", [True, False])
@pytest.mark.parametrize("draw", [1, 3])
def test_it_follows_random_planning_games(draw, worry_back):
    env = gym.make(env_id(draw, planning=True), worry_back=worry_back, repeats="allow").unwrapped
    random, state, layout, wins = np.random.default_rng(0), State.new(), Layout.new(), 0
    for deal in range(40):
        observation, info = env.reset(seed=deal)
        read_observation(observation, state)
        position = read_state(state, layout)  # from here on it is only ever played on
        for _ in range(120):
            moves = moves_in(list_moves(position, layout))
            actions = [planning_action(state, *move) for move in moves]
            assert sorted(actions) == np.flatnonzero(info["action_mask"][:CONCEDE]).tolist()
            assert set(moves_in(promising_moves(position, layout))) <= set(moves)
            if not moves:
                break
            choice = random.integers(len(moves))
            position = play(position, layout, *moves[choice])
            observation, _, terminated, _, info = env.step(actions[choice])
            assert is_won(position, layout) == info.get("is_success", False)
            if terminated:
                wins += info["is_success"]
                break
            read_observation(observation, state)
            if position.turning:
                turned = int(state.face_up & ~position.face_up).bit_length() - 1
                position = turn(position, layout, turned)
            assert position == read_state(state, Layout.new())
    assert wins
