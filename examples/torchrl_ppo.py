"""TorchRL's PPO on the planning game. It needs `torchrl`.

    python examples/torchrl_ppo.py --deals test:2000

After 400,000 steps, which take 55 s, it wins 19.4% of those deals (17.8 to 21.2%).

With `mask_key="mask"` the mask is a key of every TensorDict, and goes to `MaskedCategorical`.
"""

import gymnasium as gym
import torch
import typer
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from klondike_agents import BatchedAgent
from klondike_env import CARDS, OBSERVATION_SLICES, env_id
from klondike_training import evaluate

GAMES = 128
ROLLOUT_STEPS = 16
BATCH_SIZE = 256
LEARNING_RATE = 5e-3  # falls linearly to zero


class Cards(nn.Module):
    """One small network that all 52 cards share."""

    def __init__(self, outputs, width=32):
        super().__init__()
        self.card = nn.Linear(16, width)
        self.rank = nn.Parameter(torch.zeros(13, width))
        self.head = nn.Linear(width, outputs)

    def forward(self, observations):
        cards = observations[..., OBSERVATION_SLICES["cards"]].unflatten(-1, (CARDS, 16))
        return self.head((self.card(cards) + self.rank.repeat_interleave(4, 0)).relu())


class Logits(Cards):
    def forward(self, observations):
        """An action is `3 * card + target`. Draw and concede follow, and are never a choice."""
        return nn.functional.pad(super().forward(observations).flatten(-2), (0, 2))


class Value(Cards):
    def forward(self, observations):
        return super().forward(observations).mean(-2)


class Player(BatchedAgent):
    name = "torchrl-ppo"
    plays = "planning"

    def __init__(self, logits):
        self.logits = logits

    def start(self, seeds):
        @torch.no_grad()
        def likeliest(games, observations, masks):
            logits = self.logits(torch.tensor(observations))
            return MaskedCategorical(logits, mask=torch.tensor(masks)).mode.numpy()

        return likeliest


def main(draw: int = 3, steps: int = 400_000, seed: int = 0, deals: str = "validation:1000"):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    envs = gym.make_vec(
        env_id(draw, planning=True),
        GAMES,
        patience=16,  # a game that stalls is lost,
        max_episode_steps=-1,  # so none has to be truncated
        mask_key="mask",
        info="numeric",
        autoreset_mode="SameStep",
        independent_seeds=True,
    )
    env = GymWrapper(envs, categorical_action_encoding=True)
    env.set_seed(seed)

    logits = Logits(outputs=3)
    actor = ProbabilisticActor(
        TensorDictModule(logits, in_keys=["obs"], out_keys=["logits"]),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Value(outputs=1), in_keys=["obs"])
    add_advantages = GAE(gamma=0.98, lmbda=0.85, value_network=critic, average_gae=True)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.04)

    frames = GAMES * ROLLOUT_STEPS
    updates = max(1, steps // frames)
    optimizer = torch.optim.Adam(ppo.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)
    collector = Collector(
        env,
        actor,
        frames_per_batch=frames,
        total_frames=updates * frames,
        auto_register_policy_transforms=False,
    )
    for rollout in collector:
        with torch.no_grad():
            rollout = add_advantages(rollout).flatten()
        for batch in torch.randperm(frames).split(BATCH_SIZE):
            losses = ppo(rollout[batch])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()
        schedule.step()

    print(evaluate([Player(logits), "greedy"], draw=draw, deals=deals))


if __name__ == "__main__":
    typer.run(main)
