"""The search's compact position, held move for move to the environments."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

from klondike_agents.compact import (
    Layout,
    count_moves,
    is_won,
    list_moves,
    planning_action,
    play,
    read_state,
    take_move,
    turn,
)
from klondike_agents.search.best_first import promising_moves
from klondike_env import CONCEDE, DRAW, Game, env_id
from klondike_env.encoders.features import read_observation
from klondike_env.engine.expansion import first_table_move
from klondike_env.engine.planning import is_as_good_as_won, planning_moves
from klondike_env.engine.state import State


def listed(moves):
    actions = []
    for _ in range(count_moves(moves)):
        action, moves = take_move(moves)
        actions.append(action)
    return actions


def turned_as_on(state, position, layout):
    while position.turning < 0:
        position = turn(position, layout, int(state.talon[position.talon.bit_count()]))
    if position.turning:
        position = turn(position, layout, int(state.face_up & ~position.face_up).bit_length() - 1)
    return position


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
            moves = sorted(listed(list_moves(position, layout)))
            actions = [planning_action(state, move) for move in moves]
            assert sorted(actions) == np.flatnonzero(info["action_mask"][:CONCEDE]).tolist()
            assert set(listed(promising_moves(position, layout))) <= set(moves)
            if not moves:
                break
            choice = random.integers(len(moves))
            position = play(position, layout, moves[choice])
            observation, _, terminated, _, info = env.step(actions[choice])
            assert is_won(position, layout) == info.get("is_success", False)
            if terminated:
                wins += info["is_success"]
                break
            read_observation(observation, state)
            position = turned_as_on(state, position, layout)
            assert position == read_state(state, Layout.new())
    assert wins


def table_moves(game):
    return np.flatnonzero(game.action_mask()).tolist()


def cards_played_by_drawing(game):
    """The talon cards that have a table move, now or after draws that show nothing new."""
    game, unseen, cards = game.copy(), game.state.never_drawn, set()
    for _ in range(2 * game.state.talon_size + 2):
        waste, legal = game.state.talon[: game.state.waste_size], table_moves(game)
        cards |= set(waste[-1:].tolist()) & {action // 3 for action in legal}
        if DRAW not in legal:
            break
        game.play(DRAW)
        if game.state.never_drawn != unseen:
            break
    return cards


@pytest.mark.parametrize(
    ("draw", "passes", "split_runs"),
    [
        each
        for each in itertools.product([1, 3], [1, 3, None], [True, False])
        if each[1:] != (None, True)
    ],
)
def test_it_follows_random_table_games_under_the_other_rules(draw, passes, split_runs):
    rules = {"passes": passes, "split_runs": split_runs}
    env = gym.make(env_id(draw), **rules, illegal="raise").unwrapped
    random, state, layout, steps = np.random.default_rng(0), State.new(), Layout.new(), 0
    for deal in range(8):
        observation, game = env.reset(seed=deal)[0], Game.deal(deal, draw=draw, **rules)
        while passes is None and game.state.never_drawn:
            observation = env.step(DRAW)[0]
            game.play(DRAW)
        read_observation(observation, state)
        position = read_state(state, layout)
        for _ in range(70):
            moves = sorted(listed(list_moves(position, layout)))
            actions = [planning_action(state, move) for move in moves]
            assert sorted(actions) == sorted(listed(planning_moves(state)))
            assert set(listed(promising_moves(position, layout))) <= set(moves)
            from_talon = {move // 3 for move in moves if position.talon >> move // 3 & 1}
            assert from_talon == cards_played_by_drawing(game)
            if not split_runs:
                in_columns = {
                    move for move in table_moves(game) if position.face_up >> move // 3 & 1
                }
                assert in_columns == {move for move in moves if position.face_up >> move // 3 & 1}
            if not moves:
                break
            choice, table_move, steps = random.integers(len(moves)), None, steps + 1
            position = play(position, layout, moves[choice])
            while table_move != actions[choice]:
                table_move = first_table_move(state, actions[choice])
                read_observation(env.step(table_move)[0], state)
                game.play(table_move)
            assert is_won(position, layout) == is_as_good_as_won(state)
            position = turned_as_on(state, position, layout)
            assert position == read_state(state, Layout.new())
    assert steps > 100
