"""TD(λ) on afterstates: play a few steps of many games, learn from each step once, and repeat."""

from concurrent.futures import Executor
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from klondike_agents.network.pytorch.inputs import pack
from klondike_agents.network.weights import Weights
from klondike_env.compiler.records import Floats, Records
from klondike_env.engine.cards import CARDS
from klondike_env.engine.scoring import VEGAS_PER_CARD, VEGAS_STAKE
from klondike_training.train.accelerator import Accelerator, is_accelerated
from klondike_training.train.afterstate_games import PlaySettings, new_shard, roll_out
from klondike_training.train.device_network import device_of, run_on_device, send
from klondike_training.train.models import Blueprint
from klondike_training.train.optimizers import MuonAdamW
from klondike_training.train.run_logger import RunLogger
from klondike_training.train.settings import AfterstateSettings
from klondike_training.train.threads import Threads


class AfterstateTrainer:
    """The games and each batch are cut into `shards`, so no result depends on the workers."""

    def __init__(self, settings: AfterstateSettings, blueprint: Blueprint, device: torch.device):
        self.settings, self.blueprint = settings, blueprint
        self.model = blueprint.build().to(device)
        self.optimizer = MuonAdamW(self.model, settings.weight_decay)

    def weights(self) -> Weights:
        return self.blueprint.weights(self.model)

    def run(self, logger: RunLogger, players: Executor, threads: Threads) -> None:
        settings = self.settings
        random = np.random.default_rng([settings.seed, logger.steps])
        seeds = random.integers(2**63, size=settings.games)
        parts = np.array_split(seeds, min(settings.shards, settings.games))
        shards = [new_shard(settings.rules(), part) for part in parts]
        for_dollars = settings.objective == "vegas"
        play = PlaySettings(for_dollars, settings.choose_temperature(), settings.td_lambda)
        while logger.remaining:
            task = partial(roll_out, self.blueprint.actor(self.model), play, settings.rollout_steps)
            rollouts = [each.result() for each in [players.submit(task, shard) for shard in shards]]
            shards, features, targets, results = (
                list(part) for part in zip(*rollouts, strict=True)
            )
            rate = settings.learning_rate * min(logger.remaining / settings.decay_share, 1)
            all_targets = np.concatenate(targets)
            loss = self._learn(_joined(features), all_targets, rate, random, threads)
            statistics = {"loss": loss, "learning_rate": rate}
            logger.advance(len(all_targets), statistics | self._outcome(np.concatenate(results)))

    def _learn(
        self,
        features: Records,
        targets: Floats,
        rate: float,
        random: np.random.Generator,
        threads: Threads,
    ) -> float:
        """Returns the mean loss."""
        self.model.train()
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        order, loss = random.permutation(len(targets)), torch.zeros(())
        for batch in np.array_split(order, max(round(len(order) / self.settings.batch_size), 1)):
            if len(batch):
                loss = loss + self._write_gradients(features.take(batch), targets[batch], threads)
                self.optimizer.step()
        return float(loss) / max(len(order), 1)

    def _write_gradients(self, features: Records, targets: Floats, threads: Threads) -> Tensor:
        """Of the mean loss. Returns the summed loss."""
        learned = [each for each in self.model.parameters() if each.requires_grad]

        def autograd(rows: slice) -> tuple[Tensor, ...]:
            values, _ = run_on_device(self.model, pack(features[rows]))
            wanted = send(torch.from_numpy(targets[rows]), values.device)
            loss = binary_cross_entropy_with_logits(values, wanted, reduction="sum")
            return loss.detach(), *torch.autograd.grad(loss, learned, materialize_grads=True)

        if is_accelerated(self.model):
            loss, *gradients = Accelerator(self.model, threads).cross_entropy(features, targets)
        else:
            on_cpu = device_of(self.model).type == "cpu"
            parts = (threads if on_cpu else Threads()).map(autograd, len(targets))
            loss, *gradients = (torch.stack(part).sum(0) for part in zip(*parts, strict=True))
        for parameter, gradient in zip(learned, gradients, strict=True):
            parameter.grad = gradient / len(targets)
        return loss

    def _outcome(self, results: Floats) -> dict[str, float]:
        if len(results) == 0:
            return {}
        if self.settings.objective == "vegas":
            return {"self_play_dollars": VEGAS_PER_CARD * CARDS * results.mean() - VEGAS_STAKE}
        return {"self_play_win_rate": results.mean()}


def _joined(parts: list[Records]) -> Records:
    """As bytes, since NumPy would copy records field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
