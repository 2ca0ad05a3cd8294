"""Distillation for `train ppo`: a teacher gives the policy a target distribution over the moves."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import kl_div

from klondike_agents.learned.afterstates import afterstate_returns
from klondike_agents.learned.players import player_of
from klondike_agents.network.features import features_of
from klondike_agents.network.pytorch.running import pack
from klondike_agents.network.weights import Weights
from klondike_env import ACTIONS, CONCEDE, Bools, Floats, Int64s
from klondike_env.compiler.records import Records
from .architecture import Architecture
from .card_policy import MASKED, MaskedDistribution

# From observations and their masks to the logits of the distillation targets, and the masks of the
# moves that those targets range over.
TargetLogits: TypeAlias = Callable[[Floats, Bools], tuple[Floats, Bools]]

_RETURN_PER_LOGIT = 0.01  # one point of win probability raises a move's logit by 1
_UNLISTED = 0.02  # a move that the search would not try counts as this much worse than the best
_FULL_DIVERGENCE = 2.0  # a step at which the policy is this far from the target is always kept


class DistillationBatch(NamedTuple):
    """A sample of the steps of a rollout. Each tensor has a row for each step."""

    features: Tensor
    masks: Tensor
    targets: Tensor  # the log probabilities of the distillation target
    weights: Tensor  # the importance weights: how many steps each row stands for
    returns: Tensor


class Teacher(ABC):
    """Gives the distillation target at each step, and says how far a policy is from it."""

    plays: bool  # whether the moves of a rollout are sampled from the target, not from the policy
    least_chance: float  # the lowest probability with which a step is kept for learning

    @abstractmethod
    def start(self, games: Int64s) -> TargetLogits:
        """Return the function that computes the targets for these games, on one thread."""

    @abstractmethod
    def divergence(self, policy: Tensor, targets: Tensor) -> Tensor:
        """Return the loss at each step, from the log probabilities of all actions."""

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
        allowed = torch.from_numpy(masks).flatten(0, -2)
        policy, target = (
            MaskedDistribution(torch.from_numpy(each).flatten(0, -2), allowed).log_probabilities
            for each in (own, targets)
        )
        chances = (self.divergence(policy, target) / _FULL_DIVERGENCE).clip(self.least_chance, 1)
        is_kept = random.random(len(chances)) < chances.numpy()
        columns = allowed, target, 1 / chances, torch.from_numpy(returns).flatten()
        kept = pack(features.reshape(-1)[is_kept])
        return DistillationBatch(kept, *(each[torch.from_numpy(is_kept)] for each in columns))


class CloningTeacher(Teacher):
    """Behaviour cloning: the target is the one move that the teacher plays.

    Where the teacher concedes, the other moves are masked, so the policy learns nothing there.
    """

    plays, least_chance = True, 1.0

    def __init__(self, teacher: Weights) -> None:
        self._player = player_of(teacher)

    def start(self, games: Int64s) -> TargetLogits:
        policy = self._player.start(games)

        def target_logits(observations: Floats, masks: Bools) -> tuple[Floats, Bools]:
            played = policy(games, observations, masks)[:, None]
            is_played, has_others = played == np.arange(ACTIONS), played != CONCEDE
            return np.where(is_played, np.float32(0), MASKED), is_played | masks & has_others

        return target_logits

    def divergence(self, policy: Tensor, targets: Tensor) -> Tensor:
        """Return the KL divergence of the target from the policy, which is the cross-entropy."""
        return kl_div(policy, targets, reduction="none", log_target=True).sum(1)


class ValueGuidedTeacher(Teacher):
    """Improves a trained policy with a value network's estimates of the afterstates.

    The target is the policy's logits plus 100 times the estimate after each move. The two networks
    make different mistakes, so the target plays better than either of them. The policy plays the
    games itself, and so learns about the positions that its own mistakes lead to.
    """

    plays = False
    least_chance = 0.08  # at most steps the policy is already close to the target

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

    def divergence(self, policy: Tensor, targets: Tensor) -> Tensor:
        """Return the reverse KL divergence, in which a wrong move counts by how much it loses."""
        return kl_div(targets, policy, reduction="none", log_target=True).sum(1)


def teacher_for(architecture: Architecture, weights: Weights) -> Teacher:
    """Return the teacher. A value network guides a starting policy for the same game, if any."""
    start, rules = architecture.start, architecture.settings.rules()
    is_policy = start and (start.kind, start.env_id) == ("policy", architecture.env_id)
    # The rules on worrying back and splitting runs may differ, since they change few moves.
    is_same_game = start and start.rules.draw == rules.draw and start.knows_limit(rules.passes)
    if start and is_policy and is_same_game and weights.kind == "value":
        return ValueGuidedTeacher(weights, start, architecture.own_definition)
    return CloningTeacher(weights)
