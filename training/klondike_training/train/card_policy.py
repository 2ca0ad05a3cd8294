"""`CardPolicy`: a network over the card features, as a Stable-Baselines3 policy."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.distributions import Categorical

from klondike_agents.network.features import NETWORK_VERSION
from klondike_agents.network.migrations import features_for
from klondike_agents.network.pytorch.running import WORDS, build_module, pack
from klondike_agents.network.weights import ARCHITECTURES, architecture_of, find_definition
from klondike_env import ACTIONS, OBSERVATION_SIZE
from klondike_env.checks import InputError, check_integer
from klondike_env.envs.threads import Threads
from .compiled_gradients import differentiable
from .migrations import stored_layers, upgrade_optimizer, upgrade_policy

MASKED = -1e8  # a masked action's logit, as in sb3-contrib; minus infinity gives a NaN entropy


class MaskedDistribution(MaskableCategoricalDistribution):
    """sb3-contrib's masked distribution, made faster by normalising once and checking nothing."""

    def __init__(self, logits: Tensor, masks: Any = None) -> None:
        self._logits = logits
        self.apply_masking(masks)

    def apply_masking(self, masks: Any = None) -> None:
        logits = self._logits
        if masks is not None:
            allowed = torch.as_tensor(masks, dtype=torch.bool, device=logits.device)
            logits = logits.where(allowed.reshape(logits.shape), MASKED)
        self.log_probabilities = logits.log_softmax(1)

    @property
    def distribution(self) -> Categorical:  # type: ignore[override]
        return Categorical(logits=self.log_probabilities, validate_args=False)

    def log_prob(self, x: Tensor) -> Tensor:
        return self.log_probabilities.gather(1, x.long().reshape(-1, 1))[:, 0]

    def entropy(self) -> Tensor:
        return -(self.log_probabilities.softmax(1) * self.log_probabilities).sum(1)

    def sample(self) -> Tensor:
        cumulative = self.log_probabilities.detach().softmax(1).cumsum(1)
        chances = (1 - torch.rand_like(cumulative[:, :1])) * cumulative[:, -1:]
        return torch.searchsorted(cumulative, chances)[:, 0]

    def mode(self) -> Tensor:
        return self.log_probabilities.argmax(1)


class CardPolicy(MaskableActorCriticPolicy):
    """A policy for MaskablePPO whose network shares its weights among the 52 cards.

    It computes the card features from the `"features"` observation, which must reach it unchanged,
    so do not wrap the environment in `VecNormalize`. Pass its arguments as `policy_kwargs`.

    Args:
        network: `"small"`, `"wide"`, or your own `nn.Module` as a class, an instance or
            `"file.py:Class"`. The default is the small network with one layer.
        layers: The number of message-passing layers.
        width: The wide network's number of units for each card.
        keywords: Those of any SB3 policy.

    Example:
        ```python
        model = MaskablePPO(CardPolicy, env, policy_kwargs={"layers": 2})
        ```
    """

    network_version: Tensor

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        network: Any = None,
        layers: int | None = None,
        width: int | None = None,
        **keywords: Any,
    ) -> None:
        is_packed = observation_space.shape == (WORDS,) and observation_space.dtype == np.int64
        is_ours = is_packed or observation_space.shape == (OBSERVATION_SIZE,)
        if not is_ours or getattr(action_space, "n", 0) != ACTIONS:
            raise InputError("CardPolicy needs the unchanged spaces of a Klondike environment")
        layers = stored_layers(keywords) or (1 if layers is None and network is None else layers)
        self._asked = {"network": network, "layers": layers, "width": width}
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        definition = find_definition(self._asked["network"] or "small")
        named = ARCHITECTURES.get(architecture_of(definition))
        sizes = dict(named.sizes) if named and isinstance(definition, type) else {}
        for name in ("layers", "width"):
            if self._asked[name] is not None:
                sizes[name] = check_integer(name, self._asked[name], 1, 4096)
        self.network = build_module(definition, True, sizes)
        self.register_buffer("network_version", torch.tensor(NETWORK_VERSION))
        self.action_net = nn.Identity()  # the network already gives the logits
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)
        self.optimizer.register_load_state_dict_pre_hook(partial(upgrade_optimizer, self.network))
        self.threads = Threads()

    def load_state_dict(self, state_dict: Mapping[str, Any], *how: Any, **keywords: Any) -> Any:
        return super().load_state_dict(upgrade_policy(state_dict, self.network), *how, **keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._asked

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, distribution = self._values_and_policy(obs, action_masks)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        values, distribution = self._values_and_policy(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskedDistribution:
        return self._values_and_policy(obs, action_masks)[1]

    def predict_values(self, obs: Any) -> Tensor:
        return self._values_and_policy(obs, None)[0]

    def _values_and_policy(
        self, observations: Tensor, masks: Any
    ) -> tuple[Tensor, MaskedDistribution]:
        if self.observation_space.shape == (WORDS,):
            packed = observations.to(torch.int64)
        else:
            rows = np.ascontiguousarray(observations.numpy(force=True), np.float32)
            packed = pack(
                features_for(int(self.network_version))(rows.reshape(-1, OBSERVATION_SIZE))
            )
        values, logits = differentiable(self.network, packed, self.threads)
        return values[:, None], MaskedDistribution(logits, masks)
