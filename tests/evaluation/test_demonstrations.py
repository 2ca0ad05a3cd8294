import gymnasium as gym
import numpy as np
import pytest

from klondike_agents import load
from klondike_env import CONCEDE, DRAW, Game, env_id, move_text
from klondike_training import demonstrations, evaluate
from playing import first_in_mask


def assert_as_the_environment_gives_it(data, deals, draw=3, planning=False, **keywords):
    env, row = gym.make(env_id(draw, planning=planning), illegal="raise", **keywords), 0
    for deal in deals:
        (observation, info), over = env.reset(options={"deal": deal}), False
        while not over:
            action, mask = data.actions[row], info["action_mask"] != 0
            mask[action] = True
            np.testing.assert_equal([data.observations[row], data.masks[row]], [observation, mask])
            observation, reward, terminated, truncated, info = env.step(action)
            assert data.rewards[row] == np.float32(reward)
            assert (data.terminated[row], data.truncated[row]) == (terminated, truncated)
            assert data.deals[row] == deal
            row, over = row + 1, terminated or truncated
    assert {len(array) for array in data.values()} == {row}


@pytest.mark.parametrize(
    ("agent", "keywords"),
    [
        ("expert", {}),
        ("expert", {"draw": 1, "passes": 1, "reward": "vegas", "observation": "visible"}),
        ("greedy", {"observation": "cards"}),
        ("greedy", {"planning": True, "draw": 1}),
        (first_in_mask, {"planning": True, "observation": "text"}),
        (lambda observation, mask: DRAW, {"repeats": "allow"}),
    ],
)
def test_the_steps_are_those_of_the_environment(agent, keywords):
    deals = [3, 46] if callable(agent) else [3, 46, 2**64 - 1, 0]  # 46 has no move in draw-3
    data = demonstrations(agent, deals=deals, **keywords)
    assert_as_the_environment_gives_it(data, deals, **keywords)


@pytest.mark.parametrize("agent", ["expert", "greedy", "random"])
def test_the_games_are_those_of_an_evaluation(agent):
    data = demonstrations(agent, deals="0:150", seed=4)
    for row in evaluate(agent, deals="0:150", seed=4).games.itertuples():
        actions = data.actions[(data.deals == row.deal) & (data.actions != CONCEDE)]
        assert " ".join(map(move_text, actions.tolist())) == row.moves


def test_an_agent_for_the_planning_ids_wins_the_same_deals_there():
    data = demonstrations(load("greedy", moves="planning"), deals="0:40", planning=True)
    games = evaluate("greedy", deals="0:40").games
    assert data.deals[data.rewards >= 1].tolist() == games.deal[games.won].tolist() != []


def test_a_table_agent_has_no_planning_moves_to_show():
    with pytest.raises(ValueError, match="expert chooses table moves"):
        demonstrations("expert", planning=True)


def test_an_illegal_action_is_never_kept():
    with pytest.raises(ValueError, match="deal 0, move 1: chose draw, which is not a legal plan"):
        demonstrations(lambda observation, mask: DRAW, deals=[0], planning=True)


def test_the_arrays_are_saved_by_name(tmp_path):
    data = demonstrations("expert", deals=[5])
    np.savez(tmp_path / "data.npz", **data)
    np.testing.assert_equal(dict(np.load(tmp_path / "data.npz")), vars(data))


def test_a_deck_stands_for_itself():
    data = demonstrations("expert", deals=[7, list(range(52))])
    number, deck = data.deals[[0, -1]]
    assert (int(number), Game.from_deck(deck)) == (7, Game.from_deck(range(52)))


def test_texts_and_decks_are_saved_without_pickles(tmp_path):
    data = demonstrations("expert", deals=[7, list(range(52))], observation="text")
    np.savez_compressed(tmp_path / "texts.npz", **data)
    with np.load(tmp_path / "texts.npz") as stored:
        assert all(np.array_equal(stored[name], data[name]) for name in data)
        assert stored["observations"][0] == Game.deal(7).observation("text")


def test_too_many_games_for_the_memory_are_refused_before_any_is_played():
    with pytest.raises(ValueError, match="GB of memory"):
        demonstrations(lambda *_: pytest.fail("played"), deals="0:10000000", observation="pixels")
