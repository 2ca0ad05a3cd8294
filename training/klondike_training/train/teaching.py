"""What a policy learns from a teacher: at each step, a probability for each move."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from klondike_agents.learned.afterstates import afterstate_worths
from klondike_agents.learned.players import player_of
from klondike_agents.network.features import features_of
from klondike_agents.network.pytorch.running import pack
from klondike_agents.network.weights import Weights
from klondike_env import ACTIONS, CONCEDE, Bools, Floats, Int64s
from klondike_env.compiler.records import Records
from .architecture import Architecture

# From observations and masks, the logits of a lesson and the moves that it chooses among.
Advice: TypeAlias = Callable[[Floats, Bools], tuple[Floats, Bools]]

_WORTH_OF_A_LOGIT = 0.005
_UNLISTED = 0.02  # how far below the best a move counts that the search would not try


class Lessons(NamedTuple):
    """Tensors with a row for some of the steps that a teacher played."""

    features: Tensor
    masks: Tensor
    probabilities: Tensor
    weights: Tensor  # how many steps each stands for
    returns: Tensor


class Teacher(ABC):
    least_chance = 1.0  # that a step is learned from

    @abstractmethod
    def start(self, games: Int64s) -> Advice:
        """For one thread."""

    def lessons(
        self,
        features: Records,
        masks: Bools,
        own: Floats,
        advised: Floats,
        returns: Floats,
        random: np.random.Generator,
    ) -> Lessons:
        """Of a rollout: a step is likelier the further the policy's `own` logits are off."""
        policy, lesson = (softmax(np.where(masks, each, -np.inf), -1) for each in (own, advised))
        chances = np.abs(lesson - policy).sum(-1).clip(self.least_chance, 1)
        is_kept = random.random(chances.shape) < chances
        columns = (
            torch.from_numpy(each[is_kept]) for each in (masks, lesson, 1 / chances, returns)
        )
        return Lessons(pack(features[is_kept]), *columns)


class Demonstrator(Teacher):
    """Shows the one move that the teacher plays. Where it concedes, there is nothing to learn."""

    def __init__(self, teacher: Weights) -> None:
        self._player = player_of(teacher)

    def start(self, games: Int64s) -> Advice:
        policy = self._player.start(games)

        def advice(observations: Floats, masks: Bools) -> tuple[Floats, Bools]:
            played = policy(games, observations, masks)[:, None]
            is_played, has_others = played == np.arange(ACTIONS), played != CONCEDE
            return np.where(is_played, np.float32(0), -np.inf), is_played | masks & has_others

        return advice


class Critic(Teacher):
    """Tilts a trained policy towards the moves whose afterstates a value prefers.

    The two err in different places, so together they play better than either.
    """

    least_chance = 0.1  # since the policy has little to learn at most steps

    def __init__(self, value: Weights, policy: Weights, definition: Any) -> None:
        self._value, self._policy, self._definition = value, policy, definition

    def start(self, games: Int64s) -> Advice:
        value = self._value.network(self._value.own_definition())
        policy, for_dollars = self._policy.network(self._definition), self._value.objective != "win"

        def advice(observations: Floats, masks: Bools) -> tuple[Floats, Bools]:
            worths = afterstate_worths(value, for_dollars, observations, masks)
            worths -= worths.max(axis=1, keepdims=True)
            worths[np.isinf(worths)] = -_UNLISTED
            _, logits = policy(features_of(observations))
            return logits + worths / _WORTH_OF_A_LOGIT, masks

        return advice


def teacher_for(architecture: Architecture, weights: Weights) -> Teacher:
    """A value is a critic if the run starts from a policy for the same game."""
    start, same_game = architecture.start, ("policy", architecture.env_id)
    if start and (start.kind, start.env_id) == same_game and weights.kind == "value":
        return Critic(weights, start, architecture.own_definition)
    return Demonstrator(weights)
