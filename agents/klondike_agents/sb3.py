"""Stable-Baselines3 models as agents. Torch is imported only once a model is given or named."""

import io
import pickle
import sys
import threading
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from klondike_env import ACTIONS, Bools, Floats, Int64s
from klondike_env.checks import InputError, needs_extra
from klondike_env.encoders.registry import ENCODERS
from .inputs import InputCheck
from .interface import BatchedAgent, Policy, RankedMove, batch_of_one, rank_by_scores
from .network.weights import digest_arrays

# PyTorch rounds differently for each batch size, which could decide a near tie between two moves.
# So the policy always gets batches of this size.
_BLOCK = 32
_NORMALIZER = "vecnormalize.pkl"  # our addition to a model's zip, which SB3 ignores
_LOST = (
    "the model was trained under a VecNormalize that it no longer has: load it with that env, or "
    "name the file that VecNormalize.save wrote, as in model.zip:normalizer=vecnormalize.pkl"
)
_SCALED = (
    "the model was trained on observations that a wrapper scaled, and would get "
    "them unscaled: give a function that scales them and calls the model"
)
_one_caller = threading.Lock()  # an SB3 policy stores its latest distribution in itself


def is_model(candidate: object) -> bool:
    """Return whether `candidate` is an SB3 algorithm or policy."""
    policies = sys.modules.get("stable_baselines3.common.policies")
    return policies is not None and isinstance(_policy_of(candidate), policies.BasePolicy)


def model_zip(model: Any) -> bytes:
    """Return the zip that `model.save` writes, with the model's `VecNormalize` if it has one."""
    archive = io.BytesIO()
    model.save(archive)
    if normalizer := model.get_vec_normalize_env():
        with zipfile.ZipFile(archive, "a") as members:
            members.writestr(_NORMALIZER, pickle.dumps(normalizer))
    return archive.getvalue()


