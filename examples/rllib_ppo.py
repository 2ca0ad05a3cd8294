"""RLlib's PPO with action masks, on the planning game. docs/libraries.md says how to install it.

    python examples/rllib_ppo.py --deals test:2000

After 100,000 steps, which take 30 s, it wins 18.6% of those deals (17.0 to 20.4%).

RLlib leaves masks to the module. With `mask_key="mask"` the mask is part of the observation, and
`MaskedModule` lowers the logits outside it.
"""

import gymnasium as gym
import ray
import torch
import typer
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune import register_env
from torch import nn

from klondike_agents import BatchedAgent
from klondike_env import CARDS, OBSERVATION_SLICES, env_id
from klondike_training import evaluate

GAMES = 32  # in each env runner
ROLLOUT_STEPS = 2048  # of all games together
MASKED_LOGIT = -1e9  # with minus infinity, RLlib's entropy would be NaN


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """A policy and its value. An action is `3 * card + target`, so all cards share weights."""

    def setup(self, width=32):
        self.card = nn.Linear(16, width)
        self.rank = nn.Parameter(torch.zeros(13, width))
        self.card_moves = nn.Linear(width, 3)
        self.value = nn.Sequential(nn.Linear(width + 16, 64), nn.ReLU(), nn.Linear(64, 1))

    def _forward(self, batch, **kwargs):
        logits = self.card_moves(self._cards(batch)).flatten(1)
        logits = nn.functional.pad(logits, (0, 2))  # draw and concede
        mask = batch[Columns.OBS]["mask"].bool()
        return {Columns.ACTION_DIST_INPUTS: logits.where(mask, MASKED_LOGIT)}

    def compute_values(self, batch, embeddings=None):
        table = batch[Columns.OBS]["obs"][:, OBSERVATION_SLICES["globals"]]
        return self.value(torch.cat([self._cards(batch).sum(1) / 8, table], 1)).squeeze(1)

    def _cards(self, batch):
        cards = batch[Columns.OBS]["obs"][:, OBSERVATION_SLICES["cards"]].unflatten(1, (CARDS, 16))
        return (self.card(cards) + self.rank.repeat_interleave(4, 0)).relu()


class Player(BatchedAgent):
    name = "rllib-ppo"
    plays = "planning"

    def __init__(self, module):
        self.module = module

    def start(self, seeds):
        @torch.no_grad()
        def likeliest(games, observations, masks):
            inputs = {"obs": torch.tensor(observations), "mask": torch.tensor(masks)}
            outputs = self.module.forward_inference({Columns.OBS: inputs})
            return outputs[Columns.ACTION_DIST_INPUTS].argmax(1).numpy()

        return likeliest


def make_env(config):
    return gym.make(
        env_id(config["draw"], planning=True),
        patience=16,  # a game that stalls is lost
        illegal="raise",
        mask_key="mask",
    )


def main(
    draw: int = 3,
    steps: int = 100_000,
    runners: int = typer.Option(0, help="Processes that play games. With 0, this one plays them."),
    seed: int = 0,
    deals: str = "validation:1000",
):
    torch.set_num_threads(1)
    register_env("klondike", make_env)
    config = (
        PPOConfig()
        # RLlib's check of an environment would play an action outside the mask.
        .environment("klondike", env_config={"draw": draw}, disable_env_checking=True)
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=GAMES)
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
        .training(
            train_batch_size_per_learner=ROLLOUT_STEPS,
            minibatch_size=256,
            num_epochs=2,
            lr=3e-3,
            gamma=0.995,
            lambda_=0.85,
            use_kl_loss=False,
            entropy_coeff=0.02,
            grad_clip=0.5,
        )
        .debugging(seed=seed)
    )
    with ray.init(include_dashboard=False):
        algorithm = config.build_algo()
        for _ in range(max(1, steps // ROLLOUT_STEPS)):
            algorithm.train()
        player = Player(algorithm.get_module())
        algorithm.stop()
    print(evaluate([player, "greedy"], draw=draw, deals=deals))


if __name__ == "__main__":
    typer.run(main)
