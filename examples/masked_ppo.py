"""Masked PPO in plain PyTorch, on the planning game.

    python examples/masked_ppo.py --draw 3 --seed 0 --out runs/mine
    klondike evaluate mine=examples/masked_ppo.py:Player:path=runs/mine/best.pt --deals test:2000

After a million steps, which take 105 s, it wins 25.8% of those deals (23.9 to 27.7%).

The mask enters in one place: `Network` sets the logits outside it to minus infinity.
"""

from pathlib import Path

import gymnasium as gym
import torch
import typer
from torch import nn
from torch.distributions import Categorical

from klondike_agents import BatchedAgent
from klondike_env import CARDS, OBSERVATION_SLICES, env_id
from klondike_training import Run

GAMES = 128
ROLLOUT_STEPS = 16
BATCH_SIZE = 256
EPOCHS = 1  # games are cheaper than gradients
LEARNING_RATE = 3e-3  # falls linearly to zero
GAMMA = 0.995
LAMBDA = 0.85
CLIP = 0.2
VALUE_WEIGHT = 2
ENTROPY_WEIGHT = 0.02
MAX_GRADIENT_NORM = 0.5
VALIDATE_EVERY = 50  # updates

# A card is `4 * rank + suit`, with the red suits first. A row marks the cards that wait for it.
RANK, SUIT = torch.arange(CARDS) // 4, torch.arange(CARDS) % 4
LIES_ON = (RANK[:, None] - 1 == RANK) & (SUIT[:, None] // 2 != SUIT // 2)
GOES_UP_AFTER = (RANK[:, None] + 1 == RANK) & (SUIT[:, None] == SUIT)
RELATIONS = torch.cat([LIES_ON, GOES_UP_AFTER]).float()


class Network(nn.Module):
    """A policy and a value, with weights that all cards share.

    An action is `3 * card + target`, so each card scores its own three moves. A card first gets a
    message from the cards that wait for it, and then one from the whole table.
    """

    def __init__(self, width=32):
        super().__init__()
        self.card = nn.Linear(16, width)
        self.rank = nn.Parameter(torch.zeros(13, width))
        self.messages = nn.Linear(3 * width, width)
        self.table = nn.Sequential(nn.Linear(width + 16, 64), nn.ReLU(), nn.Linear(64, width))
        self.card_moves = nn.Linear(width, 3)
        self.other_moves = nn.Linear(width, 2)  # draw and concede
        self.value = nn.Linear(width, 1)

    def forward(self, observations, masks):
        cards = observations[:, OBSERVATION_SLICES["cards"]].unflatten(1, (CARDS, 16))
        cards = (self.card(cards) + self.rank[RANK]).relu()
        heard = RELATIONS.expand(len(cards), -1, -1) @ cards
        cards = cards + self.messages(torch.cat([cards, *heard.split(CARDS, 1)], 2))
        table = [cards.relu().sum(1) / 8, observations[:, OBSERVATION_SLICES["globals"]]]
        table = self.table(torch.cat(table, 1))
        cards = (cards + table[:, None]).relu()
        logits = torch.cat([self.card_moves(cards).flatten(1), self.other_moves(table)], 1)
        policy = Categorical(logits=logits.where(masks.bool(), -torch.inf), validate_args=False)
        return policy, self.value(table).squeeze(1)


class Player(BatchedAgent):
    """The network as an agent that `evaluate` can play, in many games at once."""

    name = "masked-ppo"
    plays = "planning"

    def __init__(self, path=None):
        self.network = Network()
        if path:
            self.network.load_state_dict(torch.load(path))

    def save(self, path):
        torch.save(self.network.state_dict(), path.with_suffix(".pt"))

    def start(self, seeds):
        @torch.no_grad()
        def likeliest(games, observations, masks):
            policy, _ = self.network(torch.tensor(observations), torch.tensor(masks))
            return policy.mode.numpy()

        return likeliest


@torch.no_grad()
def rollouts(network, envs, seed):
    """Yield, without end, some steps of all games with their generalised advantage estimates."""
    observations, info = envs.reset(seed=seed)
    inputs = torch.tensor(observations), torch.tensor(info["action_mask"])
    while True:
        steps, outcomes = [], []
        for _ in range(ROLLOUT_STEPS):
            policy, values = network(*inputs)
            actions = policy.sample()
            steps.append((*inputs, actions, policy.log_prob(actions)))
            observations, rewards, terminated, _, info = envs.step(actions.numpy())
            inputs = torch.tensor(observations), torch.tensor(info["action_mask"])
            outcomes.append((values, torch.tensor(rewards).float(), torch.tensor(~terminated)))

        _, next_values = network(*inputs)
        advantages, estimates = 0, []
        for values, rewards, goes_on in reversed(outcomes):
            advantages = rewards + goes_on * GAMMA * (next_values + LAMBDA * advantages) - values
            estimates.insert(0, (advantages, values + advantages))
            next_values = values
        rows = [step + estimate for step, estimate in zip(steps, estimates, strict=True)]
        yield [torch.cat(column) for column in zip(*rows, strict=True)]


def losses(network, observations, masks, actions, old_log_probs, advantages, returns):
    policy, values = network(observations, masks)
    ratios = (policy.log_prob(actions) - old_log_probs).exp()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gains = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return -gains.mean(), (values - returns).square().mean(), policy.entropy().mean()


def main(
    draw: int = 3,
    steps: int = 1_000_000,
    seed: int = 0,
    out: Path | None = None,
    validation_deals: int = 1000,
):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    envs = gym.make_vec(
        env_id(draw, planning=True),
        GAMES,
        patience=16,  # a game that stalls is lost,
        max_episode_steps=-1,  # so none has to be truncated
        autoreset_mode="SameStep",
        independent_seeds=True,
    )
    player = Player()
    network = player.network
    updates = max(1, steps // (GAMES * ROLLOUT_STEPS))
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, eps=1e-5)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)
    experience = rollouts(network, envs, seed)

    out = out or Path(f"runs/masked-ppo/{seed}")
    with Run(out, draw=draw, seed=seed, deals=validation_deals, save=player.save, jobs=1) as run:
        for update in range(1, updates + 1):
            rollout, step = next(experience), update * GAMES * ROLLOUT_STEPS
            for _ in range(EPOCHS):
                for batch in torch.randperm(GAMES * ROLLOUT_STEPS).split(BATCH_SIZE):
                    policy_loss, value_loss, entropy = losses(network, *(x[batch] for x in rollout))
                    optimizer.zero_grad()
                    (policy_loss + VALUE_WEIGHT * value_loss - ENTROPY_WEIGHT * entropy).backward()
                    nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
                    optimizer.step()
            schedule.step()

            run.log(step, policy_loss=policy_loss, value_loss=value_loss, entropy=entropy)
            if update % VALIDATE_EVERY == 0 or update == updates:
                print(f"{step:>9,} steps: wins {run.validate(player, step)['win_rate']:.1%}")


if __name__ == "__main__":
    typer.run(main)
