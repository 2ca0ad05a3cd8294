"""The card features and networks in JAX equal those in Numba, and weights pass both ways."""

import itertools
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import klondike_agents
from klondike_agents.jax import apply, card_features, init_weights, load_weights, save_weights
from klondike_agents.network.features import IN_WASTE, WASTE_TOP, features_of
from klondike_agents.network.weights import Weights
from klondike_env import DRAW, Game, afterstates, env_id, sample_actions
from klondike_training import evaluate
from quick_jax import quick_compiling  # noqa: F401

pytestmark = pytest.mark.heavy

RULE_SETS = [
    {"draw": draw, "passes": passes, "worry_back": worry_back, "split_runs": split_runs}
    for draw, passes, worry_back, split_runs in itertools.product(
        (1, 3), (None, 1, 7), (True, False), (True, False)
    )
]
RELEASE_1 = Path(__file__).parents[1] / "data" / "release-0.1.0"
RELEASE_3 = RELEASE_1.with_name("release-0.3.0")


@cache
def positions(index):
    """Some observations and afterstates of games that are played well, with a few random moves."""
    rules, rng = RULE_SETS[index], np.random.default_rng(index)
    env, rows = gym.make(env_id(rules["draw"]), **rules), []
    agent = klondike_agents.load("tactics", **rules)
    for deal in range(4 * index, 4 * index + 4):
        (observation, info), over = env.reset(seed=deal), False
        agent.reset(0)
        while not over:
            mask = info["action_mask"]
            rows += [observation, *afterstates(observation, mask).observations]
            is_wild = deal % 2 and rng.random() < 0.2
            action = sample_actions(mask, rng) if is_wild else agent.act(observation, mask)
            if is_wild:
                agent.reset(0)
            observation, _, terminated, truncated, info = env.step(action)
            over = terminated or truncated or len(rows) > 1500 * (deal % 4 + 1)
        rows.append(observation)
    return np.array(rows)[rng.integers(len(rows), size=300)]


def all_positions(step=1):
    return np.concatenate([positions(index)[::step] for index in range(len(RULE_SETS))])


def assert_same_features(observations, kind, **rules):
    found = jax.jit(jax.vmap(partial(card_features, kind=kind, **rules)))(observations)
    wanted = klondike_agents.card_features(observations, kind)
    for ours, theirs in zip(found, wanted, strict=True):
        assert ours.dtype == theirs.dtype and np.array_equal(ours, theirs)
    return wanted


@pytest.mark.parametrize("kind", ["policy", "value"])
def test_the_features_are_equal_under_every_rule_set(kind):
    features = assert_same_features(all_positions(), kind)
    assert features.cards.any((0, 1)).all() and features.facts.any(0).all()


@pytest.mark.parametrize("index", [7, 12])
def test_given_rules_change_nothing(index):
    assert_same_features(positions(index), "policy", **RULE_SETS[index])


def test_rules_that_contradict_the_observation_give_nan():
    facts = jax.jit(partial(card_features, draw=1))(Game.deal(0, draw=3).observation()).facts
    assert np.isnan(facts).all()


def test_only_a_policy_is_told_of_the_waste_and_never_of_unseen_cards_in_it():
    game = Game.deal(0)
    game.play("draw")
    after = afterstates(game.observation(), np.arange(158) == DRAW).observations[0]
    policy, value = (
        klondike_agents.card_features([game.observation(), after], kind).cards.sum(1)
        for kind in ("policy", "value")
    )
    assert policy[:, [IN_WASTE, WASTE_TOP]].tolist() == [[3, 1], [3, 0]]
    assert not value[:, [IN_WASTE, WASTE_TOP]].any()


@pytest.mark.parametrize("kind", ["policy", "value"])
@pytest.mark.parametrize("sizes", [{"layers": 2}, {"layers": 2, "width": 64}])
def test_saved_weights_give_the_same_outputs(kind, sizes, tmp_path):
    rng, observations = np.random.default_rng(0), all_positions(step=30)
    new = jax.jit(partial(init_weights, kind=kind, **sizes))(jax.random.key(0))
    weights = {name: x + rng.normal(0, 0.02, x.shape).astype("f") for name, x in new.items()}
    save_weights(weights, tmp_path / "mine.safetensors")
    assert jax.tree.all(
        jax.tree.map(np.array_equal, weights, load_weights(tmp_path / "mine.safetensors"))
    )
    network = Weights.read(tmp_path / "mine.safetensors").network()
    values, logits = network(features_of(observations, kind))
    features = klondike_agents.card_features(observations, kind)
    for dtype, tolerance in ((jnp.float32, 1e-4), (jnp.bfloat16, 0.1)):
        found = jax.jit(jax.vmap(partial(apply, weights, dtype=dtype)))(features)
        for ours, theirs in zip(jax.tree.leaves(found), (values, logits), strict=False):
            assert ours.dtype == np.float32
            np.testing.assert_allclose(ours, theirs, atol=tolerance * theirs.std())


def test_the_shipped_value_gives_the_win_chance():
    env = gym.make(env_id(1, planning=True))
    observation, info = env.reset(seed=0)
    after, weights = afterstates(observation, info["action_mask"])[2], load_weights("value", draw=1)
    logits = jax.jit(jax.vmap(lambda row: apply(weights, card_features(row, "value"))))(after)
    np.testing.assert_allclose(jax.nn.sigmoid(logits), klondike_agents.win_chance(after), atol=1e-5)


def test_saved_weights_play_without_jax(tmp_path):
    save_weights(load_weights("ppo", draw=1), tmp_path / "mine.safetensors", draw=1)
    code = """
import sys
sys.modules["jax"] = None
from klondike_training import evaluate
print(list(evaluate("mine.safetensors", draw=1, deals="0:3", jobs=1).games.moves))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == str(list(evaluate("ppo", draw=1, deals="0:3").games.moves))


def test_weights_of_an_earlier_release_load():
    assert load_weights(RELEASE_1 / "value-run")["summary_weights"].shape[1:] == (64, 64)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: card_features(np.zeros((2, 848))), "vmap"),
        (lambda: card_features(np.zeros(848), kind="critic"), "kind"),
        (lambda: card_features(np.zeros(848), draw=2), "draw"),
        (lambda: apply(load_weights("value"), klondike_agents.card_features(positions(0))), "vmap"),
        (lambda: load_weights("expert"), "ppo"),
        (lambda: load_weights("missing.safetensors"), "no file"),
        (lambda: load_weights(RELEASE_1 / "value-draw3.safetensors", passes=3), "passes=None"),
        (lambda: load_weights(RELEASE_3 / "value-passes5.safetensors"), "only three passes"),
        (lambda: init_weights(jax.random.key(0), "value", "small", width=64), "width"),
        (lambda: init_weights(jax.random.key(0), "value", layers=9), "layers"),
        (lambda: save_weights(load_weights("value"), "mine.npz"), "safetensors"),
        (lambda: save_weights({"w": np.ones(3)}, "mine.safetensors"), "arrays"),
        (
            lambda: save_weights(
                load_weights("value") | {"value_head": np.full((1, 64), np.nan)}, "mine.safetensors"
            ),
            "finite",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=cause):
        call()
    assert not list(tmp_path.iterdir())
