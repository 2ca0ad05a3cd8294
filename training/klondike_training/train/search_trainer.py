"""Self-play with search: workers play games as `value` does while a learner fits their results."""

from concurrent.futures import Executor, Future

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from klondike_agents.network.pytorch.inputs import pack
from klondike_agents.network.weights import Weights
from klondike_agents.search.best_first import Budget
from klondike_env.compiler.records import Records
from klondike_env.rules import allows_planning
from klondike_training.train.accelerator import differentiable
from klondike_training.train.models import Blueprint
from klondike_training.train.run_logger import RunLogger
from klondike_training.train.self_play import Rollouts, Sample, SelfPlaySettings, self_play
from klondike_training.train.settings import SearchSettings
from klondike_training.train.threads import Threads

_AVERAGE_DECAY = 0.98  # the players' weights are a running mean of the learner's
_DECAYING_SHARE = 0.4  # of a run, at its end, in which the learning rate falls to zero
_NODES_WITHOUT_LEAF = 300


class SearchTrainer:
    def __init__(
        self, settings: SearchSettings, blueprint: Blueprint, device: torch.device
    ) -> None:
        if blueprint.architecture != "small" or not allows_planning(settings.rules()):
            raise ValueError(
                "algorithm=search is for the small network, with unlimited passes and split_runs; "
                "leave out its settings to learn from afterstates"
            )
        self.settings, self.blueprint, self.device = settings, blueprint, device
        self.network = blueprint.build().to(device)
        self.average = AveragedModel(
            self.network, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGE_DECAY)
        )
        self.model = torch.nn.ModuleDict({"learner": self.network, "average": self.average})
        self.optimizer = torch.optim.AdamW(self.network.parameters(), betas=(0.9, 0.99))
        self.buffer = _ReplayBuffer(settings.buffer_size)

    def weights(self) -> Weights:
        return self.blueprint.weights(self.average.module)

    def run(self, logger: RunLogger, executor: Executor, threads: Threads) -> None:
        random = np.random.default_rng([self.settings.seed, logger.steps])
        playing = self._start_games(executor, random)
        while logger.remaining:
            rollouts = [future.result() for future in playing]
            playing = self._start_games(executor, random)  # these go on while it learns
            samples = np.concatenate([each.samples for each in rollouts])
            self.buffer.add(samples)
            rate = self.settings.learning_rate * min(logger.remaining / _DECAYING_SHARE, 1)
            loss = self._learn(len(samples), rate, random, threads)
            wins = sum(each.wins for each in rollouts) / sum(each.games for each in rollouts)
            statistics = {"loss": loss, "learning_rate": rate, "self_play_win_rate": wins}
            logger.advance(len(samples), statistics)

    def _start_games(
        self, executor: Executor, random: np.random.Generator
    ) -> list[Future[Rollouts]]:
        settings, weights = self.settings, self.weights()
        budget = Budget(settings.expansions, settings.margin, _NODES_WITHOUT_LEAF)
        self_play_settings = SelfPlaySettings(budget, settings.temperature, settings.td_lambda)
        seeds = random.integers(2**63, size=settings.tasks).tolist()
        return [
            executor.submit(self_play, weights, self_play_settings, seed, settings.task_steps)
            for seed in seeds
        ]

    def _learn(
        self, new_samples: int, rate: float, random: np.random.Generator, threads: Threads
    ) -> float:
        """Returns the mean loss."""
        settings, losses = self.settings, []
        self.optimizer.param_groups[0]["lr"] = rate
        for _ in range(max(round(new_samples * settings.replay_ratio / settings.batch_size), 1)):
            batch = self.buffer.draw(settings.batch_size, random)
            targets = torch.tensor(batch["target"].astype(np.float32), device=self.device)
            values, _ = differentiable(self.network, pack(batch["features"]), threads)
            loss = binary_cross_entropy_with_logits(values, targets)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            self.average.update_parameters(self.network)
            losses.append(loss.item())
        return float(np.mean(losses))


class _ReplayBuffer:
    """The latest samples. It is not checkpointed, so it fills again after `--resume`."""

    def __init__(self, size: int) -> None:
        self._samples, self._added = Sample.array(size), 0

    def add(self, samples: Records) -> None:
        self._samples[(self._added + np.arange(len(samples))) % len(self._samples)] = samples
        self._added += len(samples)

    def draw(self, count: int, random: np.random.Generator) -> Records:
        return self._samples.take(random.integers(min(self._added, len(self._samples)), size=count))
