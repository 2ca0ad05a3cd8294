"""`klondike train value`: workers play games with search while a learner fits their results."""

from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from klondike_agents.network.weights import Weights
from klondike_agents.search.best_first import Budget
from klondike_env import Rules, env_id
from klondike_env.compiler.records import Records
from klondike_training.runs.folder import StrPath
from klondike_training.runs.workers import open_workers
from klondike_training.train.card_network import CardNetwork
from klondike_training.train.devices import one_torch_thread, pick_device
from klondike_training.train.run_logger import Learner, RunLogger, open_logger
from klondike_training.train.self_play import Rollouts, Sample, SelfPlaySettings, self_play
from klondike_training.train.settings import ValueSettings

_AVERAGE_DECAY = 0.98  # the players' weights are a running mean of the learner's
_DECAYING_SHARE = 0.4  # of a run, at its end, in which the learning rate falls to zero
_NODES_WITHOUT_LEAF = 300


@ValueSettings.as_keywords
def train_value(
    out: StrPath,
    *,
    resume: bool = False,
    minutes: float | None = None,
    jobs: int | None = None,
    cluster: str | Executor | None = None,
    device: str = "auto",
    progress: bool = True,
    **settings: Any,
) -> Path:
    """Train the network of `value` and `lookahead` in the folder `out`, and return that folder.

    The keywords from `draw` on are those of `ValueSettings`; the result depends on neither `jobs`
    nor `cluster`. After `minutes` it stops at a checkpoint, from which `resume` goes on.
    """
    trainer = _Trainer(ValueSettings.checked(settings), pick_device(device))
    learner = Learner(trainer.settings, trainer.models, trainer.optimizer, trainer.weights)
    with (
        one_torch_thread(),
        open_workers(jobs, cluster) as workers,
        open_logger(
            out, learner, resume=resume, jobs=jobs, minutes=minutes, progress=progress
        ) as logger,
    ):
        trainer.run(logger, workers.executor)
    return Path(out)


class _Trainer:
    def __init__(self, settings: ValueSettings, device: torch.device) -> None:
        self.settings, self.device = settings, device
        self.rules = Rules(settings.draw, worry_back=settings.worry_back)
        torch.manual_seed(settings.seed)
        self.network = CardNetwork(settings.layers).to(device)
        if settings.start_from:
            self.network.start_from(settings.start_from)
        self.average = AveragedModel(
            self.network, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGE_DECAY)
        )
        self.models = torch.nn.ModuleDict({"learner": self.network, "average": self.average})
        self.optimizer = torch.optim.AdamW(self.network.parameters(), betas=(0.9, 0.99))
        self.buffer = _ReplayBuffer(settings.buffer_size)

    def weights(self) -> Weights:
        average: Any = self.average.module
        return Weights(
            "value", env_id(self.rules.draw, planning=True), self.rules, average.weights()
        )

    def run(self, logger: RunLogger, executor: Executor) -> None:
        random = np.random.default_rng([self.settings.seed, logger.steps])
        playing = self._start_games(executor, random)
        while logger.remaining:
            rollouts = [future.result() for future in playing]
            playing = self._start_games(executor, random)  # these go on while it learns
            samples = np.concatenate([each.samples for each in rollouts])
            self.buffer.add(samples)
            rate = self.settings.learning_rate * min(logger.remaining / _DECAYING_SHARE, 1)
            loss = self._learn(len(samples), rate, random)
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

    def _learn(self, new_samples: int, rate: float, random: np.random.Generator) -> float:
        """Returns the mean loss."""
        settings, losses = self.settings, []
        self.optimizer.param_groups[0]["lr"] = rate
        for _ in range(max(round(new_samples * settings.replay_ratio / settings.batch_size), 1)):
            batch = self.buffer.draw(settings.batch_size, random)
            targets = torch.tensor(batch["target"].astype(np.float32), device=self.device)
            loss = binary_cross_entropy_with_logits(self.network(batch["features"])[0], targets)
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
