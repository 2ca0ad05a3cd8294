"""Chance as a step of its own in JAX, against `afterstates` and real games."""

from functools import cache

import gymnasium as gym
import jax
import numpy as np
import pytest
from scipy.stats import chisquare

from klondike_agents import load
from klondike_env import (
    CONCEDE,
    DRAW,
    OBSERVATION_SLICES,
    Game,
    afterstates,
    deck_of,
    env_id,
    sample_actions,
)
from klondike_env.jax import make
from quick_jax import quick_compiling  # noqa: F401

pytestmark = pytest.mark.heavy

NOTHING = 52
GAMES = [
    (1, False, {"passes": 2, "split_runs": False, "reward": "vegas"}),
    (3, False, {"worry_back": False, "reward": "standard"}),
    (1, True, {"reward": "standard"}),
    (3, True, {"passes": 3}),
]


def part(observation, name):
    return observation[..., OBSERVATION_SLICES[name]] > 0


def real_steps(draw, planning, keywords):
    """Columns of observation, mask, action, next observation, next mask, reward and terminated."""
    env = gym.make(env_id(draw, planning=planning), repeats="allow", **keywords)
    moves, rng, rows = "planning" if planning else "table", np.random.default_rng(0), []
    agent = load("value", moves=moves, **vars(env.unwrapped.rules))
    for deal in range(6):
        observation, info = env.reset(seed=deal)
        agent.reset(0)
        for _ in range(150):
            mask = info["action_mask"] > 0
            action = agent.act(observation, mask) if deal % 3 else sample_actions(mask, rng)
            after, reward, terminated, _, info = env.step(action)
            rows.append((observation, mask, action, after, info["action_mask"], reward, terminated))
            observation = after
            if terminated:
                break
    return map(np.array, zip(*rows, strict=True))


@pytest.mark.parametrize(("draw", "planning", "keywords"), GAMES)
def test_a_move_and_its_outcome_make_the_real_next_state(draw, planning, keywords):
    env = make(env_id(draw, planning=planning), **keywords)
    observations, masks, actions, *real = real_steps(draw, planning, keywords)
    # One row for each legal move, and the real outcome beside the moves that were played.
    rows, every_action, wanted = afterstates(observations, masks | (np.arange(158) == CONCEDE))
    is_played = every_action == actions[rows]
    shown = part(observations, "unseen") & ~part(real[0], "unseen")
    on_top = shown & ((shown.sum(1, keepdims=True) == 1) | part(real[0], "on_top"))
    outcomes = np.where(on_top.any(1), on_top.argmax(1), NOTHING)

    @jax.jit
    @jax.vmap
    def play(observation, action, outcome, key):
        state = env.init_from_observation(observation, key)
        after = env.afterstate(state, action)
        return (
            state[:2],
            after.observation,
            env.chance_logits(after),
            env.reveal(after, outcome, key),
        )

    keys = jax.random.split(jax.random.key(0), len(rows))
    found = jax.device_get(play(observations[rows], every_action, outcomes[rows], keys))
    (view, mask), after, logits, states = found
    assert np.array_equal(view, observations[rows]) and np.array_equal(mask, masks[rows])
    assert np.array_equal(after, wanted)

    unseen = part(view, "unseen")
    shows = (unseen != part(states.observation, "unseen")).any(1, keepdims=True)
    is_possible = np.hstack([unseen & shows, ~shows])
    assert np.array_equal(np.isneginf(logits), ~is_possible) and shows.any() and not shows.all()
    np.testing.assert_allclose(np.exp(logits), is_possible / is_possible.sum(1)[:, None], 1e-5)

    observation, mask, rewards, terminated = (field[is_played] for field in states[:4])
    is_whole = shown.sum(1) <= 1  # otherwise the key has dealt the cards under the top one
    assert np.array_equal(observation[is_whole], real[0][is_whole])
    assert np.array_equal(part(observation, "on_top"), part(real[0], "on_top"))
    assert np.array_equal(mask[is_whole], real[1][is_whole])
    np.testing.assert_allclose(rewards[:, 0], real[2], 1e-6)
    # Only a game that has been watched for a whole pass can be known to be locked.
    assert not (terminated & ~real[3]).any() and (terminated == real[3]).mean() > 0.99


