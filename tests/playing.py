"""Agents at a Gymnasium environment, as users play them, and rows as tests compare them."""

import gymnasium as gym
import numpy as np

from klondike_env import CONCEDE, env_id, move_text


def steps_of(agent, options, seed=0, *, draw=3, planning=False, **keywords):
    """Yield (observation, mask, action, env) for each step of a game. `options` go to `reset`."""
    env = gym.make(
        env_id(draw, planning=planning), disable_env_checker=True, illegal="raise", **keywords
    )
    observation, info = env.reset(options=options)
    agent.reset(seed)
    over = False
    while not over:
        mask = info["action_mask"].astype(bool)
        action = agent.act(observation, mask)
        before = observation
        observation, _, terminated, truncated, info = env.step(action)
        over = terminated or truncated
        yield before, mask, action, env.unwrapped


def moves_of(agent, deal, seed=0, **keywords):
    """The actions of one game, as a row has them."""
    steps = steps_of(agent, {"deal": deal}, seed, **keywords)
    return " ".join(move_text(action) for _, _, action, _ in steps if action != CONCEDE)


def first_in_mask(observation, mask):
    return int(np.argmax(mask))


def untimed(results):
    """Everything in the rows that must repeat exactly."""
    return results.games.drop(columns="seconds").to_dict("records")
