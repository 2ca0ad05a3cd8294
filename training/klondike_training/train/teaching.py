"""Distillation for `train ppo`: a teacher gives the policy a target distribution over the moves."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from klondike_agents.learned.afterstates import afterstate_returns
from klondike_agents.learned.players import player_of
from klondike_agents.network.features import features_of
from klondike_agents.network.pytorch.running import pack
from klondike_agents.network.weights import Weights
from klondike_env import ACTIONS, CONCEDE, Bools, Floats, Int64s
from klondike_env.compiler.records import Records
from .architecture import Architecture

# From observations and their masks to the logits of the distillation targets, and the masks of the
# moves that those targets range over.
TargetLogits: TypeAlias = Callable[[Floats, Bools], tuple[Floats, Bools]]

_RETURN_PER_LOGIT = 0.005  # half a point of win probability raises a move's logit by 1
_UNLISTED = 0.02  # a move that the search would not try counts as this much worse than the best


class DistillationBatch(NamedTuple):
    """A sample of the steps that a teacher played. Each tensor has a row for each step."""

    features: Tensor
    masks: Tensor
    probabilities: Tensor  # the distillation target
    weights: Tensor  # the importance weights: how many steps each row stands for
    returns: Tensor


class Teacher(ABC):
    """Gives the distillation target at each step. Moves are sampled from that target too."""

    least_chance = 1.0  # the lowest probability with which a step is kept for learning

    @abstractmethod
    def start(self, games: Int64s) -> TargetLogits:
        """Return the function that computes the targets for these games, on one thread."""

    def batch_of(
        self,
        features: Records,
        masks: Bools,
        own: Floats,
        targets: Floats,
        returns: Floats,
        random: np.random.Generator,
    ) -> DistillationBatch:
        """Sample steps of a rollout, preferring those where the policy's `own` logits are off."""
        policy, target = (softmax(np.where(masks, each, -np.inf), -1) for each in (own, targets))
        chances = np.abs(target - policy).sum(-1).clip(self.least_chance, 1)
        is_kept = random.random(chances.shape) < chances
        columns = (
            torch.from_numpy(each[is_kept]) for each in (masks, target, 1 / chances, returns)
        )
        return DistillationBatch(pack(features[is_kept]), *columns)


class CloningTeacher(Teacher):
    """Behaviour cloning: the target is the one move that the teacher plays.

    Where the teacher concedes, the other moves are masked, so the policy learns nothing there.
    """

    def __init__(self, teacher: Weights) -> None:
        self._player = player_of(teacher)

    def start(self, games: Int64s) -> TargetLogits:
        policy = self._player.start(games)

        def target_logits(observations: Floats, masks: Bools) -> tuple[Floats, Bools]:
            played = policy(games, observations, masks)[:, None]
            is_played, has_others = played == np.arange(ACTIONS), played != CONCEDE
            return np.where(is_played, np.float32(0), -np.inf), is_played | masks & has_others

        return target_logits


class ValueGuidedTeacher(Teacher):
    """Improves a trained policy with a value network's estimates of the afterstates.

    The target is the policy's logits plus 200 times the estimate after each move. The two networks
    make different mistakes, so the target plays better than either of them.
    """

    least_chance = 0.1  # at most steps the policy is already close to the target

    def __init__(self, value: Weights, policy: Weights, definition: Any) -> None:
        self._value, self._policy, self._definition = value, policy, definition

    def start(self, games: Int64s) -> TargetLogits:
        value = self._value.network(self._value.own_definition())
        policy, for_dollars = self._policy.network(self._definition), self._value.objective != "win"

        def target_logits(observations: Floats, masks: Bools) -> tuple[Floats, Bools]:
            returns = afterstate_returns(value, for_dollars, observations, masks)
            returns -= returns.max(axis=1, keepdims=True)
            returns[np.isinf(returns)] = -_UNLISTED
            _, logits = policy(features_of(observations))
            return logits + returns / _RETURN_PER_LOGIT, masks

        return target_logits


def teacher_for(architecture: Architecture, weights: Weights) -> Teacher:
    """Return the teacher. A value network guides a starting policy for the same game, if any."""
    start, rules = architecture.start, architecture.settings.rules()
    is_policy = start and (start.kind, start.env_id) == ("policy", architecture.env_id)
    # The rule on worrying back may differ, since it changes few of a policy's moves.
    is_same_game = start and start.rules.replace(worry_back=rules.worry_back) == rules
    if start and is_policy and is_same_game and weights.kind == "value":
        return ValueGuidedTeacher(weights, start, architecture.own_definition)
    return CloningTeacher(weights)
