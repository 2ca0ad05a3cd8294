"""Every card as an observation and as a side channel, pools that change, and moves by name."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from klondike_env import (
    CARD_SLICES,
    CONCEDE,
    Game,
    KlondikeEnv,
    deck_of,
    parse_move,
    sample_actions,
    sample_worlds,
)
from klondike_env.sb3 import KlondikeVecEnv

TABLE, PLANNING = "Klondike-Draw3-v0", "KlondikePlanning-Draw3-v0"


def places_in(piles):
    rows = [*piles.columns, (), piles.waste, piles.stock]
    found = {card: (pile, at) for pile, row in enumerate(rows, 1) for at, card in enumerate(row, 1)}
    return [found.get(card, (8, 0)) for card in range(52)]


@pytest.mark.parametrize("env_id", [TABLE, PLANNING])
def test_the_side_channel_is_the_thoughtful_observation_and_changes_no_other(env_id):
    plain, told = (
        gym.make(env_id, observation="cards"),
        gym.make(env_id, privileged=True, observation="cards"),
    )
    thoughtful, rng = gym.make(env_id, observation="thoughtful"), np.random.default_rng(0)
    steps = [env.reset(seed=5) for env in (plain, told, thoughtful)]
    for _ in range(60):
        (seen, *_, info), (same, *_, secrets), (everything, *_) = steps
        assert not {"privileged", "deal"} & info.keys() and secrets["deal"] == 5
        assert (seen == same).all() and (secrets["privileged"] == everything).all()
        assert everything in thoughtful.observation_space
        where = zip(everything[CARD_SLICES["pile"]], everything[CARD_SLICES["place"]], strict=True)
        assert list(where) == places_in(plain.unwrapped.game.piles)
        assert (everything[CARD_SLICES["globals"]] == seen[CARD_SLICES["globals"]]).all()
        action = sample_actions(info["action_mask"], rng)
        steps = [env.step(action) for env in (plain, told, thoughtful)]


def test_a_sampled_world_shows_its_own_face_down_cards():
    env = KlondikeEnv(observation="thoughtful")
    env.reset(seed=1)
    seen, _ = env.reset(options={"position": sample_worlds(Game.deal(0).observation(), 1, 0)})
    where = zip(seen[CARD_SLICES["pile"]], seen[CARD_SLICES["place"]], strict=True)
    assert list(where) == places_in(env.game.piles)


def test_a_position_with_unknown_cards_has_no_thoughtful_observation():
    with pytest.raises(ValueError, match="unknown"):
        Game.from_observation(Game.deal(0).observation()).observation("thoughtful")


def test_a_deck_has_no_deal_and_the_largest_deal_is_exact():
    env = KlondikeEnv(privileged=True)
    assert "deal" not in env.reset(options={"deck": deck_of(3)})[1]
    assert int(env.reset(seed=2**64 - 1)[1]["deal"]) == 2**64 - 1


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batch_tells_what_single_games_would(mode):
    keywords = {"privileged": True, "deals": "train:50", "max_episode_steps": 4}
    ours = gym.make_vec(TABLE, 3, autoreset_mode=mode, **keywords)
    theirs = gym.vector.SyncVectorEnv(
        [lambda: gym.make(TABLE, **keywords)] * 3, autoreset_mode=mode
    )
    infos = [envs.reset(seed=[1, 2, 3])[1] for envs in (ours, theirs)]
    for step in range(12):
        actions = sample_actions(infos[0]["action_mask"], step)
        actions[step % 3] = CONCEDE if step % 2 else actions[step % 3]
        infos = [envs.step(actions)[4] for envs in (ours, theirs)]
        finals = [info["final_info"] for info in infos if "final_info" in info]
        for mine, other in filter(None, [infos, finals]):
            for key in ("deal", "_deal", "privileged", "_privileged"):
                assert np.array_equal(mine[key], other[key])


def test_sb3_gets_the_deal_that_ended_and_then_the_next():
    envs = KlondikeVecEnv(TABLE, 2, privileged=True, deals=[7])
    envs.reset()
    envs.env_method("set_deals", [9])
    *_, (ended, playing) = envs.step(np.array([CONCEDE, 156]))
    assert (ended["deal"], playing["deal"], envs.reset_infos[0]["deal"]) == (7, 7, 9)
    assert (ended["privileged"] == Game.deal(7).observation("thoughtful")).all()
    assert (envs.reset_infos[0]["privileged"] == Game.deal(9).observation("thoughtful")).all()


@pytest.mark.parametrize("scale", [1e-320, 1, 1e307])
def test_deals_come_by_their_weights(scale):
    envs = gym.make_vec(TABLE, 4000, privileged=True, observation="cards")
    envs.unwrapped.set_deals([10, 11, 12, 13, 14], np.array([0, 1, 0, 3, 0]) * scale)
    counts = Counter(envs.reset(seed=0)[1]["deal"].tolist())
    assert counts.keys() == {11, 13} and abs(counts[11] - 1000) < 100


@pytest.mark.parametrize(
    ("pool", "weights", "cause"),
    [
        ([1, 2], [1, -1], "0 or more"),
        ([1, 2], [1, np.nan], "finite"),
        ([1, 2], [1, np.inf], "finite"),
        ([1, 2], [0, 0], "all be 0"),
        ([1, 2], [1], "2 numbers"),
        ([1, 2], ["a", "b"], "2 numbers"),
        ([], None, "some deal numbers"),
        (np.array([-1]), None, "deal number"),
        (None, [1], "0 numbers"),
    ],
)
def test_a_bad_pool_changes_nothing(pool, weights, cause):
    env = KlondikeEnv(deals=[5])
    env.reset()
    with pytest.raises(ValueError, match=cause):
        env.set_deals(pool, weights)
    env.reset()
    assert env.deal == 5


def test_a_new_pool_leaves_the_game_in_progress():
    env = KlondikeEnv(deals=[5])
    env.reset()
    env.set_deals("test:1")
    env.step(156)
    assert (env.deal, env.game.moves) == (5, ["draw"])
    env.reset()
    assert env.deal == 2_000_000_000


@pytest.mark.parametrize("name", ["AH-up", "ah f", " A♥ up\n", "ah"])
def test_every_environment_reads_a_name_alike(name):
    game, env = Game.deal(0), gym.make(TABLE, observation="text", repeats="allow")
    envs = gym.make_vec(TABLE, 2, observation="text", repeats="allow")
    env.reset(seed=0), envs.reset(seed=[0, 0]), game.play(name)
    assert game.moves == ["AH-up"]
    prompts = [env.step(name)[0], *envs.step([name, parse_move("ah f")])[0]]
    assert prompts == [game.observation("text")] * 3


def test_a_name_that_means_no_move_is_an_illegal_action():
    lenient, strict = (KlondikeEnv(observation="text", illegal=how) for how in ("ignore", "raise"))
    lenient.reset(seed=0), strict.reset(seed=0)
    assert lenient.step("I think I will draw")[4]["illegal"]
    with pytest.raises(ValueError, match="one move by itself"):
        strict.step("I think I will draw")


def test_a_text_environment_survives_a_pickle():
    env = KlondikeEnv(observation="text", planning=True, patience=9)
    assert pickle.loads(pickle.dumps(env)).reset(seed=0)[0] == env.reset(seed=0)[0]