def load_model(path: Path, normalizer: str | Path | None = None) -> BatchedAgent:
    """Load the policy in a model's zip, of any algorithm. A zip holds pickles, which run code.

    `normalizer` is the file that `VecNormalize.save` wrote, for a model trained under one.
    """
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is truncated or is not a zip file")
    with needs_extra("train"):
        from stable_baselines3.common.save_util import load_from_zip_file
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        own_spaces = data["observation_space"], data["action_space"]
        policy = data["policy_class"](*own_spaces, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise InputError(
            f"{path} is not a Stable-Baselines3 model that loads: {error!r}"
        ) from error
    with zipfile.ZipFile(path) as members:
        file = zipfile.Path(members, _NORMALIZER) if normalizer is None else Path(str(normalizer))
        found = _read_normalizer(file) if normalizer is not None or file.exists() else None
    return ModelAgent(policy, {**data, "_vec_normalize_env": found})


class ModelAgent(BatchedAgent):
    """Plays an SB3 model's best action within the mask, even if it was trained without a mask.

    If `model` is a bare policy, `training` may give the attributes of the algorithm that trained
    it.
    """

    batch_size = 8 * _BLOCK

    def __init__(self, model: Any, training: Mapping[str, Any] | None = None) -> None:
        self.name, self.policy = type(model).__name__, _policy_of(model)
        training = training or vars(model)
        self.observation, self._mask_key = _observation_for(self.policy)
        self._normalizer = training.get("_vec_normalize_env")
        self._check_scaling(training)
        learned = vars((training.get("env") or self.policy).action_space)
        if "planning" in learned:
            self.plays = "planning" if learned["planning"] else "table"
        if "rules" in learned:
            self.trained_with = learned["rules"] | {"repeats": learned["repeats"]}
        if not (self._is_actor or hasattr(self.policy, "q_net")):
            raise InputError(
                f"{type(self.policy).__name__} is not an actor or a DQN; "
                "wrap it in an object with reset(seed) and act(observation, mask)"
            )

    def weights_digest(self) -> str:
        tensors = self.policy.state_dict().values()
        return digest_arrays(tensor.float().numpy(force=True) for tensor in tensors)

    @property
    def runs_user_code(self) -> bool:
        return True

    def start(self, seeds: Int64s) -> Policy:
        return _ModelGames(self, len(seeds))

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        observations, masks = batch_of_one(observation, mask, self.observation)
        memories = cast(_ModelGames, self.single_game or _ModelGames(self, 1)).memories
        (scores,), _ = self.scores(observations, masks, memories)
        return rank_by_scores(scores, masks[0], logits=self._is_actor)

    @property
    def _is_actor(self) -> bool:
        return hasattr(self.policy, "get_distribution")

    def scores(self, observations: Any, masks: Bools, memories: Floats) -> tuple[Floats, Floats]:
        """Return the logits or Q-values, minus infinity outside the masks, and the LSTM states."""
        count = len(masks)
        blocks = np.arange(count + -count % _BLOCK).clip(max=count - 1).reshape(-1, _BLOCK)
        parts = [self._forward(observations[rows], masks[rows], memories[rows]) for rows in blocks]
        scores, memories = (np.concatenate(part)[:count] for part in zip(*parts, strict=True))
        return np.where(masks, scores, np.float32(-np.inf)), memories

    def _forward(self, observations: NDArray[Any], masks: Bools, memories: Floats) -> Any:
        import torch

        from .network.pytorch.running import one_torch_thread

        given = {"obs": observations, self._mask_key: masks} if self._mask_key else observations
        with _one_caller, one_torch_thread(), torch.no_grad():
            self.policy.set_training_mode(False)
            scaled = self._normalizer.normalize_obs(given) if self._normalizer else given
            inputs, _ = self.policy.obs_to_tensor(scaled)
            if not self._is_actor:
                return self.policy.q_net(inputs).cpu().numpy(), memories
            if not memories.size:
                return self.policy.get_distribution(inputs).distribution.logits.cpu(), memories
            starts = torch.zeros(_BLOCK, device=self.policy.device)
            states = torch.from_numpy(memories).to(self.policy.device).movedim(0, 2).contiguous()
            moves, after = self.policy.get_distribution(inputs, tuple(states), starts)
            return moves.distribution.logits.cpu(), torch.stack(after).movedim(2, 0).cpu()

    def _check_scaling(self, training: Mapping[str, Any]) -> None:
        """Raise unless the model will get its observations scaled as they were in training."""
        last, ours = training.get("_last_obs"), ENCODERS[self.observation].space()
        had_normalizer = training.get("_last_original_obs") is not None
        if self._normalizer is not None:
            if _size(self._normalizer) != _size(self.policy):
                raise InputError("the normalizer is for another observation than the model")
        elif had_normalizer and (
            last is None or np.min(last["obs"] if self._mask_key else last) < 0
        ):
            raise InputError(_LOST)
        elif _range(_without_mask(self.policy.observation_space)[0]) != _range(ours):
            raise InputError(_SCALED)


class _ModelGames:
    """The policy of a batch. Each game has the two states of its LSTM, if the model has one."""

    def __init__(self, agent: ModelAgent, count: int) -> None:
        layers, _, units = getattr(agent.policy, "lstm_hidden_state_shape", (0, 0, 0))
        self._agent, self.memories = agent, np.zeros((count, 2, layers, units), np.float32)
        can_check = agent.plays != "either" and agent.observation == "features"
        self._check = InputCheck(agent, count) if can_check else None

    def __call__(self, games: Int64s, observations: NDArray[Any], masks: Bools) -> Any:
        if self._check:
            with self._check.lock:
                self._check(games, observations, masks)
        scores, self.memories[games] = self._agent.scores(observations, masks, self.memories[games])
        return scores.argmax(axis=1)


def _policy_of(model: object) -> Any:
    return getattr(model, "policy", model)


def _observation_for(policy: Any) -> tuple[str, str | None]:
    """Return the name of the observation that a policy takes, and its `mask_key` or None."""
    space, mask_key = _without_mask(policy.observation_space)
    # SB3 moves a picture's channels to the front, and VecNormalize changes a picture's bounds.
    shape = sorted(space.shape or [0])
    names = [name for name, encoder in ENCODERS.items() if sorted(encoder.shape) == shape]
    if len(names) > 1:
        names = [name for name in names if ENCODERS[name].space() == space]
    if not names or getattr(policy.action_space, "n", 0) != ACTIONS:
        raise InputError(
            f"the model was made for observations of shape {space.shape} and "
            f"{policy.action_space}; Klondike has Discrete({ACTIONS}), and the spaces of "
            f"{', '.join(ENCODERS)}. If a wrapper changed them, give a function that applies it"
        )
    return names[0], mask_key


def _without_mask(space: Any) -> tuple[Any, str | None]:
    if isinstance(space, spaces.Dict) and len(space) == 2 and "obs" in space.spaces:
        (mask_key,) = space.spaces.keys() - {"obs"}
        return space["obs"], mask_key
    return space, None


def _range(space: Any) -> tuple[float, float]:
    return space.low.min(), space.high.max()


def _size(holder: Any) -> int:
    return spaces.flatdim(holder.observation_space)


def _read_normalizer(file: Path | zipfile.Path) -> Any:
    """Unpickle a `VecNormalize` directly, since its own `load` would need an environment."""
    try:
        normalizer = pickle.loads(file.read_bytes())
    except Exception as error:
        raise InputError(f"{file} is not a VecNormalize that loads: {error!r}") from error
    if not hasattr(normalizer, "normalize_obs"):
        raise InputError(f"{file} holds a {type(normalizer).__name__}, not a VecNormalize")
    return normalizer
