"""Stochastic MuZero's search from mctx, on the real game and with the shipped networks.

    pip install mctx
    python examples/mctx_muzero.py --deals test:1000

It wins 53.1% of those deals, which is 4.1 points more than `ppo` (1.9 to 6.3), in about eight
minutes on one core. That was measured with the `value` network of release 0.3.0, which is a little
weaker than today's.

The JAX environment stands in for MuZero's learned model: `afterstate` is its decision step, and
`chance_logits` and `reveal` are its chance step. The `ppo` network gives the priors and the `value`
network the values. The search starts from an observation, so it cannot see a face-down card.
"""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import typer

import klondike_env.jax
from klondike_agents import BatchedAgent
from klondike_agents.jax import apply, card_features, load_weights
from klondike_env import CARDS, env_id
from klondike_training import evaluate

PRIOR_TEMPERATURE = 2  # the policy is so sure of itself that other moves would go unvisited


def win_chance(weights, observation):
    return jax.nn.sigmoid(apply(weights["value"], card_features(observation, "value")))


def priors(weights, observation, mask):
    _, logits = apply(weights["ppo"], card_features(observation, "policy"))
    return jnp.where(mask, logits / PRIOR_TEMPERATURE, jnp.finfo(logits.dtype).min)


def decide(env, weights, key, action, state):
    """The player's step, from a state to an afterstate."""
    after = env.afterstate(state, action)
    value = win_chance(weights, after.observation)
    # Of equally likely outcomes mctx visits the first, which would be an ace. Noise breaks the tie.
    logits = env.chance_logits(after) + 1e-3 * jax.random.uniform(key, (CARDS + 1,))
    output = mctx.DecisionRecurrentFnOutput(chance_logits=logits, afterstate_value=value)
    return output, (after, value)


def chance(env, weights, key, outcome, embedding):
    """The step of chance, from an afterstate to a state.

    The luck of one card is far larger than the differences between moves, and a short search sees
    only a few cards. So each card's luck, which is about zero on average, is taken off the reward.
    """
    after, expected = embedding
    state = env.reveal(after, outcome, key)
    value = jnp.where(state.terminated, state.won, win_chance(weights, state.observation))
    luck = jnp.where(outcome < CARDS, value - expected, 0)
    output = mctx.ChanceRecurrentFnOutput(
        action_logits=priors(weights, state.observation, state.legal_action_mask),
        value=value,
        reward=state.rewards[0] - luck,
        discount=1.0 - state.terminated,
    )
    return output, state


@partial(jax.jit, static_argnums=(0, 1))
def search(env, simulations, weights, observations, masks):
    """The most visited move of each game."""
    key = jax.random.key(0)  # the same for all games, so that none depends on the others

    def root(observation, mask):
        return mctx.RootFnOutput(
            prior_logits=priors(weights, observation, mask),
            value=win_chance(weights, observation),
            embedding=env.init_from_observation(observation, key),
        )

    output = mctx.stochastic_muzero_policy(
        weights,
        key,
        jax.vmap(root)(observations, masks),
        decision_recurrent_fn=jax.vmap(partial(decide, env), (None, None, 0, 0)),
        chance_recurrent_fn=jax.vmap(partial(chance, env), (None, None, 0, 0)),
        num_simulations=simulations,
        invalid_actions=~masks,  # at the root these include the moves that repeat a position
        dirichlet_fraction=0.0,
    )
    return output.action_weights.argmax(1)


class MuZero(BatchedAgent):
    """The search as an agent that `evaluate` can play, in many games at once."""

    name = "muzero"
    plays = "planning"
    batch_size, fixed_batch = 16, True  # so that it is compiled for one size

    def __init__(self, draw=3, simulations=16):
        self.draw, self.simulations = draw, simulations

    def start(self, seeds):
        env = klondike_env.jax.make(env_id(self.draw, planning=True), reward="win")
        weights = {name: load_weights(name, draw=self.draw) for name in ("ppo", "value")}
        choose = partial(search, env, self.simulations, weights)
        return lambda games, observations, masks: np.asarray(choose(observations, masks > 0))


def main(
    draw: int = 3,
    deals: str = "test:1000",
    simulations: int = typer.Option(16, min=1, help="For each move. A move or a card takes one."),
    out: Path | None = None,
):
    agents = {"muzero": MuZero(draw, simulations), "ppo": "ppo", "value": "value"}
    # The first move takes long, since it compiles the search.
    print(evaluate(agents, draw=draw, deals=deals, out=out, jobs=1, move_seconds=600))


if __name__ == "__main__":
    typer.run(main)
