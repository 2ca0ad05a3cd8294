"""The two studies of docs/changing-the-problem.md, in draw-3 with three seeds of a million steps.

    python benchmarks/studies.py critic runs/critic
    python benchmarks/studies.py deals runs/deals

Each takes about 15 CPU minutes.
"""

import sys
from itertools import product
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
import typer
from torch import nn

from klondike_env import CARD_SLICES, CARDS, OBSERVATION_SIZE, OBSERVATION_SLICES, env_id
from klondike_training import evaluate, train_ppo

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import masked_ppo

SEEDS = (0, 1, 2)
STEPS = 1_000_000
DEALS = "test:10000"
app = typer.Typer()


def with_hidden_cards(observations, privileged):
    """Return the critic's observations, which also say where each unseen card lies.

    Such a card gets its column, and the numbers of face-down cards below and above it.
    """
    filled = observations.copy()
    cards = filled[:, OBSERVATION_SLICES["cards"]].reshape(-1, CARDS, 16)
    pile, place, face_down = (
        privileged[:, CARD_SLICES[name]].astype(int) for name in ("pile", "place", "face_down")
    )
    above = np.take_along_axis(face_down, (pile - 1).clip(max=6), 1) - place
    cards[..., 12:15] += cards[..., :1] * np.stack([pile / 7, (place - 1) / 6, above / 6], 2)
    return filled


class ForBoth(gym.vector.VectorWrapper):
    """Joins two observations end to end: the actor's, and then the critic's."""

    def reset(self, **options):
        observations, info = self.env.reset(**options)
        return self.both(observations, info), info

    def step(self, actions):
        observations, *rest, info = self.env.step(actions)
        return self.both(observations, info), *rest, info

    def both(self, observations, info):
        if "privileged" not in info:
            return np.hstack([observations, observations])
        return np.hstack([observations, with_hidden_cards(observations, info["privileged"])])


class ActorCritic(nn.Module):
    def __init__(self, actor):
        super().__init__()
        self.actor, self.critic = actor, masked_ppo.Network()

    def forward(self, observations, masks):
        seen, known = observations.split(OBSERVATION_SIZE, 1)
        return self.actor(seen, masks)[0], self.critic(known, masks)[1]


def train_with_critic(privileged, seed):
    """The loop of examples/masked_ppo.py, with a critic of its own."""
    torch.manual_seed(seed)
    envs = gym.make_vec(
        env_id(3, planning=True),
        masked_ppo.GAMES,
        patience=16,
        max_episode_steps=-1,
        autoreset_mode="SameStep",
        independent_seeds=True,
        privileged=privileged,
    )
    player, rows = masked_ppo.Player(), masked_ppo.GAMES * masked_ppo.ROLLOUT_STEPS
    network = ActorCritic(player.network)
    optimizer = torch.optim.Adam(network.parameters(), masked_ppo.LEARNING_RATE, eps=1e-5)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS // rows)
    experience = masked_ppo.rollouts(network, ForBoth(envs), seed)
    for _, rollout in zip(range(STEPS // rows), experience, strict=False):
        for batch in torch.randperm(rows).split(masked_ppo.BATCH_SIZE):
            policy, value, entropy = masked_ppo.losses(network, *(x[batch] for x in rollout))
            optimizer.zero_grad()
            loss = policy + masked_ppo.VALUE_WEIGHT * value - masked_ppo.ENTROPY_WEIGHT * entropy
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), masked_ppo.MAX_GRADIENT_NORM)
            optimizer.step()
        schedule.step()
    return player


@app.command()
def critic(folder: Path):
    """Measure whether a critic that sees face-down cards helps an actor that does not."""
    torch.set_num_threads(1)
    players = {
        f"{name}-critic/{seed}": train_with_critic(name == "privileged", seed)
        for name, seed in product(("honest", "privileged"), SEEDS)
    }
    print(evaluate(players, deals=DEALS, out=folder, jobs=1))


@app.command()
def deals(folder: Path):
    """Measure how the gap between training deals and new deals shrinks with more of the former."""
    for count in (10, 100, 1000, 10_000):
        pool, runs = f"train:{count}", folder / str(count)
        for seed in SEEDS:
            out = runs / str(seed)
            train_ppo(out, seed=seed, steps=STEPS, deals=pool, validations=1, resume=True, jobs=1)
        for played in (pool, DEALS):
            print(played, evaluate({pool: runs}, deals=played, jobs=1).table(), sep="\n")


if __name__ == "__main__":
    app()
