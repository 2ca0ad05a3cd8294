"""Steps a second of the JAX environment, beside Pgx's 2048, on whatever device JAX finds.

    pip install pgx
    python benchmarks/jax_speed.py --games 1024

Both games play uniformly random legal moves, and compute observations, masks and resets.
"""

import time

import jax
import jax.numpy as jnp
import pgx
import pgx.experimental
import typer

import klondike_env.jax
from klondike_env import env_id

STEPS, ROUNDS = 100, 5


def random_move(mask, key):
    counts = jnp.cumsum(mask, dtype=jnp.uint8)
    return (counts <= jax.random.bits(key) % counts[-1]).sum()


def random_play(env, step, games):
    """Return a function that plays some steps of every game, and returns the steps a second."""

    def one_step(carried, key):
        states, digest = carried
        move_keys, step_keys = jax.random.split(key, (2, games))
        moves = jax.vmap(random_move)(states.legal_action_mask, move_keys)
        states = jax.vmap(step)(states, moves, step_keys)
        # The observations and the rewards are used here, so that the compiler cannot drop them.
        return (states, jnp.maximum(digest, states.observation)), states.rewards.sum()

    @jax.jit
    def play(carried, key):
        return jax.lax.scan(one_step, carried, jax.random.split(key, STEPS))

    states = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))
    carried, _ = play((states, states.observation), jax.random.key(1))

    def rate():
        start = time.perf_counter()
        jax.block_until_ready(play(carried, jax.random.key(2)))
        return games * STEPS / (time.perf_counter() - start)

    return rate


def compile_seconds(env):
    state, start = jax.eval_shape(env.init, jax.random.key(0)), time.perf_counter()
    jax.jit(env.step).lower(state, 0).compile()
    return time.perf_counter() - start


def main(games: int = 1024, observation: str = "cards"):
    peer = pgx.make("2048")
    peer_rate = random_play(peer, pgx.experimental.auto_reset(peer.step, peer.init), games)
    print(f"{games:,} games on {jax.devices()[0].device_kind}")
    for name in (env_id(draw, planning=planning) for planning in (False, True) for draw in (1, 3)):
        env = klondike_env.jax.make(name, observation=observation, patience=60)
        rate = random_play(env, klondike_env.jax.auto_reset(env), games)
        ours, theirs = map(max, zip(*((rate(), peer_rate()) for _ in range(ROUNDS)), strict=True))
        print(
            f"{name}: {ours:,.0f} a second, {ours / theirs:.2f} times 2048's {theirs:,.0f}; "
            f"step compiles in {compile_seconds(env):.1f} s"
        )


if __name__ == "__main__":
    typer.run(main)
