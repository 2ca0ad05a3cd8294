"""Distillation before PPO: the policy learns to play the moves that a search player would."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.utils import update_learning_rate
from torch.nn.functional import mse_loss

from klondike_agents.learned.players import player_of
from klondike_agents.network.weights import Weights
from klondike_env import CONCEDE, Rules


class Teacher:
    """Plays a model's games with the weights in a file, and trains the model on the moves."""

    def __init__(self, path: str, model: MaskablePPO, rules: Rules, table: bool) -> None:
        weights = Weights.read(Path(path))
        weights.check_rules(rules, path)
        if table or weights.moves == "table":
            raise ValueError("a teacher teaches planning moves, not table moves")
        self._model: Any = model
        self._games = np.arange(model.n_envs)
        self._choose = player_of(weights).start(self._games)
        self._observations: Any = None
        self._starts = np.ones(model.n_envs, np.bool_)

    def distil(self, learning_rate: float) -> dict[str, float]:
        """One rollout and its updates. The value learns too, so that PPO can take over."""
        self._play()
        model, losses = self._model, []
        update_learning_rate(model.policy.optimizer, learning_rate)
        for _ in range(model.n_epochs):
            for batch in model.rollout_buffer.get(model.batch_size):
                values, log_probabilities, _ = model.policy.evaluate_actions(
                    batch.observations, batch.actions.long().flatten(), batch.action_masks
                )
                loss = -log_probabilities.mean()
                model.policy.optimizer.zero_grad()
                (loss + model.vf_coef * mse_loss(values.flatten(), batch.returns)).backward()
                model.policy.optimizer.step()
                losses.append(loss.item())
        return {"learning_rate": learning_rate, "lesson_loss": float(np.mean(losses))}

    def _play(self) -> None:
        env, buffer = self._model.env, self._model.rollout_buffer
        if self._observations is None:
            self._observations = env.reset()
        buffer.reset()
        while not buffer.full:
            observations, masks, values = self._observations, get_action_masks(env), self._values()
            actions = self._choose(self._games, observations, masks)
            masks[actions == CONCEDE] = np.arange(masks.shape[1]) == CONCEDE  # nothing to learn
            self._observations, rewards, dones, _ = env.step(actions)
            unused = torch.zeros(len(actions))
            buffer.add(
                observations, actions, rewards, self._starts, values, unused, action_masks=masks
            )
            self._starts = dones
        buffer.compute_returns_and_advantage(self._values(), self._starts)

    def _values(self) -> Any:
        with torch.no_grad():
            return self._model.policy.predict_values(torch.from_numpy(self._observations))
