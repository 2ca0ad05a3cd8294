"""Our own PPO loop (`algorithm=threaded`), which is also what distils a teacher into a policy.

It is PPO with a clipped objective (Schulman et al., 2017) and invalid actions masked. `ThreadedPPO`
holds the losses, and `PolicyGames` plays the rollouts and computes their advantages. `pipeline.py`
spreads both over threads or a GPU.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import cycle
from statistics import fmean
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from klondike_agents.network.features import Features, features_of
from klondike_agents.network.pytorch.running import pack
from klondike_env import ACTIONS, Bools, Floats, Int64s, KlondikeVectorEnv, Rules
from klondike_env.compiler.jit import kernel
from .card_policy import MaskedDistribution
from .devices import Forward
from .pipeline import NetworkFactory, Pipeline, Rollout
from .settings import PPOSettings
from .teaching import DistillationBatch, Teacher
from .training import Training

# The value head shares its network with the policy, and its loss would swamp the policy's if
# returns were in the hundreds.
REWARD_SCALES = {"standard": 1 / 300, "vegas": 1 / 100}
MAX_GRADIENT_NORM = 0.5


class PPOBatch(NamedTuple):
    """What PPO learns from. Each tensor has a row for each step of each game."""

    features: Tensor
    masks: Tensor
    actions: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor


class ThreadedPPO:
    """Improves a run's policy, one rollout at a time."""

    def __init__(
        self,
        training: Training,
        settings: PPOSettings,
        teacher: Teacher | None,
        actors: Executor,
        random: np.random.Generator,
    ) -> None:
        self._settings, self._model, self._teacher = settings, training.model, teacher
        # The games of a shard have the same rules, so each limit of a mix gets whole shards.
        mix = settings.training_rules()
        count = min(len(mix) * math.ceil(settings.shards / len(mix)), settings.games)
        parts = np.array_split(range(settings.games), count)
        shards = [
            PolicyGames(settings, rules, len(part), random.spawn(1)[0])
            for part, rules in zip(parts, cycle(mix))
        ]
        self._pipeline = Pipeline(training, actors, shards, len(parts[0]), random)

    def improve(self, learning_rate: float, is_taught: bool) -> dict[str, float]:
        """Play one rollout, learn from it, and return the statistics to log."""
        teacher = self._teacher if is_taught else None
        rollout = self._pipeline.play(lambda factory, shard: shard.roll_out(factory, teacher))
        gradients = self._distillation_gradients if rollout.is_taught else self._ppo_gradients
        losses = self._pipeline.learn(
            gradients, rollout.columns, learning_rate, self._settings.epochs
        )
        wins = [] if rollout.is_taught else rollout.results
        return losses | ({"training_win_rate": fmean(wins)} if wins else {})

    def _ppo_gradients(self, forward: Forward, columns: Sequence[Tensor]) -> dict[str, Tensor]:
        batch, clip = PPOBatch(*columns), self._settings.clip_range
        values, logits = forward(batch.features)
        policy = MaskedDistribution(logits, batch.masks)
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
        log_ratio = policy.log_prob(batch.actions) - batch.log_probabilities
        ratio, entropy = log_ratio.exp(), policy.entropy().mean()
        gain = torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)).mean()
        loss = -gain - self._settings.entropy_weight * entropy
        record = {"approx_kl": (ratio - 1 - log_ratio).mean(), "entropy_loss": -entropy}
        return record | self._backward(loss, mse_loss(values, batch.returns))

    def _distillation_gradients(
        self, forward: Forward, columns: Sequence[Tensor]
    ) -> dict[str, Tensor]:
        """Minimise the divergence from the target. The value head learns too, ready for PPO."""
        batch = DistillationBatch(*columns)
        values, logits = forward(batch.features)
        policy = MaskedDistribution(logits, batch.masks).log_probabilities
        shares = batch.weights / batch.weights.sum()
        loss = shares @ cast(Teacher, self._teacher).divergence(policy, batch.targets)
        value_loss = shares @ (values - batch.returns) ** 2
        return {"distillation_loss": loss} | self._backward(loss, value_loss)

    def _backward(self, policy_loss: Tensor, value_loss: Tensor) -> dict[str, Tensor]:
        (policy_loss + self._settings.value_weight * value_loss).backward()
        nn.utils.clip_grad_norm_(self._model.parameters(), MAX_GRADIENT_NORM)
        return {"value_loss": value_loss}


