"""Masked PPO in JAX, on the planning game, compiled from the shuffle to the optimizer.

    python examples/jax_ppo.py --draw 3 --seed 0 --out runs/jax
    klondike evaluate mine=examples/jax_ppo.py:Player:path=runs/jax/best.npz --deals test:2000

After a million steps, which take 85 s on a core, it wins 26.2% of those deals (24.3 to 28.1%).
A GPU wants thousands of `--games`.

The mask enters in one place: `forward` sets the logits outside it to the lowest float. With minus
infinity, the entropy's gradient would be NaN.
"""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import typer

import klondike_env.jax
from klondike_agents import BatchedAgent
from klondike_env import CARDS, OBSERVATION_SLICES, env_id
from klondike_training import Run

ROLLOUT_STEPS = 16
MINIBATCHES = 8  # in one epoch, since games are cheaper than gradients
LEARNING_RATE = 3e-3  # falls linearly to zero
GAMMA = 0.995
LAMBDA = 0.85
CLIP = 0.2
VALUE_WEIGHT = 2
ENTROPY_WEIGHT = 0.02
MAX_GRADIENT_NORM = 0.5
VALIDATIONS = 10

WIDTH = 32
LAYERS = {
    "card": (16, WIDTH),
    "messages": (3 * WIDTH, WIDTH),
    "table": (WIDTH + 16, 64),
    "context": (64, WIDTH),
    "card_moves": (WIDTH, 3),
    "other_moves": (WIDTH, 2),  # draw and concede
    "value": (WIDTH, 1),
}


def initial_weights(key):
    weights = {"rank": jnp.zeros((13, WIDTH))}
    for (name, shape), own in zip(LAYERS.items(), jax.random.split(key, len(LAYERS)), strict=True):
        weights[name] = jax.random.normal(own, shape) / (3 * shape[0]) ** 0.5
        weights[f"{name}_bias"] = jnp.zeros(shape[1])
    return weights


@partial(jax.vmap, in_axes=(None, 0, 0))
def forward(weights, observation, mask):
    """The log-probabilities and the value, by the network of masked_ppo.py.

    A card is `4 * rank + 2 * colour + twin`, and an action `3 * card + target`.
    """

    def layer(name, *inputs):
        return jnp.concatenate(inputs, -1) @ weights[name] + weights[f"{name}_bias"]

    cards = layer("card", observation[OBSERVATION_SLICES["cards"]].reshape(CARDS, 16))
    cards = jax.nn.relu(cards + weights["rank"].repeat(4, 0))
    other_colour = cards.reshape(13, 2, 2, WIDTH).sum(2)[:, ::-1].repeat(2, 1).reshape(CARDS, WIDTH)
    guests = jnp.pad(other_colour[:-4], ((4, 0), (0, 0)))
    next_in_suit = jnp.pad(cards[4:], ((0, 4), (0, 0)))
    cards += layer("messages", cards, guests, next_in_suit)
    table = layer(
        "table", jax.nn.relu(cards).sum(0) / 8, observation[OBSERVATION_SLICES["globals"]]
    )
    context = layer("context", jax.nn.relu(table))
    card_moves = layer("card_moves", jax.nn.relu(cards + context))
    logits = jnp.concatenate([card_moves.ravel(), layer("other_moves", context)])
    masked = jnp.where(mask, logits, jnp.finfo(logits.dtype).min)
    return jax.nn.log_softmax(masked), layer("value", context)[0]


@jax.jit
def likeliest(weights, observations, masks):
    return forward(weights, observations, masks)[0].argmax(1)


class Player(BatchedAgent):
    """The network as an agent that `evaluate` can play, in many games at once."""

    name = "jax-ppo"
    plays = "planning"
    fixed_batch = True  # so that it is compiled for one size

    def __init__(self, path=None):
        self.weights = dict(np.load(path)) if path else None

    def save(self, path):
        np.savez(path, **self.weights)

    def start(self, seeds):
        return lambda games, *inputs: np.asarray(likeliest(self.weights, *inputs))


