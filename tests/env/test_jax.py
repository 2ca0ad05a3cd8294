"""The JAX form is the same game as the NumPy one."""

import itertools
import subprocess
import sys
from functools import partial

import gymnasium as gym
import jax
import numpy as np
import pytest
from scipy.stats import chisquare

from klondike_agents import load
from klondike_env import CONCEDE, DRAW, END_REASONS, deck_of, env_id, sample_actions
from klondike_env.jax import auto_reset, make
from klondike_env.jax.position import shuffle
from klondike_env.rules import RULE_NAMES
from quick_jax import quick_compiling  # noqa: F401

pytestmark = pytest.mark.heavy

TABLE1, TABLE3, PLANNING1, PLANNING3 = (
    env_id(d, planning=p) for p in (False, True) for d in (1, 3)
)
WHOLE_RUNS, NO_WAY_BACK = {"split_runs": False}, {"worry_back": False}
GAMES = [
    (TABLE1, {"observation": "cards", "reward": "standard"}),
    (TABLE1, {"passes": 1, "reward": "vegas", "illegal": "terminate", **WHOLE_RUNS}),
    (TABLE1, {"observation": "visible", "passes": 300, "patience": 30, **NO_WAY_BACK}),
    (TABLE3, {"observation": "visible", "reward": "standard", "max_episode_steps": 240}),
    (TABLE3, {"passes": 3, "reward": "vegas"}),
    (TABLE3, {"observation": "cards", "passes": 4, "reward": "win", **WHOLE_RUNS, **NO_WAY_BACK}),
    (PLANNING1, {"observation": "cards", "patience": 9, "reward": "standard"}),
    (PLANNING1, {"observation": "cards", "passes": 3, "reward": "vegas", **WHOLE_RUNS}),
    (PLANNING3, {"passes": 4, "reward": "standard"}),
    (PLANNING3, {"reward": "win", "max_episode_steps": 90, **WHOLE_RUNS}),
    (PLANNING3, {"observation": "cards", "illegal": "terminate", **NO_WAY_BACK}),
]
STEPS = 260


def played_well(name, keywords):
    """A few deals that are won, each with its actions."""
    game = {key: value for key, value in keywords.items() if key in (*RULE_NAMES, "patience")}
    env, planning = gym.make(name, **game), "Planning" in name
    agent = load("value", moves="planning" if planning else "table", **vars(env.unwrapped.rules))
    for deal in itertools.count():
        (observation, info), actions, over = env.reset(seed=deal), [], False
        agent.reset(0)
        while not over and len(actions) < STEPS:
            actions.append(agent.act(observation, info["action_mask"]))
            observation, _, over, _, info = env.step(actions[-1])
        if info["is_success"]:
            yield deal, actions


def recorded(env, deal, script, rng):
    """The script's actions and then random ones, a few of them illegal, and what followed each."""
    observation, info = env.reset(options={"deal": deal})
    row, actions, rows = (observation, info["action_mask"], 0, False, False, 0), [], []
    for step in range(STEPS):
        rows.append(row)
        is_wild = rng.random() < 0.01
        chance = rng.integers(CONCEDE + 1) if is_wild else sample_actions(row[1], rng)
        actions.append(int(script[step] if step < len(script) else chance))
        if row[3] or row[4]:
            row = (*row[:2], 0, True, *row[4:])
        else:
            observation, reward, terminated, truncated, info = env.step(actions[-1])
            row = observation, info["action_mask"], reward, terminated, truncated, info["end_code"]
    return deck_of(deal), actions, rows


