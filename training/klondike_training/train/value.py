"""`klondike train value`: TD(λ) on afterstates, after a teacher if there is one.

It plays a few steps of many games, learns from each step once, and repeats.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from klondike_agents.network.features import Features
from klondike_agents.network.pytorch.running import as_features, pack
from klondike_agents.network.weights import Network, Weights
from klondike_env import CARDS
from klondike_env.checks import with_keywords
from klondike_env.deals import deal_pool
from klondike_env.engine.scoring import dollars_for
from ..runs.folder import StrPath
from ..runs.workers import open_workers
from .architecture import Architecture
from .checkpoint import teacher_of
from .compiled_gradients import CompiledGradients, has_compiled_gradients
from .defaults import settings_for
from .devices import Forward, forward_of
from .muon import MuonAdamW
from .pipeline import Gradients, Pipeline, Played
from .self_play import PlaySettings, Shard, new_shard, roll_out
from .settings import ValueSettings
from .training import Training


@with_keywords(ValueSettings)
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

    The keywords from `draw` on are the run's settings, which docs/training.md explains. The
    result depends on neither `jobs` nor `cluster`. After `minutes` it stops at a checkpoint, from
    which `resume` goes on.
    """
    chosen, where = settings_for("value", settings, out if resume else None, device)
    architecture, teacher = Architecture(chosen), teacher_of(chosen)
    torch.manual_seed(chosen.seed)
    model = architecture.build().to(where)
    optimizer = MuonAdamW(model, chosen.weight_decay)
    with open_workers(jobs, cluster) as players:
        training = Training(
            out, architecture, model, optimizer, resume=resume, jobs=jobs, minutes=minutes
        )
        with training.running(progress):
            _train(training, chosen, teacher, players.executor, is_remote=cluster is not None)
    return Path(out)


# Of a fixed shape. A game has about four afterstates, so most calls are full.
_MOST_ROWS, _ROWS_A_GAME = 1024, 2


def _train(
    training: Training,
    settings: ValueSettings,
    teacher: Weights | None,
    players: Executor,
    is_remote: bool,
) -> None:
    random = np.random.default_rng([settings.seed, training.steps])
    seeds = random.integers(2**63, size=settings.games)
    parts = np.array_split(seeds, min(settings.shards, settings.games))
    pool = deal_pool(settings.pool())
    shards = [new_shard(settings.rules(), part, pool) for part in parts]
    rows = min(_ROWS_A_GAME * len(parts[0]), _MOST_ROWS)
    pipeline = Pipeline(training, players, shards, rows, random, is_remote)
    gradients = _gradients if pipeline.is_fixed else _gradients_in_parts(training)
    for_dollars = settings.objective == "vegas"
    choosing = for_dollars, settings.choose_temperature(), settings.td_lambda, pool
    while training.remaining:
        is_taught = settings.is_taught(training.steps)
        play = partial(_play, PlaySettings(*choosing, is_taught), settings.rollout_steps)
        _, columns, results, _ = pipeline.play(play, teacher if is_taught else None)
        rate = settings.learning_rate * min(training.remaining / settings.decay_share, 1)
        statistics = pipeline.learn(gradients, columns, rate)
        training.advance(len(columns[0]), statistics | _outcome(results, for_dollars))


def _play(settings: PlaySettings, steps: int, maker: Callable[[], Network], shard: Shard) -> Played:
    shard, features, targets, results = roll_out(maker, settings, steps, shard)
    return Played(
        shard, (pack(features), torch.from_numpy(targets)), results.tolist(), settings.teaches
    )


def _gradients(forward: Forward, batch: Sequence[Tensor]) -> dict[str, Tensor]:
    loss = binary_cross_entropy_with_logits(forward(batch[0])[0], batch[1])
    loss.backward()
    return {"loss": loss}


def _gradients_in_parts(training: Training) -> Gradients:
    """The same on a CPU, where threads share a batch."""
    model, threads = training.model, training.threads
    if not _can_be_shared(model):
        return _gradients
    learned = [each for each in model.parameters() if each.requires_grad]

    def gradients(forward: Forward, batch: Sequence[Tensor]) -> dict[str, Tensor]:
        packed, targets = batch

        def autograd(rows: slice) -> tuple[Tensor, ...]:
            values, _ = forward(packed[rows])
            loss = binary_cross_entropy_with_logits(values, targets[rows], reduction="sum")
            return loss.detach(), *torch.autograd.grad(loss, learned, materialize_grads=True)

        if has_compiled_gradients(model):
            compiled = CompiledGradients(model, threads)
            loss, *sums = compiled.cross_entropy(as_features(packed), targets.numpy())
        else:
            parts = threads.map(autograd, len(targets))
            loss, *sums = (torch.stack(part).sum(0) for part in zip(*parts, strict=True))
        for parameter, total in zip(learned, sums, strict=True):
            parameter.grad = total / len(targets)
        return {"loss": loss / len(targets)}

    return gradients


def _can_be_shared(model: nn.Module) -> bool:
    """Threads would race for buffers, and for dropout's lots."""
    if list(model.buffers()):
        return False
    before = torch.get_rng_state()
    forward_of(model.train())(pack(Features.array(2)))
    return torch.equal(before, torch.get_rng_state())


def _outcome(results: Sequence[float], for_dollars: bool) -> dict[str, float]:
    if not results:
        return {}
    if for_dollars:
        return {"self_play_dollars": dollars_for(CARDS * fmean(results))}
    return {"self_play_win_rate": fmean(results)}
