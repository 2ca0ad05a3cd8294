"""`klondike train value`: TD(λ) on afterstates.

It plays a few steps of many games, learns from each step once, and repeats.
"""

from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from klondike_agents.network.features import Features
from klondike_agents.network.pytorch.running import pack
from klondike_env import CARDS, Floats, env_id
from klondike_env.checks import with_keywords
from klondike_env.compiler.records import Records
from klondike_env.deals import deal_pool
from klondike_env.engine.scoring import VEGAS_PER_CARD, VEGAS_STAKE
from klondike_env.envs.threads import Threads
from klondike_env.rules import allows_planning
from ..runs.folder import StrPath
from ..runs.workers import open_workers
from .architecture import Architecture
from .compiled_gradients import CompiledGradients, has_compiled_gradients
from .devices import device_of, pick_device, run_on_device, send
from .muon import MuonAdamW
from .self_play import PlaySettings, new_shard, roll_out
from .settings import ValueSettings
from .training import Training, settings_for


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
    chosen: ValueSettings = settings_for("value", settings, out if resume else None)
    played = env_id(chosen.draw, planning=allows_planning(chosen.rules()))
    architecture = Architecture(chosen, "value", played)
    torch.manual_seed(chosen.seed)
    model = architecture.build().to(pick_device(device))
    optimizer = MuonAdamW(model, chosen.weight_decay)
    with open_workers(jobs, cluster) as players:
        training = Training(
            out, architecture, model, optimizer, resume=resume, jobs=jobs, minutes=minutes
        )
        with training.running(progress):
            _train(training, chosen, players.executor, is_remote=cluster is not None)
    return Path(out)


def _train(training: Training, settings: ValueSettings, players: Executor, is_remote: bool) -> None:
    random = np.random.default_rng([settings.seed, training.steps])
    seeds = random.integers(2**63, size=settings.games)
    parts = np.array_split(seeds, min(settings.shards, settings.games))
    pool = deal_pool(settings.pool())
    shards = [new_shard(settings.rules(), part, pool) for part in parts]
    for_dollars = settings.objective == "vegas"
    play = PlaySettings(for_dollars, settings.choose_temperature(), settings.td_lambda, pool)
    if not _can_be_shared(training.model):
        training.threads = Threads()
    while training.remaining:
        actor = training.architecture.actor(training.model, is_remote=is_remote)
        task = partial(roll_out, actor, play, settings.rollout_steps)
        rollouts = [each.result() for each in [players.submit(task, shard) for shard in shards]]
        shards, features, targets, results = (list(part) for part in zip(*rollouts, strict=True))
        rate = settings.learning_rate * min(training.remaining / settings.decay_share, 1)
        all_targets = np.concatenate(targets)
        loss = _learn(training, _joined(features), all_targets, rate, random)
        outcome = _outcome(np.concatenate(results), for_dollars)
        training.advance(len(all_targets), {"loss": loss, "learning_rate": rate, **outcome})


def _can_be_shared(model: nn.Module) -> bool:
    """Whether threads may learn from parts of a batch. They would race for dropout's lots."""
    if device_of(model).type != "cpu" or list(model.buffers()):
        return False
    before = torch.get_rng_state()
    run_on_device(model.train(), pack(Features.array(2)))
    return torch.equal(before, torch.get_rng_state())


def _learn(
    training: Training, features: Records, targets: Floats, rate: float, random: np.random.Generator
) -> float:
    """Returns the mean loss."""
    model, threads = training.model.train(), training.threads
    for group in training.optimizer.param_groups:
        group["lr"] = rate
    order, loss = random.permutation(len(targets)), torch.zeros(())
    for batch in np.array_split(order, max(round(len(order) / training.settings.batch_size), 1)):
        if len(batch):
            loss = loss + _write_gradients(model, features.take(batch), targets[batch], threads)
            training.optimizer.step()
    return float(loss) / max(len(order), 1)


def _write_gradients(
    model: nn.Module, features: Records, targets: Floats, threads: Threads
) -> Tensor:
    """Of the mean loss. Returns the summed loss."""
    learned = [each for each in model.parameters() if each.requires_grad]

    def autograd(rows: slice) -> tuple[Tensor, ...]:
        values, _ = run_on_device(model, pack(features[rows]))
        wanted = send(torch.from_numpy(targets[rows]), values.device)
        loss = binary_cross_entropy_with_logits(values, wanted, reduction="sum")
        return loss.detach(), *torch.autograd.grad(loss, learned, materialize_grads=True)

    if has_compiled_gradients(model):
        loss, *gradients = CompiledGradients(model, threads).cross_entropy(features, targets)
    else:
        parts = threads.map(autograd, len(targets))
        loss, *gradients = (torch.stack(part).sum(0) for part in zip(*parts, strict=True))
    for parameter, gradient in zip(learned, gradients, strict=True):
        parameter.grad = gradient / len(targets)
    return loss


def _outcome(results: Floats, for_dollars: bool) -> dict[str, float]:
    if len(results) == 0:
        return {}
    if for_dollars:
        return {"self_play_dollars": VEGAS_PER_CARD * CARDS * results.mean() - VEGAS_STAKE}
    return {"self_play_win_rate": results.mean()}


def _joined(parts: list[Records]) -> Records:
    """As bytes, since NumPy would copy records field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
