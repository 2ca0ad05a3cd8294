"""Masked PPO in JAX with the card network, compiled from the shuffle to the optimizer.

    python examples/jax_ppo.py --draw 3 --seed 0 --out runs/jax
    klondike evaluate runs/jax --deals test:10000

After a million steps, which take about four minutes on one core, it wins 32.7% of those deals (31.8
to 33.7%). A GPU needs many more games at once. On an H200 this made 1.37 million steps a second,
ended after 33 seconds, and left a `last.safetensors` that wins 43.1% (42.1 to 44.1%):

    python examples/jax_ppo.py --steps 20000000 --layers 4 --games 16384 --batch-size 8192 \\
        --learning-rate 0.003 --no-validate --out runs/jax-gpu

It plays the planning game. Players are evaluated with the repeat mask, which hides the moves that
lead back to an earlier position. A policy that was trained without it learns that any move can be
undone, so `without_repeats` gives training nearly the same mask.
"""

import math
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import typer

import klondike_env.jax
from klondike_agents.jax import apply, card_features, init_weights, save_weights
from klondike_env import CARDS, CONCEDE, OBSERVATION_SLICES, env_id
from klondike_training import Run

ROLLOUT_STEPS = 16  # each is learned from once, since games are cheaper than gradients
LAMBDA = 0.85  # of generalised advantage estimation; rewards are not discounted
CLIP = 0.2
VALUE_WEIGHT = 2
ENTROPY_WEIGHT = 0.01  # falls linearly to zero, as the learning rate does
SHAPING_STEPS = 20_000_000  # over which the reward for turning a card fades, leaving only the win
MAX_GRADIENT_NORM = 0.5
PATIENCE = 16  # a game is lost after so many moves without progress, so none is truncated
REPORTS = 10

INNER_MATRICES = ("message_weights", "summary_weights", "output_weights", "pool")
CARD_HASHES = np.random.default_rng(0).integers(1, 2**32, CARDS, np.uint32)
KINGS = np.arange(CARDS) >= CARDS - 4


class Games(NamedTuple):
    """Games in progress, with what the network needs to choose their next moves."""

    states: klondike_env.jax.State
    history: jax.Array  # for each recent position, a hash of the cards that have moved since
    features: tuple  # packed, eight to a byte
    masks: jax.Array


def reversible_cards(observation):
    """The cards whose planning move could be undone. It is a move to or from a foundation."""

    def has(name):
        return observation[OBSERVATION_SLICES[name]] > 0

    can_return = ~has("heads_run") | KINGS & ~has("face_down_below")
    return has("on_foundation") | has("in_column") & can_return


def without_repeats(state, history):
    """The legal moves, less those that would only restore the foundations of a recent position."""
    repeats = reversible_cards(state.observation) & (history[:, None] == CARD_HASHES).any(0)
    mask = state.legal_action_mask[:CONCEDE] & ~jnp.append(repeats.repeat(3), False)
    return jnp.append(mask, ~mask.any())


def observe(env, state, history):
    features = card_features(state.observation, **vars(env.options.rules))
    packed = jax.tree.map(lambda array: jnp.packbits(array > 0, axis=-1), features)
    return Games(state, history, packed, without_repeats(state, history))


def begin(env, key):
    return observe(env, env.init(key), jnp.zeros(PATIENCE, jnp.uint32))


def advance(env, game, action, key):
    """Play one move of one game, and deal a new game if it ends."""
    is_moved = np.arange(CARDS) == action // 3  # an action is 3 * card + target
    is_reversible = (is_moved & reversible_cards(game.states.observation)).any()
    history = jnp.pad(game.history[:-1], (1, 0)) ^ (is_moved * CARD_HASHES).sum()
    state = klondike_env.jax.auto_reset(env)(game.states, action, key)
    return observe(env, state, jnp.where(is_reversible & ~state.terminated, history, 0))


