"""A categorical distribution over the moves in a mask, for one `log_softmax`."""

from typing import Any, Self

import torch
from sb3_contrib.common.maskable.distributions import MaskableCategorical, MaskableDistribution
from torch import Tensor, nn

_MASKED = -1e8  # as sb3-contrib has it: minus infinity would make the entropy NaN


class MaskedDistribution(MaskableDistribution):
    """What sb3-contrib's does, without its three normalisations and its checks of arguments."""

    def __init__(self, logits: Tensor, masks: Any = None) -> None:
        self._logits = logits
        self.apply_masking(masks)

    def apply_masking(self, masks: Any = None) -> None:
        logits = self._logits
        if masks is not None:
            allowed = torch.as_tensor(masks, dtype=torch.bool, device=logits.device)
            logits = logits.where(allowed.reshape(logits.shape), _MASKED)
        self._log_probabilities = logits.log_softmax(1)

    @property
    def distribution(self) -> MaskableCategorical:  # type: ignore[override]
        return MaskableCategorical(logits=self._log_probabilities, validate_args=False)

    def log_prob(self, x: Tensor) -> Tensor:
        return self._log_probabilities.gather(1, x.long().reshape(-1, 1))[:, 0]

    def entropy(self) -> Tensor:
        return -(self._log_probabilities.softmax(1) * self._log_probabilities).sum(1)

    def sample(self) -> Tensor:
        cumulative = self._log_probabilities.detach().softmax(1).cumsum(1)
        chances = (1 - torch.rand_like(cumulative[:, :1])) * cumulative[:, -1:]
        return torch.searchsorted(cumulative, chances)[:, 0]

    def mode(self) -> Tensor:
        return self._log_probabilities.argmax(1)

    def proba_distribution_net(self, *args: Any, **kwargs: Any) -> nn.Module:
        return nn.Identity()

    def proba_distribution(self, action_logits: Tensor) -> Self:
        return type(self)(action_logits)

    def actions_from_params(self, action_logits: Tensor, deterministic: bool = False) -> Tensor:
        return self.proba_distribution(action_logits).get_actions(deterministic)

    def log_prob_from_params(self, action_logits: Tensor) -> tuple[Tensor, Tensor]:
        distribution = self.proba_distribution(action_logits)
        actions = distribution.sample()
        return actions, distribution.log_prob(actions)