def roll_out(env, weights, states, key):
    """Some steps of all games, with their generalised advantage estimates."""

    def step(states, key):
        action_key, deal_key = jax.random.split(key)
        inputs = states.observation, states.legal_action_mask
        log_probs, values = forward(weights, *inputs)
        actions = jax.random.categorical(action_key, log_probs)
        deal_keys = jax.random.split(deal_key, len(actions))
        states = jax.vmap(klondike_env.jax.auto_reset(env))(states, actions, deal_keys)
        outcome = values, states.rewards[:, 0], ~states.terminated
        return states, ((*inputs, actions, of_actions(log_probs, actions)), outcome)

    def step_back(later, outcome):
        (advantages, next_values), (values, rewards, goes_on) = later, outcome
        advantages = rewards + goes_on * GAMMA * (next_values + LAMBDA * advantages) - values
        return (advantages, values), (advantages, values + advantages)

    states, (steps, outcomes) = jax.lax.scan(step, states, jax.random.split(key, ROLLOUT_STEPS))
    _, last = forward(weights, states.observation, states.legal_action_mask)
    _, estimates = jax.lax.scan(step_back, (0 * last, last), outcomes, reverse=True)
    return states, [column.reshape(-1, *column.shape[2:]) for column in steps + estimates]


def of_actions(log_probs, actions):
    return jnp.take_along_axis(log_probs, actions[:, None], 1)[:, 0]


def loss(weights, observations, masks, actions, old_log_probs, advantages, returns):
    log_probs, values = forward(weights, observations, masks)
    ratios = jnp.exp(of_actions(log_probs, actions) - old_log_probs)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages).mean()
    entropy = -(jnp.exp(log_probs) * jnp.where(masks, log_probs, 0)).sum(1).mean()
    value_loss = jnp.square(values - returns).mean()
    parts = {"policy_loss": -gain, "value_loss": value_loss, "entropy": entropy}
    return -gain + VALUE_WEIGHT * value_loss - ENTROPY_WEIGHT * entropy, parts


@partial(jax.jit, static_argnums=(0, 1))
def train(env, optimizer, learner, states, keys):
    """A rollout and its minibatches for each key. `learner` is the weights and their moments."""

    def update(carried, key):
        (learner, states), (play_key, order_key) = carried, jax.random.split(key)
        states, rollout = roll_out(env, learner[0], states, play_key)

        def learn(learner, rows):
            weights, moments = learner
            gradients, parts = jax.grad(loss, has_aux=True)(weights, *(x[rows] for x in rollout))
            changes, moments = optimizer.update(gradients, moments)
            return (optax.apply_updates(weights, changes), moments), parts

        order = jax.random.permutation(order_key, len(rollout[0])).reshape(MINIBATCHES, -1)
        learner, parts = jax.lax.scan(learn, learner, order)
        return (learner, states), parts

    (learner, states), parts = jax.lax.scan(update, (learner, states), keys)
    return learner, states, jax.tree.map(jnp.mean, parts)


def main(
    draw: int = 3,
    steps: int = 1_000_000,
    games: int = 128,
    seed: int = 0,
    out: Path | None = None,
    validation_deals: int = 1000,
):
    # A game that stalls is lost, so none has to be truncated.
    env = klondike_env.jax.make(env_id(draw, planning=True), patience=16, max_episode_steps=-1)
    rollouts = max(1, steps // (games * ROLLOUT_STEPS))
    stages = min(VALIDATIONS, rollouts)
    weights_key, deal_key, key = jax.random.split(jax.random.key(seed), 3)
    keys = jax.random.split(key, (stages, rollouts // stages))
    rate = optax.linear_schedule(LEARNING_RATE, 0, keys.size * MINIBATCHES)
    optimizer = optax.chain(
        optax.clip_by_global_norm(MAX_GRADIENT_NORM), optax.adam(rate, eps=1e-5)
    )
    weights, player = jax.jit(initial_weights)(weights_key), Player()
    learner = weights, optimizer.init(weights)
    states = jax.jit(jax.vmap(env.init))(jax.random.split(deal_key, games))

    out = out or Path(f"runs/jax-ppo/{seed}")
    with Run(out, draw=draw, seed=seed, deals=validation_deals, save=player.save, jobs=1) as run:
        for stage in keys:
            learner, states, parts = train(env, optimizer, learner, states, stage)
            player.weights, step = learner[0], run.steps + len(stage) * games * ROLLOUT_STEPS
            run.log(step, **parts)
            print(f"{step:>11,} steps: wins {run.validate(player, step)['win_rate']:.1%}")


if __name__ == "__main__":
    typer.run(main)
