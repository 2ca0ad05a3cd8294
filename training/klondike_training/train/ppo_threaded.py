"""Our own PPO loop, in which threads play while the device works. It distils teachers too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from klondike_agents.interface import BatchedAgent
from klondike_agents.network.pytorch.inputs import pack
from klondike_training.train.accelerator import differentiable
from klondike_training.train.device_network import device_of, send
from klondike_training.train.masked_distribution import MaskedDistribution
from klondike_training.train.models import Blueprint
from klondike_training.train.ppo_rollouts import Rollout, Shard
from klondike_training.train.settings import PPOSettings
from klondike_training.train.threads import Threads

MAX_GRADIENT_NORM = 0.5


class Batch(NamedTuple):
    """A `Rollout` on the device, with a row for each step of each game."""

    features: Tensor
    masks: Tensor
    actions: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor


class ThreadedPPO:
    def __init__(
        self,
        settings: PPOSettings,
        blueprint: Blueprint,
        model: nn.Module,
        optimizer: torch.optim.Optimizer,
        threads: Threads,
        random: np.random.Generator,
    ) -> None:
        self._settings, self._blueprint, self._threads = settings, blueprint, threads
        self._model, self._optimizer, self._random = model, optimizer, random
        sizes = map(
            len, np.array_split(range(settings.games), min(settings.shards, settings.games))
        )
        self._shards = [Shard(settings, size, random.spawn(1)[0]) for size in sizes]

    def improve(self, learning_rate: float) -> dict[str, float]:
        """One rollout and its updates."""
        statistics = self._learn(self._play(None), self._ppo_loss, learning_rate)
        wins = [won for shard in self._shards for won in shard.wins]
        return statistics | ({"training_win_rate": float(np.mean(wins))} if wins else {})

    def distil(self, teacher: BatchedAgent, learning_rate: float) -> dict[str, float]:
        """The same on a teacher's moves. The value learns too, so that PPO can take over."""
        return self._learn(self._play(teacher), self._imitation_loss, learning_rate)

    def _play(self, teacher: BatchedAgent | None) -> Batch:
        actor, device = self._blueprint.actor(self._model), device_of(self._model)

        def play(shards: slice) -> list[Batch]:
            return [_send(shard.roll_out(actor, teacher), device) for shard in self._shards[shards]]

        parts = [part for each in self._threads.map(play, len(self._shards)) for part in each]
        return Batch(*map(torch.cat, zip(*parts, strict=True)))

    def _learn(
        self,
        rollout: Batch,
        policy_loss: Callable[[Batch, MaskedDistribution], tuple[Tensor, dict[str, Tensor]]],
        learning_rate: float,
    ) -> dict[str, float]:
        settings, rows, records = self._settings, len(rollout.actions), []
        self._model.train()
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate
        for _ in range(settings.epochs):
            order = send(torch.from_numpy(self._random.permutation(rows)), rollout.actions.device)
            for chosen in order.tensor_split(max(rows // settings.batch_size, 1)):
                batch = Batch(*(column[chosen] for column in rollout))
                values, logits = differentiable(self._model, batch.features, self._threads)
                loss, record = policy_loss(batch, MaskedDistribution(logits, batch.masks))
                value_loss = mse_loss(values, batch.returns)
                self._optimizer.zero_grad()
                (loss + settings.value_weight * value_loss).backward()
                nn.utils.clip_grad_norm_(self._model.parameters(), MAX_GRADIENT_NORM)
                self._optimizer.step()
                records.append(record | {"value_loss": value_loss.detach()})
        means = {name: torch.stack([each[name] for each in records]).mean() for name in records[0]}
        return {"learning_rate": learning_rate} | {name: x.item() for name, x in means.items()}

    def _ppo_loss(
        self, batch: Batch, policy: MaskedDistribution
    ) -> tuple[Tensor, dict[str, Tensor]]:
        clip = self._settings.clip_range
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
        log_ratio = policy.log_prob(batch.actions) - batch.log_probabilities
        ratio = log_ratio.exp()
        gain = torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)).mean()
        entropy = policy.entropy().mean()
        record = {
            "approx_kl": (ratio - 1 - log_ratio).mean().detach(),
            "entropy_loss": -entropy.detach(),
        }
        return -gain - self._settings.entropy_weight * entropy, record

    def _imitation_loss(
        self, batch: Batch, policy: MaskedDistribution
    ) -> tuple[Tensor, dict[str, Tensor]]:
        loss = -policy.log_prob(batch.actions).mean()
        return loss, {"lesson_loss": loss.detach()}


def _send(rollout: Rollout, device: torch.device) -> Batch:
    columns = [torch.from_numpy(column).flatten(0, 1) for column in rollout[1:]]
    return Batch(*(send(column, device) for column in (pack(rollout.features), *columns)))