def assert_same_game(name, keywords, games):
    ours, rng = make(name, **keywords), np.random.default_rng(0)
    theirs = gym.make(name, repeats="allow", info="numeric", **keywords)
    wins = list(itertools.islice(played_well(name, keywords), games // 8))
    scripts = wins + [(deal, line[: 7 * len(line) // 10]) for deal, line in wins]
    scripts += [(deal, []) for deal in range(games)]
    decks, actions, rows = zip(*(recorded(theirs, *each, rng) for each in scripts), strict=True)

    def play(deck, actions):
        def step(state, action):
            return ours.step(state, action), state[:6]

        return jax.lax.scan(step, ours.init_from_deck(deck), actions)[1]

    found = jax.jit(jax.vmap(play))(np.array(decks), np.array(actions))
    for field, mine in enumerate(found):
        wanted = np.array([[row[field] for row in game] for game in rows])
        np.testing.assert_allclose(np.reshape(mine, wanted.shape), wanted, rtol=1e-6 * (field == 2))
    return {END_REASONS[code] for code in np.unique(found[5])}


@pytest.mark.parametrize(("name", "keywords"), GAMES)
def test_it_is_the_same_game(name, keywords):
    endings = assert_same_game(name, keywords, games=24)
    assert "won" in endings
    assert ("stalled" in endings) == ("patience" in keywords)
    assert ("illegal" in endings) == ("illegal" in keywords)


def test_every_card_is_as_likely_anywhere_and_beside_any_other():
    indices = np.array(jax.jit(jax.vmap(shuffle))(jax.random.split(jax.random.key(0), 50_000)))
    assert (np.sort(indices) == np.arange(52)).all()
    for cards in ((0,), (25,), (51,), (0, 1), (3, 29), (50, 51)):
        _, counts = np.unique(indices[:, cards], axis=0, return_counts=True)
        assert len(counts) == (52 if len(cards) == 1 else 52 * 51)
        assert chisquare(counts).pvalue > 1e-3


def test_resampling_keeps_the_view_and_forgets_the_unseen_cards():
    env, deck = make(TABLE3, observation="cards"), deck_of(0)
    other = [*deck[:1], deck[-1], *deck[2:-1], deck[1]]  # a face-down card for the stock's last

    @jax.jit
    def world(deck, key):
        state = env.step(env.init_from_deck(deck), DRAW)
        sample = env.resample(state, key)
        return state, sample, env.step(sample, DRAW).observation, env.step(sample, -1).observation

    (state, sample, drawn, seen), (_, same, *_), (*_, drawn_otherwise, _) = (
        world(np.array(cards), jax.random.key(seed))
        for cards, seed in ((deck, 0), (other, 0), (deck, 1))
    )
    assert jax.tree.all(jax.tree.map(np.array_equal, sample, same))
    assert (seen == state.observation).all() and (drawn != drawn_otherwise).any()
    places = (
        sorted(zip(*np.array(each.episode.position[:2]), strict=True)) for each in (state, sample)
    )
    assert next(places) == next(places)


def test_auto_reset_keeps_what_ended_the_game():
    env = make(TABLE3, observation="cards", max_episode_steps=2)
    step, key = jax.jit(auto_reset(env)), jax.random.key(5)
    start, new = env.init_from_deck(deck_of(0)), jax.jit(env.init)(key)
    cut, lost = step(step(start, DRAW, key), 0, key), step(start, CONCEDE, key)  # 0 is AH-up
    assert (cut.terminated, cut.truncated, cut.rewards[0]) == (False, True, np.float32(1 / 21))
    assert (lost.terminated, lost.truncated, lost.won) == (True, False, False)
    for state in (cut, lost):
        assert jax.tree.all(
            jax.tree.map(np.array_equal, (state[:2], state.episode), (new[:2], new.episode))
        )
        after = step(state, DRAW, key)
        assert not (after.terminated or after.truncated) and after.episode.steps == 1


def test_a_batch_is_reset_as_each_of_its_games_would_be():
    """On a CPU a batch deals only the games that ended, a few at a time."""
    env = make(TABLE3, observation="cards")
    state, keys = jax.jit(env.init)(jax.random.key(0)), jax.random.split(jax.random.key(1), 40)
    actions = np.where(np.arange(40) % np.c_[[1, 3, 39, 41]] == np.c_[[0, 1, 0, 40]], CONCEDE, DRAW)
    step, batch = jax.jit(auto_reset(env)), jax.vmap(auto_reset(env), (None, 0, 0))
    found = jax.device_get(jax.jit(jax.vmap(batch, (None, 0, None)))(state, actions, keys))
    assert found.terminated.sum(1).tolist() == [40, 13, 2, 0]
    for at in np.ndindex(actions.shape):
        wanted = step(state, actions[at], keys[at[1]])
        for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(wanted), strict=True):
            assert np.array_equal(ours[at], theirs)


def test_a_truncated_game_is_terminated_one_step_later():
    """Code for Pgx, whose games are never truncated, waits for `terminated`."""
    env = make(TABLE3, observation="cards", max_episode_steps=2)
    step, states = jax.jit(env.step), [jax.jit(env.init)(jax.random.key(0))]
    for _ in range(4):
        states.append(step(states[-1], DRAW))
    assert [bool(state.truncated) for state in states] == [False, False, True, True, True]
    assert [bool(state.terminated) for state in states] == [False, False, False, True, True]
    assert states[4]._step_count == 2 and not states[4].won
    assert (states[4].observation == states[2].observation).all()


@pytest.mark.heavy
def test_the_wrappers_and_names_of_pgx_work():
    from pgx import experimental

    env, key = make(TABLE3, observation="cards", max_episode_steps=2), jax.random.PRNGKey(0)
    step, state = jax.jit(experimental.auto_reset(env.step, env.init)), jax.jit(env.init)(key)
    for steps in (1, 0, 1, 0):
        state = step(state, DRAW, key)
        assert (state._step_count, state.truncated, state.terminated) == (steps, steps == 0, False)
    assert (env.num_players, env.version, env.id) == (1, "v0", TABLE3)
    assert env.observe(state) is env.observe(state, state.current_player) is state.observation


@pytest.mark.parametrize("has_64_bits", [False, True])
def test_a_large_action_does_not_wrap_into_the_space(has_64_bits):
    env = make(TABLE3, observation="cards", illegal="terminate")
    with jax.enable_x64(has_64_bits):
        state = jax.jit(env.init)(jax.random.key(0))
        for action in (np.int64(2**32 + DRAW), np.uint64(2**63 + DRAW), np.int64(DRAW - 2**32)):
            step = jax.jit(env.step) if has_64_bits else partial(step_with_constant, env)
            assert END_REASONS[step(state, action).end_code] == "illegal"
        assert not jax.jit(env.step)(state, np.uint8(DRAW)).terminated


def step_with_constant(env, state, action):
    """Without 64-bit mode, `jit` itself would narrow an argument before the game saw it."""
    return jax.jit(lambda state: env.step(state, action))(state)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"repeats": "mask"}, "history"),
        ({"illegal": "raise"}, "cannot raise"),
        ({"observation": "text"}, "in JAX"),
        ({"deals": "train"}, "takes no deals"),
    ],
)
def test_make_says_why_it_refuses(keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        make(TABLE3, **keywords)


def test_a_bad_deck_or_a_batch_without_vmap_is_refused():
    env = make(TABLE3)
    with pytest.raises(ValueError, match="each of the 52 cards once"):
        env.init_from_deck([0] * 52)
    with pytest.raises(ValueError, match="vmap"):
        jax.eval_shape(env.step, jax.eval_shape(env.init, jax.random.key(0)), np.zeros(3, int))


def test_it_needs_neither_torch_nor_a_kernel():
    code = """
import sys, jax, numba.core.event as events
with events.install_recorder("numba:compile") as compiled:
    import klondike_env.jax
    env = klondike_env.jax.make("Klondike-Draw3-v0")
    jax.eval_shape(lambda key: env.step(env.init(key), 156), jax.random.key(0))
assert "torch" not in sys.modules and not compiled.buffer
"""
    subprocess.run([sys.executable, "-c", code], check=True)
