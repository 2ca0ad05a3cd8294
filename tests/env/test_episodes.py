import gymnasium as gym
import numpy as np
import pytest

from klondike_env import CONCEDE, DRAW, ENV_IDS, deal_set, deck_of, parse_move, sample_actions
from lockstep import moves_in

pytestmark = pytest.mark.quick

TABLE, PLANNING = "Klondike-Draw3-v0", "KlondikePlanning-Draw3-v0"
ILLEGAL = parse_move("KS-up")
NO_MOVES = 46  # a deal in which drawing by threes never brings up a card that plays


def started(env_id=TABLE, deal=0, **keywords):
    env = gym.make(env_id, **keywords)
    env.reset(seed=deal)
    return env


def test_a_pass_with_nothing_but_drawing_locks_the_table():
    env = started(deal=NO_MOVES)
    steps = [env.step(DRAW) for _ in range(8)]
    assert [terminated for _, _, terminated, _, _ in steps] == [False] * 7 + [True]
    assert (steps[-1][4]["end_reason"], steps[-1][4]["is_success"]) == ("locked", False)


def test_a_planning_deal_without_a_move_offers_only_concede():
    env = started(PLANNING, NO_MOVES)
    assert moves_in(env.unwrapped.action_masks()) == {"concede"}
    assert env.step(CONCEDE)[4]["is_success"] is False


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_conceding_is_always_accepted_and_a_finished_game_stays_finished(env_id):
    env = started(env_id, illegal="raise")
    assert "concede" not in moves_in(env.unwrapped.action_masks())
    for _ in range(2):
        _, reward, terminated, truncated, info = env.step(CONCEDE)
        assert (reward, terminated, truncated, info["end_reason"]) == (0, True, False, "conceded")
        assert moves_in(info["action_mask"]) == {"concede"}
    assert "concede" not in env.unwrapped.game.moves


@pytest.mark.parametrize(("repeats", "offered"), [("mask", False), ("allow", True)])
def test_a_move_that_repeats_a_position_leaves_the_mask_but_stays_legal(repeats, offered):
    env = started(repeats=repeats, illegal="raise")
    for _ in range(16):  # the next draw would leave the whole stock in the waste again
        info = env.step(DRAW)[4]
    assert info["action_mask"][DRAW] == offered
    env.step(DRAW)
    assert len(env.unwrapped.game.piles.waste) == 24


def test_a_history_longer_than_its_capacity_still_masks_recent_positions():
    env = started(max_episode_steps=-1)
    masks = [env.step(DRAW)[4]["action_mask"][DRAW] for _ in range(2500)]
    assert not any(masks[16:])


def test_progress_restores_patience():
    env = started(patience=3)
    actions = [DRAW, DRAW, parse_move("AH-up"), DRAW, ILLEGAL, DRAW]
    endings = [env.step(action)[2:] for action in actions]
    assert [info.get("end_reason") for *_, info in endings] == [None] * 5 + ["stalled"]
    assert endings[-1][:2] == (True, False)  # a loss, which PPO must not bootstrap from


def test_an_illegal_action_is_ignored_but_counts():
    env = gym.make(TABLE, max_episode_steps=2)
    start, start_info = env.reset(seed=0)
    observation, reward, terminated, _, info = env.step(ILLEGAL)
    assert np.array_equal(observation, start)
    assert (reward, terminated, info["illegal"]) == (0, False, True)
    _, _, terminated, truncated, info = env.step(ILLEGAL)
    assert (terminated, truncated, "end_reason" in info) == (False, True, False)
    assert np.array_equal(info["action_mask"], start_info["action_mask"])


def test_an_illegal_action_can_raise():
    env = started(illegal="raise", patience=1)
    with pytest.raises(ValueError, match="KS-up is not legal here; legal moves: AH-up, draw"):
        env.step(ILLEGAL)
    assert env.step(parse_move("AH-up"))[1:3] == (1 / 21, False)


def test_an_illegal_action_can_lose():
    _, _, terminated, _, info = started(illegal="terminate").step(ILLEGAL)
    assert (terminated, info["illegal"], info["end_reason"]) == (True, True, "illegal")


@pytest.mark.parametrize(
    ("env_id", "reward"),
    [(env_id, "progress") for env_id in ENV_IDS]
    + [(env_id, reward) for env_id in ENV_IDS[:2] for reward in ("standard", "vegas")],
)
def test_no_cycle_of_moves_earns_reward(env_id, reward):
    env, rng, cycles = gym.make(env_id, reward=reward, repeats="allow"), np.random.default_rng(0), 0
    for deal in range(20):
        (observation, info), earned, total = env.reset(seed=deal), {}, 0
        for _ in range(200):
            position = observation[:-5].tobytes()  # without the count of recycles
            cycles += position in earned
            assert total <= earned.get(position, total) + 1e-9
            earned[position] = total
            observation, gain, *_, info = env.step(sample_actions(info["action_mask"], rng))
            if "end_reason" in info:
                break
            total += gain
    assert cycles > 100


def deals_dealt(env, seed, count=60):
    env.reset(seed=seed)
    deals = []
    for _ in range(count):
        deals.append(env.unwrapped.deal)
        env.reset()
    return deals


def test_a_seed_is_a_deal_and_later_deals_are_in_no_named_set():
    env = gym.make(TABLE)
    first, *later = deals_dealt(env, 7)
    assert first == 7
    assert min(later) >= 2**32
    assert deals_dealt(env, 7)[1:] == later
    assert not set(deals_dealt(env, 8)) & set(later)


def test_unseeded_environments_differ():
    assert deals_dealt(gym.make(TABLE), None, 1) != deals_dealt(gym.make(TABLE), None, 1)


@pytest.mark.parametrize("pool", [[3, 2**64 - 1, 5], np.array([3, 4]), range(10, 14)])
def test_every_reset_samples_the_pool(pool):
    env = gym.make(TABLE, deals=pool)
    assert set(deals_dealt(env, 7)) == set(pool)
    assert deals_dealt(env, 7) == deals_dealt(env, 7) != deals_dealt(env, 8)


def test_options_override_the_seed_and_the_pool_once():
    env = gym.make(TABLE, deals="train")
    numbered, _ = env.reset(seed=1, options={"deal": 7})
    assert env.unwrapped.deal == 7
    assert np.array_equal(env.reset(options={"deck": deck_of(7)})[0], numbered)
    assert env.unwrapped.deal is None
    env.reset()
    assert env.unwrapped.deal in deal_set("train")
