"""Digests of what network version 1 is told, over positions of every kind of game."""

import gymnasium as gym
import numpy as np

from klondike_agents.network.migrations import features_for
from klondike_env import CONCEDE
from release.stored import digest

GAMES = (
    ("Klondike-Draw1-v0", None),
    ("Klondike-Draw3-v0", None),
    ("KlondikePlanning-Draw1-v0", None),
    ("KlondikePlanning-Draw3-v0", None),
    ("Klondike-Draw1-v0", 1),
    ("Klondike-Draw3-v0", 4),
)


def observations_of(env_id, passes, games=48, steps=120):
    """Arbitrary play that rests on no agent and no random generator."""
    envs = gym.make_vec(env_id, games, passes=passes, autoreset_mode="Disabled")
    observations, info = envs.reset(seed=0)
    seen, deals = [observations], np.arange(games)
    for step in range(steps):
        masks = info["action_mask"]
        masks[:, CONCEDE] = ~masks[:, :CONCEDE].any(axis=1)  # as when the digests were recorded
        counts = masks.cumsum(axis=1)
        places = (step * step + 7 * deals) % counts[:, -1]
        observations, _, lost_or_won, _, info = envs.step((counts > places[:, None]).argmax(axis=1))
        seen.append(observations)
        if lost_or_won.any():
            deals = deals + games * lost_or_won
            _, info = envs.reset(options={"deal": deals, "reset_mask": lost_or_won})
    return np.concatenate(seen)


def feature_columns():
    """By field, its value in every position."""
    observations = np.concatenate([observations_of(*game) for game in GAMES])
    features = features_for(1)(observations)
    columns = {f"card set {index}": features["card_sets"][:, index] for index in range(50)}
    columns |= {f"fact {index}": features["facts"] >> index & 1 for index in range(44)}
    in_use = np.arange(24) < features["ordered"][:, None]
    return columns | {"ordered": features["ordered"], "order": features["order"] * in_use}


def column_digest(column):
    return digest(column.astype("<i8").tobytes())