@cache
def table():
    env = make(env_id(3))

    @jax.jit
    @jax.vmap
    def play(deck, action, outcome, key):
        state = env.init_from_deck(deck)
        after = env.afterstate(state, action)
        return state.observation, after, env.chance_logits(after), env.reveal(after, outcome, key)

    def each(decks, actions, outcomes, seeds):
        decks = np.broadcast_to(decks, (2000, 52))
        actions, outcomes, seeds = (np.resize(x, 2000) for x in (actions, outcomes, seeds))
        return jax.device_get(play(decks, actions, outcomes, jax.vmap(jax.random.key)(seeds)))

    return each


def test_nothing_depends_on_where_the_unseen_cards_lie():
    deck = np.array(deck_of(0))
    is_unseen = part(Game.deal(0).observation(), "unseen")[deck]
    decks = np.tile(deck, (2000, 1))
    decks[:, is_unseen] = np.random.default_rng(0).permuted(decks[:, is_unseen], axis=1)
    for action in (0, DRAW, CONCEDE, 155):  # AH-up turns a card, and 155 is illegal
        for outcome in (deck[-1], NOTHING):
            assert all(
                (x == x[0]).all() for x in jax.tree.leaves(table()(decks, action, outcome, 0))
            )


def test_the_key_deals_the_other_cards_uniformly():
    deck = np.array(deck_of(0))
    view, *_, states = table()(deck, DRAW, deck[1], range(2000))
    pile, place = states.episode.position[:2]
    assert (part(states.observation, "on_top") & part(states.observation, "in_waste"))[
        :, deck[1]
    ].all()
    assert len(np.unique(np.sort(32 * pile.astype(int) + place), axis=0)) == 1
    for card in np.setdiff1d(np.flatnonzero(part(view[0], "unseen")), deck[1])[::11]:
        _, counts = np.unique(32 * pile[:, card].astype(int) + place[:, card], return_counts=True)
        assert len(counts) == 44 and chisquare(counts).pvalue > 1e-3


def test_an_impossible_outcome_is_left_to_the_key():
    view, *_, states = table()(deck_of(0), 0, [0, NOTHING, -1, 256], range(2000))
    turned = part(view, "unseen") & ~part(states.observation, "unseen")
    assert (turned.sum(1) == 1).all() and chisquare(turned.sum(0)[turned.any(0)]).pvalue > 1e-3
    assert turned.any(0).sum() == 45


def test_an_observation_that_does_not_fit_is_refused():
    env, key, observation = make(env_id(3)), jax.random.key(0), Game.deal(0).observation()
    for given, cause in [
        (Game.deal(0, draw=1).observation(), "draw=1"),
        (observation / 2, "no possible position"),
        (observation[None], "vmap"),
    ]:
        with pytest.raises(ValueError, match=cause):
            env.init_from_observation(given, key)


@pytest.mark.parametrize("has_64_bits", [False, True])
@pytest.mark.parametrize("planning", [False, True])
def test_every_way_to_a_state_gives_the_same_types(planning, has_64_bits):
    """A `scan` or a search tree holds states from all of them in one array."""
    env = make(env_id(1, planning=planning), reward="standard", patience=9)

    def states(key):
        state = env.init(key)
        revealed = env.reveal(env.afterstate(state, 0), 0, key)
        again = env.init_from_observation(state.observation, key)
        return state, env.step(state, 0), env.resample(state, key), revealed, again

    with jax.enable_x64(has_64_bits):
        first, *others = jax.eval_shape(states, jax.random.key(0))
    assert others == [first] * 4