class PolicyGames:
    """The games of one shard. A game without progress ends as a loss, so none is ever truncated."""

    def __init__(
        self, settings: PPOSettings, rules: Rules, games: int, random: np.random.Generator
    ) -> None:
        self._settings, self._random = settings, random
        self._envs = KlondikeVectorEnv(
            games,
            **vars(rules),
            planning=not settings.table,
            reward=settings.reward,
            deals=settings.pool(),
            patience=settings.patience,
            autoreset_mode="SameStep",
            max_episode_steps=None,
        )
        seeds = random.integers(2**63, 2**64, games, np.uint64)  # deals outside all named sets
        self._observations, info = self._envs.reset(seed=seeds.tolist())
        self._masks = info["action_mask"]
        self._wins: list[bool] = []  # of the games that ended in this rollout

    def roll_out(self, make_network: NetworkFactory, teacher: Teacher | None = None) -> Rollout:
        """Play `rollout_steps` moves in each game, to learn from by PPO or from a `teacher`."""
        settings, network, games = self._settings, make_network(), np.arange(self._envs.num_envs)
        shape = settings.rollout_steps, len(games)
        features = Features.array(math.prod(shape)).reshape(shape)
        masks, actions = np.empty((*shape, ACTIONS), np.bool_), np.empty(shape, np.int64)
        log_probabilities, rewards, goes_on = np.empty((3, *shape), np.float32)
        values = np.empty((shape[0] + 1, len(games)), np.float32)
        own_and_targets: list[tuple[Floats, Floats]] = []
        target_logits, self._wins = teacher.start(games) if teacher else None, []
        for step in range(shape[0]):
            features[step] = features_of(self._observations)
            values[step], logits = network(features[step])
            masks[step], chances = self._masks, self._random.random(len(games), np.float32)
            if teacher and target_logits:
                targets, masks[step] = target_logits(self._observations, self._masks)
                own_and_targets.append((logits.copy(), targets))
                logits = targets.astype(np.float32) if teacher.plays else logits
            sample(logits, masks[step], chances, actions[step], log_probabilities[step])
            rewards[step], goes_on[step] = self._step(actions[step])
        values[-1], _ = network(features_of(self._observations))
        discounts = settings.gamma * goes_on
        advantages = generalised_advantages(rewards, values, discounts, settings.gae_lambda)
        returns = advantages + values[:-1]
        if teacher:
            own, targets = np.stack(own_and_targets, axis=1, dtype=np.float32)
            batch = teacher.batch_of(features, masks, own, targets, returns, self._random)
            return Rollout(self, batch, self._wins, True)
        columns = masks, actions, log_probabilities, advantages, returns
        tensors = (torch.from_numpy(each).flatten(0, 1) for each in columns)
        return Rollout(self, PPOBatch(pack(features), *tensors), self._wins, False)

    def _step(self, actions: Int64s) -> tuple[Floats, Bools]:
        self._observations, rewards, ended, _, info = self._envs.step(actions)
        self._masks = info["action_mask"]
        if ended.any():
            self._wins += info["final_info"]["is_success"][ended].tolist()
        return rewards.astype(np.float32) * REWARD_SCALES.get(self._settings.reward, 1), ~ended


def generalised_advantages(
    rewards: Floats, values: Floats, discounts: Floats, gae_lambda: float
) -> Floats:
    """Return the generalised advantage estimates (GAE), by `[step, game]`.

    `values` has one more step than the other arrays. A discount of 0 marks the end of a game.
    """
    advantages = rewards + discounts * values[1:] - values[:-1]
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += gae_lambda * discounts[step] * advantages[step + 1]
    return advantages


@kernel
def sample(
    logits: Floats, masks: Bools, chances: Floats, actions: Int64s, log_probabilities: Floats
) -> None:
    """Draw each action from the softmax within its mask, given uniform random `chances`."""
    for row in range(len(actions)):
        highest, total = -math.inf, 0.0
        for action in range(ACTIONS):
            if masks[row, action]:
                highest = max(highest, logits[row, action])
        for action in range(ACTIONS):
            if masks[row, action]:
                total += math.exp(logits[row, action] - highest)
        left = chances[row] * total
        for action in range(ACTIONS):
            if masks[row, action] and not left < 0:
                actions[row] = action
                left -= math.exp(logits[row, action] - highest)
        log_probabilities[row] = logits[row, actions[row]] - highest - math.log(total)
