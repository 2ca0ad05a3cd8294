"""Once limited passes have run out, the mask lets a player stop."""

import gymnasium as gym
import numpy as np
import pytest

from klondike_env import Game, Rules, parse_move
from klondike_env.envs.options import Options
from klondike_env.envs.recorded import RecordedBatch
from klondike_env.sb3 import KlondikeVecEnv
from lockstep import moves_in

TABLE = "Klondike-Draw3-v0"


def game_mask(actions, passes):
    game = Game.deal(0, passes=passes)
    for action in actions:
        game.play(action)
    return game.action_mask()


def single_mask(actions, passes):
    env = gym.make(TABLE, passes=passes)
    env.reset(seed=0)
    return [env.step(action) for action in actions][-1][4]["action_mask"]


def vector_mask(actions, passes):
    envs = gym.make_vec(TABLE, 1, passes=passes)
    envs.reset(seed=0)
    masks = [envs.step([action]) for action in actions][-1][4]["action_mask"]
    assert np.array_equal(masks, envs.action_masks())
    return masks[0]


def sb3_mask(actions, passes):
    envs = KlondikeVecEnv(TABLE, passes=passes)
    envs.set_options({"deal": 0})
    envs.reset()
    for action in actions:
        envs.step(np.array([action]))
    return envs.action_masks()[0]


def recorded_mask(actions, passes):
    batch = RecordedBatch([0], Options(Rules(passes=passes)))
    for action in actions:
        batch.step(np.array([action]))
    return batch.agent_inputs()[2][0]


@pytest.mark.parametrize("mask_of", [game_mask, single_mask, vector_mask, sb3_mask, recorded_mask])
@pytest.mark.parametrize(
    ("passes", "draws", "offered"),
    [(1, 7, "draw"), (1, 8, "concede"), (2, 8, "draw"), (2, 17, "concede"), (None, 8, "draw")],
)
def test_concede_takes_the_place_of_draw(mask_of, passes, draws, offered):
    moves = moves_in(mask_of([parse_move("draw")] * draws, passes))
    assert "AH-up" in moves
    assert moves & {"draw", "concede"} == {offered}
