"""A card network as a Stable-Baselines3 policy."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from klondike_agents.network.architectures import ARCHITECTURES, architecture_of, find_definition
from klondike_agents.network.features import NETWORK_VERSION, features_of
from klondike_agents.network.pytorch.inputs import WORDS, pack
from klondike_agents.network.pytorch.running import build_module
from klondike_env.checks import check_integer
from klondike_env.encoders.features import OBSERVATION_SIZE
from klondike_env.engine.actions import ACTIONS
from klondike_training.train.accelerator import differentiable
from klondike_training.train.masked_distribution import MaskedDistribution
from klondike_training.train.threads import Threads


class CardPolicy(MaskableActorCriticPolicy):
    """A network over the card features, for `MaskablePPO(CardPolicy, env)`.

    It works out the features from the observation, which must reach it unchanged.

    Args:
        rounds: An alias of `layers`, for the default network.
        network: `"small"`, `"wide"`, or your own `nn.Module` as a class, an instance or
            `"file.py:Class"`. The default is the small network in its first version.
        layers: Of message passing.
        width: The wide network's units for each card.
        keywords: Those of any SB3 policy.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        rounds: int = 1,
        *,
        network: Any = None,
        layers: int | None = None,
        width: int | None = None,
        **keywords: Any,
    ) -> None:
        is_packed = observation_space.shape == (WORDS,) and observation_space.dtype == np.int64
        is_ours = is_packed or observation_space.shape == (OBSERVATION_SIZE,)
        if not is_ours or getattr(action_space, "n", 0) != ACTIONS:
            raise ValueError("CardPolicy needs the unchanged spaces of a Klondike environment")
        layers = rounds if layers is None and network is None else layers
        self.rounds = layers
        self._asked = {"network": network, "layers": layers, "width": width}
        self._version = 1 if network is None else NETWORK_VERSION
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        definition = find_definition(self._asked["network"] or "small")
        named = ARCHITECTURES.get(architecture_of(definition))
        sizes = dict(named.sizes) if named and isinstance(definition, type) else {}
        for name in ("layers", "width"):
            if self._asked[name] is not None:
                sizes[name] = check_integer(name, self._asked[name], 1, 4096)
        self.network = build_module(definition, True, self._version, sizes)
        self.action_net = nn.Identity()  # the network gives logits
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)
        self._threads: Threads | None = None

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._asked

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, distribution = self._judge(obs, action_masks)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        values, distribution = self._judge(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskedDistribution:
        return self._judge(obs, action_masks)[1]

    def predict_values(self, obs: Any) -> Tensor:
        return self._judge(obs, None)[0]

    def _judge(self, observations: Tensor, masks: Any) -> tuple[Tensor, MaskedDistribution]:
        if self.observation_space.shape == (WORDS,):
            packed = observations.to(torch.int64)
        else:
            rows = np.ascontiguousarray(observations.numpy(force=True), np.float32)
            packed = pack(features_of(rows.reshape(-1, OBSERVATION_SIZE), self._version))
        values, logits = differentiable(self.network, packed, self._threads)
        return values[:, None], MaskedDistribution(logits, masks)
