import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from klondike_env import CONCEDE, DRAW, ENV_IDS, Game, sample_actions

TABLE = "Klondike-Draw3-v0"


def assert_identical(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = list(ours.values()), [theirs[key] for key in ours]
    if isinstance(ours, np.ndarray) and ours.dtype != object:
        assert ours.dtype == theirs.dtype
        assert np.array_equal(ours, theirs)
    elif isinstance(ours, list | tuple | np.ndarray):
        for pair in zip(ours, theirs, strict=True):
            assert_identical(*pair)
    else:
        assert ours == theirs


def arrays_in(value):
    if isinstance(value, np.ndarray) and value.dtype != object:
        return [value]
    if isinstance(value, dict | tuple | np.ndarray):
        parts = value.values() if isinstance(value, dict) else value
        return [array for part in parts for array in arrays_in(part)]
    return []


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize(
    ("keywords", "threads"),
    [
        ({}, 1),
        ({"deals": [1, 2, 46], "illegal": "terminate", "patience": 9, "reward": "win"}, 2),
        ({"mask_key": "mask", "observation": "cards"}, 1),
    ],
)
def test_it_gives_what_a_sync_vector_env_gives(env_id, mode, keywords, threads):
    keywords = {**keywords, "max_episode_steps": 40}
    ours = gym.make_vec(env_id, 5, autoreset_mode=mode, threads=threads, **keywords)
    oracle = gym.make_vec(env_id, 5, "sync", {"autoreset_mode": mode}, **keywords)
    assert ours.metadata == oracle.metadata
    assert ours.action_space == oracle.action_space
    assert ours.observation_space == oracle.observation_space
    assert_identical(ours.reset(seed=[3, 4, 5, 6, 7]), oracle.reset(seed=3))
    rng, endings = np.random.default_rng(0), 0
    for _ in range(130):
        actions = sample_actions(ours.action_masks(), rng)
        actions = np.where(rng.random(5) < 0.04, rng.choice([0, 100, CONCEDE]), actions)
        result = ours.step(actions)
        assert_identical(result, oracle.step(actions))
        ended = result[2] | result[3]
        endings += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            observations, info = ours.reset(options={"reset_mask": ended})
            expected, expected_info = oracle.reset(options={"reset_mask": ended})
            info["action_mask"][~ended] = 0  # ours are valid in every row
            assert_identical((observations, info), (expected, expected_info))
    assert endings >= 15


def test_wins_are_reported_and_can_be_recorded():
    envs = gym.make_vec("KlondikePlanning-Draw1-v0", 64, reward="win")
    envs, rng, wins = gym.wrappers.vector.RecordEpisodeStatistics(envs), np.random.default_rng(0), 0
    _, info = envs.reset(seed=0)
    for _ in range(80):
        _, rewards, terminated, _, info = envs.step(sample_actions(info["action_mask"], rng))
        if terminated.any():
            assert np.array_equal(info["is_success"], rewards == 1)
            assert np.array_equal(info["is_success"], info["end_reason"] == "won")
            assert np.array_equal(info["episode"]["r"], rewards)
            wins += info["is_success"].sum()
    assert wins


def test_seeds_and_deals_can_be_given_one_a_game():
    envs = gym.make_vec(TABLE, 3)
    expected = np.stack([Game.deal(deal).observation() for deal in (9, 2**64 - 1, 4)])
    assert np.array_equal(envs.reset(options={"deal": [9, 2**64 - 1, 4]})[0], expected)
    assert np.array_equal(envs.reset(seed=[9, None, np.int64(4)])[0][::2], expected[::2])
    assert np.array_equal(envs.reset(seed=np.int64(2))[0][2], expected[2])
    assert np.array_equal(envs.reset(options={"deal": 4})[0], expected[[2, 2, 2]])


def test_options_are_not_changed_and_metadata_is_not_shared():
    envs, other = gym.make_vec(TABLE, 2, autoreset_mode="Disabled"), gym.make_vec(TABLE, 2)
    envs.reset()
    options = {"reset_mask": np.array([True, False]), "deal": 1}
    envs.reset(options=options)
    assert list(options) == ["reset_mask", "deal"]
    assert envs.metadata["autoreset_mode"] is AutoresetMode.DISABLED
    assert other.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_no_two_steps_share_memory(mode):
    envs = gym.make_vec(TABLE, 3, autoreset_mode=mode)
    results = [envs.reset(seed=0), *(envs.step([CONCEDE, 0, DRAW]) for _ in range(3))]
    arrays = arrays_in(tuple(results))
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda envs: envs.step([DRAW, 158]), "game 1: an action must be .* 0 to 157, not 158"),
        (lambda envs: envs.step([DRAW, -2]), "game 1: .* not -2"),
        (lambda envs: envs.step([DRAW, 153]), "game 1: KS-up is not legal here; legal moves"),
        (lambda envs: envs.step([DRAW]), r"in shape \(2,\)"),
        (lambda envs: envs.step([1.0, 2.0]), "must be integers"),
        (lambda envs: envs.reset(seed=[1]), "expected 2 seeds"),
        (lambda envs: envs.reset(seed=[1, -1]), "a seed must be"),
        (lambda envs: envs.reset(options={"deal": [1, "x"]}), "a deal number must be"),
        (lambda envs: envs.reset(options={"reset_mask": [1, 0]}), "must be bools"),
    ],
)
def test_a_mistake_changes_no_game(mistake, message, threads):
    envs, untouched = (gym.make_vec(TABLE, 2, illegal="raise", threads=threads) for _ in range(2))
    envs.reset(seed=0)
    untouched.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        mistake(envs)
    assert_identical(*[(each.step([DRAW, DRAW]), each.reset()) for each in (envs, untouched)])


