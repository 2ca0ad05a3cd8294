"""The JAX examples, at a small size. They train in draw-1, which is quickest to learn."""

import runpy
from functools import partial
from pathlib import Path

import gymnasium as gym
import jax
import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from klondike_env import CONCEDE, deck_of, env_id, sample_actions
from klondike_env.jax import make
from klondike_training import evaluate
from quick_jax import quick_compiling  # noqa: F401


def load_example(name):
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / name))


def run(name, options, out):
    jax.config.update("jax_disable_most_optimizations", False)  # these run longer than they compile
    app = typer.Typer()
    app.command()(load_example(name)["main"])
    words = ["--draw", "1", "--out", str(out), *options.split()]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0


@pytest.mark.heavy
def test_ppo_learns_and_leaves_its_agent(tmp_path):
    run("jax_ppo.py", "--steps 10240 --layers 1 --validation-deals 100", tmp_path)
    best = pd.read_csv(tmp_path / "progress.csv")["win_rate"].max()
    assert evaluate(tmp_path, draw=1, deals="validation:100").win_rate() == best > 0.3


def test_ppo_trains_without_the_moves_that_the_repeat_mask_hides():
    example = load_example("jax_ppo.py")
    name, history, hidden = env_id(1, planning=True), np.zeros(16, np.uint32), 0
    ours, theirs = make(name, patience=16), gym.make(name, patience=16)
    begin = jax.jit(lambda deck: example["observe"](ours, ours.init_from_deck(deck), history))
    advance, rng = jax.jit(partial(example["advance"], ours)), np.random.default_rng(0)
    for deal in range(10):
        game, (_, info), over = begin(np.array(deck_of(deal))), theirs.reset(seed=deal), False
        while not over:
            mask, is_repeat = np.array(game.masks), info["action_mask"] == 0
            assert not (mask & is_repeat)[:CONCEDE].any()
            hidden += (np.array(game.states.legal_action_mask) & is_repeat).sum()
            action = int(sample_actions(mask, rng))
            game, (*_, over, _, info) = (
                advance(game, action, jax.random.key(0)),
                theirs.step(action),
            )
    assert hidden > 10


@pytest.mark.heavy
def test_td_learns_and_leaves_its_agent(tmp_path):
    run("jax_td.py", "--steps 20480 --games 64 --layers 1 --validation-deals 10", tmp_path)
    alone = evaluate(f"{tmp_path}/last.safetensors:search=false", draw=1, deals="validation:100")
    assert alone.win_rate() > 0.4


def test_td_targets_stop_at_the_end_of_a_game_and_forgive_exploring():
    example = load_example("jax_td.py")
    moves = example["Move"](
        afterstate=np.zeros(5),
        best=np.array([0.5, 0.6, 0.3, 0.002, 0.4], np.float32),
        chosen=np.array([0.5, 0.2, 0.3, 0, 0.4], np.float32),
        is_played=np.array([1, 1, 1, 0, 1], bool),
        ended=np.array([0, 1, 0, 1, 0], bool),
        won=np.zeros(5, bool),
    )
    targets = example["lambda_returns"](moves)
    np.testing.assert_allclose(targets, [0.6 + 0.7 * (0 - 0.2), 0, 0.002, 0], 1e-6)


@pytest.mark.heavy
def test_muzero_plays_legal_moves_and_wins(tmp_path):
    run("mctx_muzero.py", "--deals validation:8 --simulations 4", tmp_path)
    games = pd.read_json(tmp_path / "games.jsonl", lines=True).groupby("agent").won.sum()
    assert games["muzero"] >= games["ppo"] - 1 > 2
