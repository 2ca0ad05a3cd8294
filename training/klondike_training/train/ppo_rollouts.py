"""The games of our own PPO loop: shards of environments, each played by one thread at a time."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from klondike_agents.interface import BatchedAgent
from klondike_agents.network.features import Features, write_features_of
from klondike_agents.network.inference import Network
from klondike_env import KlondikeVectorEnv
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Bools, Floats, Int64s, Records
from klondike_env.engine.actions import ACTIONS, CONCEDE
from klondike_training.train.settings import PPOSettings

# The value shares its network with the policy, and would swamp it with returns in the hundreds.
REWARD_SCALES = {"standard": 1 / 300, "vegas": 1 / 100}


class Rollout(NamedTuple):
    """Each is `[step, game]`."""

    features: Records
    masks: Bools
    actions: Int64s
    log_probabilities: Floats
    advantages: Floats
    returns: Floats


class Shard:
    """A game ends when its patience runs out, so none is truncated."""

    def __init__(self, settings: PPOSettings, games: int, random: np.random.Generator) -> None:
        self._settings, self._random = settings, random
        self._envs = KlondikeVectorEnv(
            games,
            **vars(settings.rules()),
            planning=not settings.table,
            reward=settings.reward,
            patience=settings.patience,
            autoreset_mode="SameStep",
            max_episode_steps=None,
        )
        seeds = random.integers(2**63, 2**64, games, np.uint64)  # as deals, in no named set
        self._observations, info = self._envs.reset(seed=seeds.tolist())
        self._masks = info["action_mask"]
        self.wins: list[bool] = []  # of the games that ended in the latest rollout

    def roll_out(
        self, build_network: Callable[[], Network], teacher: BatchedAgent | None = None
    ) -> Rollout:
        """With a `teacher`, it chooses the moves."""
        settings, network, games = self._settings, build_network(), np.arange(self._envs.num_envs)
        shape = settings.rollout_steps, len(games)
        features = Features.array(math.prod(shape)).reshape(shape)
        masks, actions = np.empty((*shape, ACTIONS), np.bool_), np.empty(shape, np.int64)
        log_probabilities, rewards, goes_on = np.empty((3, *shape), np.float32)
        values = np.empty((shape[0] + 1, len(games)), np.float32)
        teach, self.wins = teacher.start(games) if teacher else None, []
        for step in range(shape[0]):
            write_features_of(self._observations, settings.network_version, features[step])
            values[step], logits = network(features[step])
            masks[step], chances = self._masks, self._random.random(len(games), np.float32)
            sample(logits, masks[step], chances, actions[step], log_probabilities[step])
            if teach:
                actions[step] = teach(games, self._observations, masks[step])
                masks[step, actions[step] == CONCEDE] = False  # nothing to learn
                masks[step, games, actions[step]] = True
            rewards[step], goes_on[step] = self._step(actions[step])
        last = Features.array(len(games))
        write_features_of(self._observations, settings.network_version, last)
        values[-1], _ = network(last)
        discounts = settings.gamma * goes_on
        advantages = generalised_advantages(rewards, values, discounts, settings.gae_lambda)
        returns = advantages + values[:-1]
        return Rollout(features, masks, actions, log_probabilities, advantages, returns)

    def _step(self, actions: Int64s) -> tuple[Floats, Bools]:
        self._observations, rewards, ended, _, info = self._envs.step(actions)
        self._masks = info["action_mask"]
        if ended.any():
            self.wins += info["final_info"]["is_success"][ended].tolist()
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