def test_without_autoreset_a_finished_game_must_be_reset():
    envs = gym.make_vec(TABLE, 2, autoreset_mode=AutoresetMode.DISABLED)
    with pytest.raises(gym.error.ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset()
    envs.step([DRAW, CONCEDE])
    with pytest.raises(gym.error.ResetNeeded, match=r"game 1: .*reset_mask"):
        envs.step([DRAW, DRAW])


def future_of(envs):
    return [envs.step([DRAW, CONCEDE]) for _ in range(3)]


@pytest.fixture
def threaded():
    envs = gym.make_vec(TABLE, 2, threads=2)
    envs.reset(seed=0)
    envs.step([DRAW, DRAW])
    return envs


def test_copies_go_on_alike(threaded):
    copies = copy.deepcopy(threaded), pickle.loads(pickle.dumps(threaded))
    expected = future_of(threaded)
    for other in copies:
        assert_identical(future_of(other), expected)


def test_threads_work_after_a_fork(threaded):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(future_of(threaded)), daemon=True)
    child.start()
    assert receiver.poll(60)
    assert_identical(receiver.recv(), future_of(threaded))
    child.join()


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_it_works_in_worker_processes(context):
    ours = gym.make_vec(TABLE, 2)
    workers = gym.make_vec(f"klondike_env:{TABLE}", 2, "async", {"context": context})
    try:
        assert_identical(workers.reset(seed=0), ours.reset(seed=[0, 1]))
        assert_identical(future_of(workers), future_of(ours))
    finally:
        workers.close()


def test_large_observations_are_reused_only_once_nothing_refers_to_them():
    envs, draws = gym.make_vec(TABLE, 1024), np.full(1024, DRAW)
    row = envs.reset(seed=0)[0][7, :]
    addresses = {envs.step(draws)[0].ctypes.data for _ in range(4)}
    assert len(addresses) == 1
    assert np.array_equal(row, Game.deal(7).observation())


def test_a_large_batch_reuses_only_memory_that_nothing_refers_to():
    envs = gym.make_vec(TABLE, 64)
    row = envs.reset(seed=0)[0][5].view(np.uint8)
    kept, addresses = row.copy(), set()
    for _ in range(10):
        observations = envs.step([DRAW] * 64)[0]
        addresses.add(observations.ctypes.data)
    assert np.array_equal(row, kept)
    assert len(addresses) == 2


def test_threads_that_step_the_same_games_take_turns():
    shared, alone = (gym.make_vec(TABLE, 256, repeats="allow") for _ in range(2))
    shared.reset(seed=0)
    alone.reset(seed=0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shared.step, [np.full(256, DRAW)] * 200))
    for _ in range(200):
        alone.step([DRAW] * 256)
    assert_identical(shared.step([DRAW] * 256), alone.step([DRAW] * 256))


def test_text_is_the_same_from_worker_processes():
    ours = gym.make_vec(TABLE, 2, observation="text")
    workers = gym.make_vec(f"klondike_env:{TABLE}", 2, "async", observation="text")
    try:
        first, expected = workers.reset(seed=0)[0], ours.reset(seed=0)[0]
        assert workers.step([156, 156])[0] == ours.step([156, 156])[0] != first == expected
    finally:
        workers.close()
