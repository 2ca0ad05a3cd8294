"""Behaviour cloning: fit a policy to the moves of a shipped player.

    python examples/behaviour_cloning.py --deals test:2000

After 30 s on 3,000 games of that player, the clone wins 24.3% of those deals (22.5 to 26.3%).
"""

import torch
import typer
from torch import nn
from torch.nn.functional import cross_entropy

from klondike_agents import BatchedAgent
from klondike_env import CARDS, OBSERVATION_SLICES
from klondike_training import demonstrations, evaluate

BATCH_SIZE = 256
LEARNING_RATE = 1e-2  # falls linearly to zero


class Network(nn.Module):
    """A policy whose weights all cards share, since an action is `3 * card + target`."""

    def __init__(self, width=48):
        super().__init__()
        self.card = nn.Linear(16, width)
        self.rank = nn.Parameter(torch.zeros(13, width))
        self.table = nn.Sequential(nn.Linear(width + 16, 64), nn.ReLU(), nn.Linear(64, width))
        self.card_moves = nn.Linear(width, 3)

    def forward(self, observations, masks):
        cards = observations[:, OBSERVATION_SLICES["cards"]].unflatten(1, (CARDS, 16))
        cards = self.card(cards) + self.rank.repeat_interleave(4, 0)
        table = [cards.relu().sum(1) / 8, observations[:, OBSERVATION_SLICES["globals"]]]
        cards = (cards + self.table(torch.cat(table, 1))[:, None]).relu()
        logits = nn.functional.pad(self.card_moves(cards).flatten(1), (0, 2))  # draw, concede
        return logits.where(masks, -torch.inf)


class Player(BatchedAgent):
    name = "clone"
    plays = "planning"

    def __init__(self, network):
        self.network = network

    def start(self, seeds):
        @torch.no_grad()
        def likeliest(games, observations, masks):
            return self.network(torch.tensor(observations), torch.tensor(masks)).argmax(1).numpy()

        return likeliest


def main(
    draw: int = 3,
    teacher: str = "ppo",
    games: int = 3000,
    epochs: int = 6,
    seed: int = 0,
    deals: str = "validation:1000",
):
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    data = demonstrations(teacher, draw=draw, deals=f"train:{games}", planning=True, seed=seed)
    print(data)
    has_choice = data.masks.sum(1) > 1
    observations, masks, actions = (
        torch.from_numpy(array[has_choice])
        for array in (data.observations, data.masks, data.actions)
    )

    network = Network()
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, epochs)
    for epoch in range(1, epochs + 1):
        agreed = 0
        for batch in torch.randperm(len(actions)).split(BATCH_SIZE):
            logits = network(observations[batch], masks[batch])
            optimizer.zero_grad()
            cross_entropy(logits, actions[batch]).backward()
            optimizer.step()
            agreed += (logits.argmax(1) == actions[batch]).sum()
        schedule.step()
        print(f"epoch {epoch}: agrees with {agreed / len(actions):.1%} of the teacher's choices")

    print(evaluate([Player(network), teacher], draw=draw, deals=deals))


if __name__ == "__main__":
    typer.run(main)
