"""TD(λ) on afterstates in JAX, with the small card network, compiled from end to end.

    python examples/jax_td.py --draw 3 --seed 0 --out runs/jax-td
    klondike evaluate runs/jax-td --deals test:10000

After a million steps, which take four and a half minutes on one core, it wins 48.9% of those deals
(48.0 to 49.9%).

An afterstate is the position after a move and before any card shows. The network estimates the
chance of winning from each afterstate, the games move to one of the best, and each chosen
afterstate learns from what followed. This is the method of `klondike train value`, and the saved
weights play with the search of the `value` agent.
"""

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
from klondike_env import ACTIONS, CARDS, CONCEDE, OBSERVATION_SLICES, env_id
from klondike_training import Run

ROLLOUT_STEPS = 16
MINIBATCHES = 8
LEARNING_RATE = 0.01  # falls linearly to zero
LAMBDA = 0.7
TEMPERATURE = 0.08  # of the softmax over the afterstates' logits
SETTLED = 0.003  # most games stop when their estimate is this close to 0 or 1
VALIDATIONS = 5

INNER_MATRICES = ("message_weights", "summary_weights", "pool")


class Move(NamedTuple):
    """One step of each game. `best` and `chosen` are estimated chances of winning."""

    afterstate: jax.Array  # the observation of the chosen one
    best: jax.Array
    chosen: jax.Array
    is_played: jax.Array  # False if the game was given up instead
    ended: jax.Array
    won: jax.Array


def estimate(env, weights, observation):
    """The logit of the chance of winning from one afterstate."""
    return apply(weights, card_features(observation, "value", **vars(env.options.rules)))


def candidates(state):
    """The moves worth estimating: a safe move up if there is one, since it loses no win.

    No card comes back from a foundation. The network would learn that such a move costs nothing,
    since it can be undone, and the games would wander. Without those moves no position can repeat.
    """

    def has(name):
        return state.observation[OBSERVATION_SLICES[name]] > 0

    legal = state.legal_action_mask[: 3 * CARDS] & ~has("on_foundation").repeat(3)
    is_safe = legal[::3] & has("safe") & has("in_column")  # an action is 3 * card + target
    moves = jnp.where(is_safe.any(), np.arange(3 * CARDS) == 3 * is_safe.argmax(), legal)
    return jnp.pad(moves, (0, ACTIONS - len(moves)))