@partial(jax.vmap, in_axes=(None, 0, 0))
def forward(weights, packed, mask):
    """The log-probabilities of the actions, and the value."""
    sizes = packed._make((len(weights["set_embeddings"]), len(weights["fact_embeddings"]), CARDS))
    features = jax.tree.map(lambda bits, size: jnp.unpackbits(bits, -1, size), packed, sizes)
    dtype = jnp.float32 if jax.default_backend() == "cpu" else jnp.bfloat16
    value, logits = apply(weights, features, dtype)
    # With minus infinity outside the mask, the entropy's gradient would be NaN.
    return jax.nn.log_softmax(jnp.where(mask, logits, jnp.finfo(logits.dtype).min)), value


def of_actions(log_probs, actions):
    return jnp.where(np.arange(log_probs.shape[1]) == actions[:, None], log_probs, 0).sum(1)


def roll_out(env, weights, games, shaping, key):
    """Play some steps of all games. Return the games, a row for each step, and how games ended."""

    def step(games, key):
        action_key, deal_key = jax.random.split(key)
        log_probs, values = forward(weights, games.features, games.masks)
        actions = jax.random.categorical(action_key, log_probs)
        row = games.features, games.masks, actions, of_actions(log_probs, actions)
        deal_keys = jax.random.split(deal_key, len(actions))
        games = jax.vmap(partial(advance, env))(games, actions, deal_keys)
        won, ended = games.states.won, games.states.terminated
        rewards = won + shaping * (games.states.rewards[:, 0] - won)
        return games, (row, (values, rewards, ended), {"won": won, "ended": ended})

    def step_back(later, outcome):
        (advantages, next_values), (values, rewards, ended) = later, outcome
        advantages = rewards + ~ended * (next_values + LAMBDA * advantages) - values
        return (advantages, values), (advantages, values + advantages)

    keys = jax.random.split(key, ROLLOUT_STEPS)
    games, (rows, outcomes, endings) = jax.lax.scan(step, games, keys)
    _, last = forward(weights, games.features, games.masks)
    _, estimates = jax.lax.scan(step_back, (0 * last, last), outcomes, reverse=True)
    return games, jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), rows + estimates), endings


def loss(weights, entropy_weight, features, masks, actions, old_log_probs, advantages, returns):
    log_probs, values = forward(weights, features, masks)
    ratios = jnp.exp(of_actions(log_probs, actions) - old_log_probs)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages).mean()
    entropy = -(jnp.exp(log_probs) * jnp.where(masks, log_probs, 0)).sum(1).mean()
    value_loss = jnp.square(values - returns).mean()
    parts = {"policy_loss": -gain, "value_loss": value_loss, "entropy": entropy}
    return -gain + VALUE_WEIGHT * value_loss - entropy_weight * entropy, parts


def make_optimizer(learning_rate):
    """Muon for the inner matrices and Adam for the rest, as in `klondike train`."""
    matrices = optax.contrib.MuonDimensionNumbers(-2, -1)
    muon = optax.contrib.muon(
        learning_rate,
        weight_decay=0.01,
        adam_b2=0.99,
        consistent_rms=0.08,
        muon_weight_dimension_numbers=lambda weights: {
            name: matrices if name in INNER_MATRICES else None for name in weights
        },
    )
    return optax.chain(optax.clip_by_global_norm(MAX_GRADIENT_NORM), muon)


def update(env, optimizer, batch_size, carried, remaining, shaping):
    """Play one rollout and learn from it. `remaining` is the share of the training that is left."""
    weights, moments, games, key = carried
    key, play_key, order_key = jax.random.split(key, 3)
    games, rollout, endings = roll_out(env, weights, games, shaping, play_key)

    def learn(learner, rows):
        (weights, moments), batch = learner, jax.tree.map(lambda column: column[rows], rollout)
        gradients, parts = jax.grad(loss, has_aux=True)(weights, remaining * ENTROPY_WEIGHT, *batch)
        changes, moments = optimizer.update(gradients, moments, weights)
        return (jax.tree.map(lambda x, dx: x + remaining * dx, weights, changes), moments), parts

    order = jax.random.permutation(order_key, len(rollout[-1])).reshape(-1, batch_size)
    (weights, moments), parts = jax.lax.scan(learn, (weights, moments), order)
    return (weights, moments, games, key), jax.tree.map(jnp.mean, parts | endings)


