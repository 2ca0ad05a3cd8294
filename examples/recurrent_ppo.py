"""PPO with a recurrent policy, at the table, on only what lies in sight.

    python examples/recurrent_ppo.py --draw 3 --seed 0 --out runs/gru
    klondike evaluate gru=examples/recurrent_ppo.py:Player:path=runs/gru/best.pt --deals test:2000

After a million steps, which take 120 s, it wins 17.4% of those deals (15.8 to 19.2%). That is
about what a list of rules wins, and it gains little after 100,000 steps: it is a baseline to beat.

The `"visible"` observation hides the stock and the buried waste, and every draw is a step. The
mask acts as a memory too, since it leaves out moves that repeat a position. To turn that off, pass
`repeats="allow"` to `make_vec` and `Run`.
"""

from pathlib import Path

import gymnasium as gym
import torch
import typer
from torch import nn
from torch.distributions import Categorical

from klondike_agents import BatchedAgent
from klondike_env import CARD_SLICES, CARDS, DRAW, env_id
from klondike_training import Run

GAMES = 128
ROLLOUT_STEPS = 16  # also how far back gradients flow
BATCH_GAMES = 16
MEMORY = 64
LEARNING_RATE = 2e-3  # falls linearly to zero
GAMMA = 0.98
LAMBDA = 0.9
CLIP = 0.2
VALUE_WEIGHT = 0.5
ENTROPY_WEIGHT = 0.03
MAX_GRADIENT_NORM = 0.5
VALIDATE_EVERY = 50  # updates


class Network(nn.Module):
    """A recurrent policy. All cards share its weights, and read one memory of the game."""

    def __init__(self, width=32):
        super().__init__()
        self.card = nn.Linear(5, width)
        self.pile = nn.Embedding(11, width)
        self.rank = nn.Parameter(torch.zeros(13, width))
        self.gru = nn.GRUCell(width + 10, MEMORY)
        self.recall = nn.Linear(MEMORY, width)
        self.card_moves = nn.Linear(width, 3)
        self.other_moves = nn.Linear(MEMORY, 2)  # draw and concede
        self.value = nn.Linear(MEMORY, 1)
        nn.init.normal_(self.pile.weight, std=0.2)

    def see(self, observations, masks):
        """Encode the observations as a vector for each card, and one for the whole table."""
        pile, place, face_down, waste, stock = (
            observations[..., CARD_SLICES[name]]
            for name in ("pile", "place", "face_down", "waste_size", "stock_size")
        )
        # Piles 1 to 7 are the columns, so this counts the face-down cards below each card.
        below = nn.functional.pad(face_down, (1, 3)).gather(-1, pile.long())
        covers = (place == below + 1) & (below > 0)
        up, *builds = masks[..., : 3 * CARDS].unflatten(-1, (CARDS, 3)).unbind(-1)
        cards = torch.stack([below / 6, covers, place / 12, up, sum(builds)], -1)
        cards = self.card(cards) + self.pile(pile.long()) + self.rank.repeat_interleave(4, 0)
        sizes = face_down / 6, waste / 24, stock / 24
        return cards, torch.cat([cards.relu().sum(-2) / 8, *sizes, masks[..., [DRAW]]], -1)

    def forward(self, memory, observations, masks, firsts):
        """Run on inputs indexed by step and then by game. `firsts` marks the start of a game."""
        cards, tables = self.see(observations, masks)
        memories = []
        for table, first in zip(tables, firsts, strict=True):
            memory = self.gru(table, memory * ~first[:, None])
            memories.append(memory)
        memories = torch.stack(memories)
        cards = (cards + self.recall(memories)[..., None, :]).relu()
        logits = torch.cat([self.card_moves(cards).flatten(-2), self.other_moves(memories)], -1)
        policy = Categorical(logits=logits.where(masks.bool(), -torch.inf), validate_args=False)
        return policy, self.value(memories).squeeze(-1), memory


def one_step(*arrays):
    return [torch.tensor(array)[None] for array in arrays]


class Player(BatchedAgent):
    """The network as an agent that `evaluate` can play. Each game has a row of the memory."""

    name = "recurrent-ppo"
    plays = "table"
    observation = "visible"

    def __init__(self, path=None):
        self.network = Network()
        if path:
            self.network.load_state_dict(torch.load(path))

    def save(self, path):
        torch.save(self.network.state_dict(), path.with_suffix(".pt"))

    def start(self, seeds):
        memory = torch.zeros(len(seeds), MEMORY)

        @torch.no_grad()
        def likeliest(games, observations, masks):
            inputs = one_step(observations, masks, [False] * len(games))
            policy, _, memory[games] = self.network(memory[games], *inputs)
            return policy.mode[0].numpy()

        return likeliest


@torch.no_grad()
def rollouts(network, envs, seed):
    """Yield, without end, the starting memory and some steps of all games with advantages."""
    observations, info = envs.reset(seed=seed)
    inputs = one_step(observations, info["action_mask"], [True] * GAMES)
    memory = torch.zeros(GAMES, MEMORY)
    while True:
        first_memory, steps, outcomes = memory, [], []
        for _ in range(ROLLOUT_STEPS):
            policy, values, memory = network(memory, *inputs)
            actions = policy.sample()
            steps.append((*inputs, actions, policy.log_prob(actions)))
            observations, rewards, terminated, _, info = envs.step(actions[0].numpy())
            inputs = one_step(observations, info["action_mask"], terminated)
            outcomes.append((values, torch.tensor(rewards).float(), torch.tensor(~terminated)))

        _, next_values, _ = network(memory, *inputs)
        advantages, estimates = 0, []
        for values, rewards, goes_on in reversed(outcomes):
            advantages = rewards + goes_on * GAMMA * (next_values + LAMBDA * advantages) - values
            estimates.insert(0, (advantages, values + advantages))
            next_values = values
        rows = [step + estimate for step, estimate in zip(steps, estimates, strict=True)]
        yield first_memory, [torch.cat(column) for column in zip(*rows, strict=True)]


def losses(network, memory, rollout):
    *inputs, actions, old_log_probs, advantages, returns = rollout
    policy, values, _ = network(memory, *inputs)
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
        env_id(draw),
        GAMES,
        observation="visible",
        patience=64,  # a game that stalls is lost,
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

    out = out or Path(f"runs/recurrent-ppo/{seed}")
    with Run(out, draw=draw, seed=seed, deals=validation_deals, save=player.save, jobs=1) as run:
        for update in range(1, updates + 1):
            (memory, rollout), step = next(experience), update * GAMES * ROLLOUT_STEPS
            for games in torch.randperm(GAMES).split(BATCH_GAMES):  # their steps stay in order
                batch = [column[:, games] for column in rollout]
                policy_loss, value_loss, entropy = losses(network, memory[games], batch)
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
