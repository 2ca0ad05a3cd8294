import gymnasium as gym
import numpy as np
import pytest

from klondike_agents import win_chance
from klondike_agents.compact import Layout, play, read_state
from klondike_agents.learned.shipped import value_weights
from klondike_agents.network.features import Features, write_features
from klondike_env import CONCEDE, Game, Rules, afterstates, sample_worlds
from klondike_env.encoders.decoding import read_views

pytestmark = pytest.mark.quick


def first_observations(env_id, games):
    observations, info = gym.make_vec(env_id, games).reset(seed=0)
    return observations, info["action_mask"]


def test_a_row_does_not_depend_on_its_batch_or_on_unseen_cards():
    games = [Game.deal(0, draw=1), Game.deal(1), Game.deal(2, split_runs=False)]
    games[1].play("draw")
    chances = win_chance([game.observation() for game in games])
    assert ((chances > 0) & (chances < 1)).all()
    for game, chance in zip(games, chances, strict=True):
        for world in sample_worlds(game.observation(), 2, seed=0):
            assert win_chance(world.observation()) == pytest.approx([chance])


@pytest.mark.parametrize(("draw", "usual"), [(1, 0.76), (3, 0.56)])
@pytest.mark.parametrize("kind", ["Klondike", "KlondikePlanning"])
def test_new_deals_get_about_the_win_rate_whether_or_not_the_stock_is_seen(kind, draw, usual):
    observations, _ = first_observations(f"{kind}-Draw{draw}-v0", 200)
    assert win_chance(observations).mean() == pytest.approx(usual, abs=0.07)


def test_an_afterstate_gets_what_the_search_gives_that_position():
    observations, masks = first_observations("KlondikePlanning-Draw3-v0", 16)
    masks[:, CONCEDE] = False
    rows, actions, after = afterstates(observations, masks)
    features, layout, turning = Features.array(len(rows)), Layout.array(1)[0], 0
    for index, (view, action) in enumerate(
        zip(read_views(observations[rows]), actions, strict=True)
    ):
        position = play(read_state(view, layout), layout, action)
        write_features(position, layout, features[index])
        turning += position.turning > 0
    assert 0 < turning < len(rows)
    values, _ = value_weights(Rules()).network()(features)
    assert win_chance(after) == pytest.approx(1 / (1 + np.exp(-values)), abs=1e-6)


def test_a_game_that_is_as_good_as_won_is_certain():
    game = Game.from_text("Foundations: QH KD KC KS\n1: KH")
    assert win_chance(game.observation()).tolist() == [1]


@pytest.mark.parametrize(
    ("observations", "complaint"),
    [
        (Game.deal(0, passes=3).observation(), "estimates dollars"),
        (np.zeros((2, 848)), "no possible position"),
        (np.zeros((2, 52)), "shape"),
    ],
)
def test_what_has_no_estimate_is_refused(observations, complaint):
    with pytest.raises(ValueError, match=complaint):
        win_chance(observations)
