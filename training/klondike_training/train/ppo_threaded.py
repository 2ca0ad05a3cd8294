"""Our own PPO, for the loop of `pipeline.py`. It distils teachers too."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import kl_div, mse_loss

from klondike_agents.network.features import Features, features_of
from klondike_agents.network.pytorch.running import pack
from klondike_agents.network.weights import Network
from klondike_env import ACTIONS, Bools, Floats, Int64s, KlondikeVectorEnv
from klondike_env.compiler.jit import kernel
from .card_policy import MaskedDistribution
from .devices import Forward
from .pipeline import Pipeline, Played
from .settings import PPOSettings
from .teaching import Lessons, Teacher
from .training import Training

# The value shares its network with the policy, and would swamp it with returns in the hundreds.
REWARD_SCALES = {"standard": 1 / 300, "vegas": 1 / 100}


class Rollout(NamedTuple):
    """Tensors with a row for each step of each game."""

    features: Tensor
    masks: Tensor
    actions: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor


class PolicyGames:
    """A game ends when its patience runs out, so none is truncated."""

    def __init__(self, settings: PPOSettings, games: int, random: np.random.Generator) -> None:
        self._settings, self._random = settings, random
        self._envs = KlondikeVectorEnv(
            games,
            **vars(settings.rules()),
            planning=not settings.table,
            reward=settings.reward,
            deals=settings.pool(),
            patience=settings.patience,
            autoreset_mode="SameStep",
            max_episode_steps=None,
        )
        seeds = random.integers(2**63, 2**64, games, np.uint64)  # as deals, in no named set
        self._observations, info = self._envs.reset(seed=seeds.tolist())
        self._masks = info["action_mask"]
        self._wins: list[bool] = []  # of the games that ended in this rollout

    def roll_out(
        self, build_network: Callable[[], Network], teacher: Teacher | None = None
    ) -> Played:
        """With a `teacher`, it chooses the moves."""
        settings, network, games = self._settings, build_network(), np.arange(self._envs.num_envs)
        shape = settings.rollout_steps, len(games)
        features = Features.array(math.prod(shape)).reshape(shape)
        masks, actions = np.empty((*shape, ACTIONS), np.bool_), np.empty(shape, np.int64)
        log_probabilities, rewards, goes_on = np.empty((3, *shape), np.float32)
        values = np.empty((shape[0] + 1, len(games)), np.float32)
        own_and_advised: list[tuple[Floats, Floats]] = []
        advise, self._wins = teacher.start(games) if teacher else None, []
        for step in range(shape[0]):
            features[step] = features_of(self._observations)
            values[step], logits = network(features[step])
            masks[step], chances = self._masks, self._random.random(len(games), np.float32)
            if advise:
                advised, masks[step] = advise(self._observations, self._masks)
                own_and_advised.append((logits.copy(), advised))
                logits = advised.astype(np.float32)
            sample(logits, masks[step], chances, actions[step], log_probabilities[step])
            rewards[step], goes_on[step] = self._step(actions[step])
        values[-1], _ = network(features_of(self._observations))
        discounts = settings.gamma * goes_on
        advantages = generalised_advantages(rewards, values, discounts, settings.gae_lambda)
        returns = advantages + values[:-1]
        if teacher:
            own, advised = np.stack(own_and_advised, axis=1, dtype=np.float32)
            lessons = teacher.lessons(features, masks, own, advised, returns, self._random)
            return Played(self, lessons, self._wins, True)
        columns = masks, actions, log_probabilities, advantages, returns
        rollout = pack(features), *(torch.from_numpy(each).flatten(0, 1) for each in columns)
        return Played(self, rollout, self._wins, False)

    def _step(self, actions: Int64s) -> tuple[Floats, Bools]:
        self._observations, rewards, ended, _, info = self._envs.step(actions)
        self._masks = info["action_mask"]
        if ended.any():
            self._wins += info["final_info"]["is_success"][ended].tolist()
        return rewards.astype(np.float32) * REWARD_SCALES.get(self._settings.reward, 1), ~ended


def generalised_advantages(
    rewards: Floats, values: Floats, discounts: Floats, gae_lambda: float
) -> Floats:
    """`values` has one more step than the others. A discount of 0 marks the end of a game."""
    advantages = rewards + discounts * values[1:] - values[:-1]
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += gae_lambda * discounts[step] * advantages[step + 1]
    return advantages


@kernel
def sample(
    logits: Floats, masks: Bools, chances: Floats, actions: Int64s, log_probabilities: Floats
) -> None:
    """Draw each action from the softmax within its mask, by a uniform number in `chances`."""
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


MAX_GRADIENT_NORM = 0.5


class ThreadedPPO:
    def __init__(
        self,
        training: Training,
        settings: PPOSettings,
        players: Executor,
        random: np.random.Generator,
    ) -> None:
        self._settings, self._model = settings, training.model
        parts = np.array_split(range(settings.games), min(settings.shards, settings.games))
        shards = [PolicyGames(settings, len(part), random.spawn(1)[0]) for part in parts]
        self._pipeline = Pipeline(training, players, shards, len(parts[0]), random)

    def improve(self, learning_rate: float, teacher: Teacher | None) -> dict[str, float]:
        """One rollout and its updates. With a teacher the value learns too, for PPO."""
        played = self._pipeline.play(lambda maker, shard: shard.roll_out(maker, teacher))
        gradients = self._imitate if played.is_taught else self._reinforce
        losses = self._pipeline.learn(
            gradients, played.columns, learning_rate, self._settings.epochs
        )
        wins = [] if played.is_taught else played.results
        return losses | ({"training_win_rate": fmean(wins)} if wins else {})

    def _reinforce(self, forward: Forward, columns: Sequence[Tensor]) -> dict[str, Tensor]:
        batch, clip = Rollout(*columns), self._settings.clip_range
        values, logits = forward(batch.features)
        policy = MaskedDistribution(logits, batch.masks)
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
        log_ratio = policy.log_prob(batch.actions) - batch.log_probabilities
        ratio, entropy = log_ratio.exp(), policy.entropy().mean()
        gain = torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)).mean()
        loss = -gain - self._settings.entropy_weight * entropy
        record = {"approx_kl": (ratio - 1 - log_ratio).mean(), "entropy_loss": -entropy}
        return record | self._backward(loss, mse_loss(values, batch.returns))

    def _imitate(self, forward: Forward, columns: Sequence[Tensor]) -> dict[str, Tensor]:
        batch = Lessons(*columns)
        values, logits = forward(batch.features)
        policy = MaskedDistribution(logits, batch.masks).log_probabilities
        shares = batch.weights / batch.weights.sum()
        loss = shares @ kl_div(policy, batch.probabilities, reduction="none").sum(1)
        return {"lesson_loss": loss} | self._backward(loss, shares @ (values - batch.returns) ** 2)

    def _backward(self, policy_loss: Tensor, value_loss: Tensor) -> dict[str, Tensor]:
        (policy_loss + self._settings.value_weight * value_loss).backward()
        nn.utils.clip_grad_norm_(self._model.parameters(), MAX_GRADIENT_NORM)
        return {"value_loss": value_loss}