def main(
    draw: int = 3,
    steps: int | None = typer.Option(None, min=1, help="By default a million, unless --minutes."),
    minutes: float | None = typer.Option(None, min=0, help="A time limit, compiling included."),
    network: str = "small",
    layers: int = 2,
    games: int = typer.Option(128, min=1, help="How many are played at once."),
    batch_size: int = typer.Option(256, min=2, help="Steps in each gradient step."),
    learning_rate: float = 0.006,
    seed: int = 0,
    out: Path | None = None,
    validation_deals: int = 1000,
    validate: bool = typer.Option(True, help="Play the validation deals, on the CPU."),
):
    started, rollout_size = time.monotonic(), games * ROLLOUT_STEPS
    deadline = math.inf if minutes is None else started + 60 * minutes
    steps = steps or (1_000_000 if minutes is None else math.inf)
    batch_size = min(batch_size, rollout_size)
    if rollout_size % batch_size:
        raise typer.BadParameter(f"--batch-size must divide {ROLLOUT_STEPS} times --games")
    env = klondike_env.jax.make(
        env_id(draw, planning=True), patience=PATIENCE, max_episode_steps=None
    )
    optimizer = make_optimizer(learning_rate)

    @jax.jit
    def start(key):
        key, weights_key, deal_key = jax.random.split(key, 3)
        weights = init_weights(weights_key, "policy", network, layers=layers)
        dealt = jax.vmap(partial(begin, env))(jax.random.split(deal_key, games))
        return weights, optimizer.init(weights), dealt, key

    def save(path):
        save_weights(carried[0], path.with_suffix(".safetensors"), draw=draw)

    carried, out = start(jax.random.key(seed)), out or Path(f"runs/jax-ppo/{seed}")
    settings = {"network": network, "layers": layers, "games": games, "batch_size": batch_size}
    settings |= {"learning_rate": learning_rate}
    with Run(
        out, draw=draw, seed=seed, settings=settings, deals=validation_deals, save=save, jobs=1
    ) as run:
        train = jax.jit(partial(update, env, optimizer, batch_size))
        train = train.lower(carried, 1.0, 1.0).compile()
        compiled = time.monotonic()
        print(f"Compiled in {compiled - started:.0f} s for {jax.devices()[0].device_kind}")
        step, done = 0, 0.0  # `done` is the share of the steps or of the time that is spent
        while done < 1:
            stop, began, recent = (int(done * REPORTS) + 1) / REPORTS, time.monotonic(), []
            while done < stop or not recent:
                carried, means = train(carried, 1 - done, max(1 - step / SHAPING_STEPS, 0.0))
                recent.append(jax.device_get(means))
                step, now = step + rollout_size, time.monotonic()
                on_clock = (now - compiled) / (deadline - compiled) if now < deadline else 1
                done = max(on_clock, step / steps if step + rollout_size <= steps else 1)
            means = {name: np.mean([each[name] for each in recent]) for name in recent[0]}
            wins = means.pop("won") / max(means.pop("ended"), 1e-9)
            run.log(step, training_win_rate=wins, **means)
            save(out / "last")
            report = (
                f"{step:>13,} steps, {now - started:4.0f} s, "
                f"{len(recent) * rollout_size / (now - began):,.0f} steps a second, "
                f"entropy {means['entropy']:.2f}; wins {wins:.1%} in training"
            )
            if validate:
                point = run.validate(str(out / "last.safetensors"), step)
                report += f", {point['win_rate']:.1%} in validation"
            print(report, flush=True)


if __name__ == "__main__":
    typer.run(main)
