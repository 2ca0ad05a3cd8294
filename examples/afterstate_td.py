"""TD(λ) on afterstates: learn the chance of a win after each move, and play the best one.

    python examples/afterstate_td.py --deals test:2000

After a million steps, which take 55 s, it wins 28.9% of those deals (27.0 to 30.9%).

An afterstate is the position after a move, before any card that it uncovers is turned. It follows
from the observation alone, so this agent looks one move ahead and is still a fair player. To try a
network of your own, replace `Network`: it only has to give each observation a logit.
"""

import gymnasium as gym
import numpy as np
import torch
import typer
from scipy.special import expit
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from klondike_agents import BatchedAgent
from klondike_env import ACTIONS, CARDS, OBSERVATION_SLICES, afterstates, env_id
from klondike_training import evaluate

GAMES = 128
ROLLOUT_STEPS = 16
BATCH_SIZE = 256
LEARNING_RATE = 1e-2  # falls linearly to zero
GAMMA = 0.995  # below 1, so that moving a card to and fro has a price
LAMBDA = 0.7
TEMPERATURE = 0.08  # of exploration, in logits


class Network(nn.Module):
    """A layer that all 52 cards share, and one that sees their sum."""

    def __init__(self, width=32):
        super().__init__()
        self.card = nn.Linear(16, width)
        self.rank = nn.Parameter(torch.zeros(13, width))
        self.head = nn.Sequential(nn.Linear(width + 16, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, observations):
        cards = observations[:, OBSERVATION_SLICES["cards"]].unflatten(1, (CARDS, 16))
        cards = (self.card(cards) + self.rank.repeat_interleave(4, 0)).relu()
        table = [cards.sum(1) / 8, observations[:, OBSERVATION_SLICES["globals"]]]
        return self.head(torch.cat(table, 1)).squeeze(1)


@torch.no_grad()
def look_ahead(network, observations, masks):
    """Return the logit of a win after each action, and minus infinity outside the mask."""
    rows, actions, after = afterstates(observations, masks)
    logits = np.full(masks.shape, -np.inf, np.float32)
    logits[rows, actions] = network(torch.from_numpy(after)).numpy()
    return logits


class Player(BatchedAgent):
    name = "afterstate-td"
    plays = "planning"

    def __init__(self, network):
        self.network = network

    def start(self, seeds):
        def policy(games, observations, masks):
            return look_ahead(self.network, observations, masks).argmax(1)

        return policy


def main(draw: int = 3, steps: int = 1_000_000, seed: int = 0, deals: str = "validation:1000"):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    envs = gym.make_vec(
        env_id(draw, planning=True),
        GAMES,
        reward="win",
        patience=16,  # a game that stalls is lost,
        max_episode_steps=-1,  # so none has to be truncated
        autoreset_mode="SameStep",
        independent_seeds=True,
    )
    network = Network()
    updates = max(1, steps // (GAMES * ROLLOUT_STEPS))
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)

    observations, info = envs.reset(seed=seed)
    logits = look_ahead(network, observations, info["action_mask"])
    for _ in range(updates):
        # Play. Gumbel noise samples each move from the softmax of the logits.
        positions, outcomes = [], []
        for _ in range(ROLLOUT_STEPS):
            actions = (logits + TEMPERATURE * rng.gumbel(size=logits.shape)).argmax(1)
            chosen = actions[:, None] == np.arange(ACTIONS)
            positions.append(afterstates(observations, chosen).observations)
            value = expit(logits[chosen])
            observations, won, ended, _, info = envs.step(actions)
            logits = look_ahead(network, observations, info["action_mask"])
            outcomes.append((value, won, ended, expit(logits.max(1))))

        # An afterstate's target is the value of the best move after it, so exploring does not lower
        # it.
        targets, error = [], 0
        for value, won, ended, best_next in reversed(outcomes):
            targets.insert(0, np.where(ended, won, GAMMA * (best_next + LAMBDA * error)))
            error = targets[0] - value

        # Learn from each position once.
        positions = torch.from_numpy(np.concatenate(positions))
        targets = torch.from_numpy(np.concatenate(targets)).float().clamp(0, 1)
        for batch in torch.randperm(len(targets)).split(BATCH_SIZE):
            loss = binary_cross_entropy_with_logits(network(positions[batch]), targets[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        schedule.step()

    print(evaluate([Player(network), "greedy"], draw=draw, deals=deals))


if __name__ == "__main__":
    typer.run(main)
