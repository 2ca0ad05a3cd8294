"""Stable-Baselines3 models as agents. Torch is imported only once a model is given or named."""

import sys
import threading
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from klondike_agents.interface import BatchedAgent, Policy, RankedMove, batch_of_one, rank_by_scores
from klondike_env.compiler.records import Bools, Floats, Int64s
from klondike_env.encoders.features import OBSERVATION_SIZE
from klondike_env.engine.actions import ACTIONS
from klondike_env.extras import needs_extra

# Torch rounds differently for each batch size, which would turn near ties, so it gets only this.
_BLOCK = 32
_one_caller = threading.Lock()  # a policy keeps its latest distribution in itself


def is_model(candidate: object) -> bool:
    """Whether `candidate` is an SB3 algorithm or policy."""
    policies = sys.modules.get("stable_baselines3.common.policies")
    return policies is not None and isinstance(_policy_of(candidate), policies.BasePolicy)


def load_model(path: Path) -> BatchedAgent:
    """The policy in a model zip, of whichever algorithm. A zip holds pickles, which run code."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is truncated or is not a zip file")
    with needs_extra("train"):
        from stable_baselines3.common.save_util import load_from_zip_file
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        spaces = data["observation_space"], data["action_space"]
        policy = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise ValueError(
            f"{path} is not a Stable-Baselines3 model that loads: {error!r}"
        ) from error
    return ModelAgent(policy)


class ModelAgent(BatchedAgent):
    """Plays the model's best action among those in the mask, also if it was trained without."""

    batch_size = 8 * _BLOCK

    def __init__(self, model: Any) -> None:
        self.name = type(model).__name__
        self.policy = _policy_of(model)
        observations, actions = self.policy.observation_space, self.policy.action_space
        if observations.shape != (OBSERVATION_SIZE,) or getattr(actions, "n", 0) != ACTIONS:
            raise ValueError(
                f"the model was made for observations of shape {observations.shape} and "
                f"{actions}; Klondike has ({OBSERVATION_SIZE},) and Discrete({ACTIONS})"
            )
        if hasattr(self.policy, "lstm_actor") or not (
            self._is_actor or hasattr(self.policy, "q_net")
        ):
            raise ValueError(
                f"{type(self.policy).__name__} is not a feed-forward actor or a DQN; "
                "wrap it in an object with reset(seed) and act(observation, mask)"
            )

    @property
    def runs_user_code(self) -> bool:
        return True

    def start(self, seeds: Int64s) -> Policy:
        return lambda games, observations, masks: self._scores(observations, masks).argmax(axis=1)

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        observations, masks = batch_of_one(observation, mask)
        scores = self._scores(observations, masks)[0]
        return rank_by_scores(scores, masks[0], logits=self._is_actor)

    @property
    def _is_actor(self) -> bool:
        return hasattr(self.policy, "get_distribution")

    def _scores(self, observations: Floats, masks: Bools) -> Floats:
        """Logits or Q-values, and minus infinity outside the masks."""
        padded = np.pad(observations, ((0, -len(observations) % _BLOCK), (0, 0)), "edge")
        blocks = padded.reshape(-1, _BLOCK, OBSERVATION_SIZE)
        scores = np.concatenate([self._forward(block) for block in blocks])
        return np.where(masks, scores[: len(masks)], np.float32(-np.inf))

    def _forward(self, block: Floats) -> Any:
        import torch

        with _one_caller, torch.no_grad():
            self.policy.set_training_mode(False)
            inputs = torch.as_tensor(block, device=self.policy.device)
            if self._is_actor:
                return self.policy.get_distribution(inputs).distribution.logits.cpu().numpy()
            return self.policy.q_net(inputs).cpu().numpy()


def _policy_of(model: object) -> Any:
    return getattr(model, "policy", model)
