"""The card network as a Stable-Baselines3 policy."""

from typing import Any

import numpy as np
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from klondike_agents.network.features import features_of
from klondike_agents.network.small import MOST_LAYERS
from klondike_env.checks import check_integer
from klondike_env.encoders.features import OBSERVATION_SIZE
from klondike_env.engine.actions import ACTIONS
from klondike_training.train.card_network import CardNetwork


class CardPolicy(MaskableActorCriticPolicy):
    """One small network shared by all 52 cards, for `MaskablePPO(CardPolicy, env)`.

    It works out its own features from the observation, which must reach it unchanged. `layers`
    counts its layers of message passing; `rounds` is an alias.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        rounds: int = 1,
        *,
        layers: int | None = None,
        **keywords: Any,
    ) -> None:
        if (observation_space.shape, getattr(action_space, "n", 0)) != (
            (OBSERVATION_SIZE,),
            ACTIONS,
        ):
            raise ValueError("CardPolicy needs the unchanged spaces of a Klondike environment")
        self.layers = self.rounds = check_integer(
            "layers", rounds if layers is None else layers, 1, MOST_LAYERS
        )
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = CardNetwork(self.layers, policy=True)
        self.action_net = nn.Identity()  # the network gives logits
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"layers": self.layers}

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

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self._judge(obs, action_masks)[1]

    def predict_values(self, obs: Any) -> Tensor:
        return self._judge(obs, None)[0]

    def _judge(self, observations: Tensor, masks: Any) -> tuple[Tensor, MaskableDistribution]:
        rows = np.ascontiguousarray(observations.numpy(force=True), np.float32)
        values, logits = self.network(features_of(rows.reshape(-1, OBSERVATION_SIZE)))
        distribution = self._get_action_dist_from_latent(logits)
        if masks is not None:
            distribution.apply_masking(masks)
        return values[:, None], distribution
