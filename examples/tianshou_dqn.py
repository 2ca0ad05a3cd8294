"""Tianshou's DQN on the planning game. It needs `tianshou`.

    python examples/tianshou_dqn.py --deals test:2000

After 300,000 steps, which take 75 s, it wins 16.4% of those deals (14.8 to 18.1%).

Tianshou finds the mask only in an observation with `obs` and `mask`, hence `mask_key="mask"`.
"""

import gymnasium as gym
import numpy as np
import torch
import typer
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.trainer import OffPolicyTrainerParams
from torch import nn

from klondike_agents import BatchedAgent
from klondike_env import CARDS, OBSERVATION_SLICES, env_id
from klondike_training import evaluate

GAMES = 128
ROLLOUT_STEPS = 16
BATCH_SIZE = 256  # also the number of steps between updates


class Games:
    """Adapts `make_vec` to Tianshou's collector, which resets finished games by their indices.

    All games step together, so collect by steps and not by episodes.
    """

    is_async = False

    def __init__(self, draw, seed):
        self.envs = gym.make_vec(
            env_id(draw, planning=True),
            GAMES,
            patience=16,  # a game that stalls is lost
            illegal="raise",
            mask_key="mask",
            autoreset_mode="Disabled",
            independent_seeds=True,
        )
        self.envs.reset(seed=seed)
        self.action_space = [self.envs.single_action_space] * GAMES

    def __len__(self):
        return GAMES

    def reset(self, env_id=range(GAMES)):
        chosen = np.isin(range(GAMES), env_id)
        observations, _ = self.envs.reset(options={"reset_mask": chosen})
        return Batch(observations)[chosen], np.full(len(env_id), {})

    def step(self, actions, env_id):
        observations, *outcomes, _ = self.envs.step(actions)
        return Batch(observations), *outcomes, np.full(GAMES, {})


class Network(nn.Module):
    """Duelling Q-values. An action is `3 * card + target`, so all cards share their weights."""

    def __init__(self, width=32):
        super().__init__()
        self.card = nn.Linear(16, width)
        self.rank = nn.Parameter(torch.zeros(13, width))
        self.value = nn.Sequential(nn.Linear(width + 16, 64), nn.ReLU(), nn.Linear(64, 1))
        self.advantage = nn.Linear(width, 3)

    def forward(self, observations, state=None, info=None):
        observations = torch.as_tensor(observations)
        cards = observations[:, OBSERVATION_SLICES["cards"]].unflatten(1, (CARDS, 16))
        cards = (self.card(cards) + self.rank.repeat_interleave(4, 0)).relu()
        table = torch.cat([cards.sum(1) / 8, observations[:, OBSERVATION_SLICES["globals"]]], 1)
        advantages = nn.functional.pad(self.advantage(cards).flatten(1), (0, 2))  # draw, concede
        return self.value(table) + advantages / 8, state


class Player(BatchedAgent):
    name = "tianshou-dqn"
    plays = "planning"

    def __init__(self, policy):
        self.policy = policy

    def start(self, seeds):
        @torch.no_grad()
        def best(games, observations, masks):
            return self.policy(Batch(obs={"obs": observations, "mask": masks}, info={})).act

        return best


def main(draw: int = 3, steps: int = 300_000, seed: int = 0, deals: str = "validation:1000"):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002, since Tianshou explores with the global generator
    games, frames = Games(draw, seed), GAMES * ROLLOUT_STEPS
    steps = max(1, steps // frames) * frames
    policy = DiscreteQLearningPolicy(
        model=Network(), action_space=games.action_space[0], eps_training=0.1
    )
    optimizer = AdamOptimizerFactory(lr=3e-3).with_lr_scheduler_factory(
        LRSchedulerFactoryLinear(1, steps, BATCH_SIZE)
    )
    dqn = DQN(
        policy=policy, optim=optimizer, gamma=0.98, n_step_return_horizon=3, target_update_freq=20
    )
    buffer = VectorReplayBuffer(8 * frames, GAMES, ignore_obs_next=True)
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(dqn, games, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=frames,
            update_step_num_gradient_steps_per_sample=1 / BATCH_SIZE,
            batch_size=BATCH_SIZE,
            show_progress=False,
            verbose=False,
        )
    )
    print(evaluate([Player(policy), "greedy"], draw=draw, deals=deals))


if __name__ == "__main__":
    typer.run(main)