def estimate_moves(env, weights, states):
    """The logit of each candidate's afterstate, and minus infinity for the other actions.

    A game has only a few candidates among the 158 actions. So the candidates of all the games are
    listed together, and the network takes them a fixed number at a time.
    """
    masks = jax.vmap(candidates)(states)
    at_once, listed = len(masks) // 2 + 1, jnp.flatnonzero(masks, size=masks.size, fill_value=-1)

    def estimate_move(index):
        game, action = jnp.divmod(index, ACTIONS)
        state = jax.tree.map(lambda field: field[game], states)
        return estimate(env, weights, env.afterstate(state, action).observation)

    def estimate_some(turn, logits):
        indices = jax.lax.dynamic_slice_in_dim(listed, turn * at_once, at_once)
        return logits.at[indices].set(jax.vmap(estimate_move)(indices))

    turns = -(-masks.sum() // at_once)
    logits = jax.lax.fori_loop(0, turns, estimate_some, jnp.zeros(masks.size))
    return jnp.where(masks, logits.reshape(masks.shape), -jnp.inf)


def play(env, weights, states, key):
    """Make one move in each game, and deal again where a game ends."""
    logits, (move_key, deal_key) = estimate_moves(env, weights, states), jax.random.split(key)
    best, rows = jax.nn.sigmoid(logits.max(1)), np.arange(len(logits))
    # One game in five is played out, so that a wrong certainty can still be corrected.
    is_played = jnp.where(rows % 5, jnp.minimum(best, 1 - best) > SETTLED, best > 0)
    actions = jnp.where(is_played, jax.random.categorical(move_key, logits / TEMPERATURE), CONCEDE)
    after = jax.vmap(env.afterstate)(states, actions).observation
    step = jax.vmap(klondike_env.jax.auto_reset(env))
    states = step(states, actions, jax.random.split(deal_key, len(rows)))
    chosen = jax.nn.sigmoid(logits[rows, actions])
    return states, Move(after, best, chosen, is_played, states.terminated, states.won)


def lambda_returns(moves):
    """The target of each chosen afterstate but the last, which waits for the next rollout.

    A position is worth its best afterstate plus λ times the error at the one that was chosen, so an
    exploring move does not lower the targets before it.
    """

    def step_back(later, move):
        target = jnp.where(move.ended, move.won, later).clip(0, 1)
        return move.best + move.is_played * LAMBDA * (target - move.chosen), target

    earlier = jax.tree.map(lambda field: field[:-1], moves)
    return jax.lax.scan(step_back, moves.best[-1], earlier, reverse=True)[1]


def loss(env, weights, afterstates, targets, is_played):
    logits = jax.vmap(partial(estimate, env, weights))(afterstates)
    return (is_played * optax.sigmoid_binary_cross_entropy(logits, targets)).mean()


def update(env, optimizer, carried, key):
    """Play one rollout, and learn once from each of its afterstates."""
    (weights, moments, states, waiting), (play_key, order_key) = carried, jax.random.split(key)
    keys = jax.random.split(play_key, ROLLOUT_STEPS)
    states, moves = jax.lax.scan(partial(play, env, weights), states, keys)
    moves = jax.tree.map(lambda first, rest: jnp.concatenate([first[None], rest]), waiting, moves)
    columns = moves.afterstate[:-1], lambda_returns(moves), moves.is_played[:-1]
    columns = [column.reshape(-1, *column.shape[2:]) for column in columns]

    def learn(learner, rows):
        weights, moments = learner
        value, gradients = jax.value_and_grad(loss, 1)(env, weights, *(x[rows] for x in columns))
        changes, moments = optimizer.update(gradients, moments, weights)
        return (optax.apply_updates(weights, changes), moments), value

    order = jax.random.permutation(order_key, len(columns[0])).reshape(MINIBATCHES, -1)
    (weights, moments), losses = jax.lax.scan(learn, (weights, moments), order)
    return (weights, moments, states, jax.tree.map(lambda field: field[-1], moves)), losses.mean()


def make_optimizer(updates):
    """Muon for the inner matrices and Adam for the rest, as in `klondike train`."""
    matrices = optax.contrib.MuonDimensionNumbers(-2, -1)
    return optax.contrib.muon(
        optax.linear_schedule(LEARNING_RATE, 0, updates),
        weight_decay=0.01,
        adam_b2=0.99,
        consistent_rms=0.08,
        muon_weight_dimension_numbers=lambda weights: {
            name: matrices if name in INNER_MATRICES else None for name in weights
        },
    )


def main(
    draw: int = 3,
    steps: int = typer.Option(1_000_000, min=1),
    layers: int = 2,
    games: int = typer.Option(256, min=1, help="How many are played at once."),
    seed: int = 0,
    out: Path | None = None,
    validation_deals: int = 1000,
):
    name, rollout_size = env_id(draw, planning=True), games * ROLLOUT_STEPS
    env = klondike_env.jax.make(name, max_episode_steps=None)
    rollouts = max(1, steps // rollout_size)
    optimizer = make_optimizer(rollouts * MINIBATCHES)
    start_key, key = jax.random.split(jax.random.key(seed))

    @jax.jit
    def start(key):
        weights_key, deal_key = jax.random.split(key)
        weights = init_weights(weights_key, "value", layers=layers)
        states = jax.vmap(env.init)(jax.random.split(deal_key, games))
        zeros, no = jnp.zeros(games), jnp.zeros(games, bool)
        waiting = Move(states.observation, zeros, zeros, no, no, no)  # not played, so not learned
        return weights, optimizer.init(weights), states, waiting

    def save(path):
        return save_weights(carried[0], path.with_suffix(".safetensors"), draw=draw)

    carried, train = start(start_key), jax.jit(partial(update, env, optimizer))
    out, settings = out or Path(f"runs/jax-td/{seed}"), {"layers": layers, "games": games}
    with Run(
        out, draw=draw, seed=seed, settings=settings, deals=validation_deals, save=save, jobs=1
    ) as run:
        for stage in np.array_split(range(rollouts), min(VALIDATIONS, rollouts)):
            for rollout in stage:
                carried, mean_loss = train(carried, jax.random.fold_in(key, rollout))
                run.log((rollout + 1) * rollout_size, loss=mean_loss)
            point = run.validate(str(save(out / "last")), run.steps)
            print(f"{run.steps:>11,} steps: wins {point['win_rate']:.1%}", flush=True)


if __name__ == "__main__":
    typer.run(main)
