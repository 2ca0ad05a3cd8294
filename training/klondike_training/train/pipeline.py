"""The loop of both trainers: shards of games play on threads, and batches are learned from.

On a card, or with `overlap` or `compile`, the networks run at fixed shapes. Otherwise they run
as is best for a CPU.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from klondike_agents.network.pytorch.running import pack
from klondike_agents.network.weights import Network, Weights, compiled_class
from klondike_agents.user_code import WithCode
from klondike_env import ACTIONS, Floats
from klondike_env.compiler.records import Records
from .compiled_gradients import differentiable
from .devices import Forward, device_of, forward_of, send
from .graphs import FixedNetwork, FixedUpdate, Tracer
from .training import Training


class Played(NamedTuple):
    """What one shard's rollout gives."""

    shard: Any  # to go on from
    columns: Sequence[Tensor]  # with a row for each step, and the packed features first
    results: Sequence[float]  # of the games that ended
    is_taught: bool


Maker: TypeAlias = Callable[[], Network]
Play: TypeAlias = Callable[[Maker, Any], Played]  # a shard
# Writes the gradients for a batch's columns, and returns its losses by name.
Gradients: TypeAlias = Callable[[Forward, Sequence[Tensor]], dict[str, Tensor]]


class Pipeline:
    """Call `play` and `learn` in turn.

    With `overlap`, the next rollout is played meanwhile, so its weights are one rollout old. They
    change only in `play`, and so a run still repeats.

    Args:
        rows: How many a shard asks its network for at once, if shapes are fixed.
    """

    def __init__(
        self,
        training: Training,
        players: Executor,
        shards: Sequence[Any],
        rows: int,
        random: np.random.Generator,
        is_remote: bool = False,
    ) -> None:
        self._training, self._players, self._shards = training, players, shards
        self._rows, self._random, self._is_remote = rows, random, is_remote
        settings, model = training.settings, training.model
        self._device = device_of(model)
        self.is_fixed = self._device.type != "cpu" or settings.overlap or settings.compile
        self._forward: Forward = partial(differentiable, model, threads=training.threads)
        self._rate = torch.zeros((), device=self._device)
        if self.is_fixed:
            self._tracer = Tracer(settings.compile)
            self._forward, self._is_traced = self._tracer.trace(model.train(), settings.batch_size)
        for group in training.optimizer.param_groups:
            group.update(lr=self._rate, capturable=self._device.type == "cuda")
        self._actors: dict[bool, tuple[nn.Module, list[FixedNetwork]]] = {}  # by is_teacher
        self._updates: dict[Gradients, FixedUpdate] = {}
        self._sums: dict[str, Tensor] = defaultdict(partial(torch.zeros, (), device=self._device))
        self._playing: list[Future[Played]] = []
        self._next: list[Callable[[], Played]] = []

    def play(self, play: Play, teacher: Weights | None = None) -> Played:
        """A rollout of all shards, by the model or else by the network of a `teacher`."""
        if not self._playing:
            self._playing = list(map(self._players.submit, self._tasks(play, teacher)))
        played, self._playing = [each.result() for each in self._playing], []
        self._shards, columns, results, (is_taught, *_) = zip(*played, strict=True)
        joined = [send(torch.cat(parts), self._device) for parts in zip(*columns, strict=True)]
        training, settings = self._training, self._training.settings
        has_next = settings.overlap and training.steps + len(joined[0]) < settings.steps
        self._next = self._tasks(play, teacher) if has_next else []
        return Played(None, joined, np.concatenate(results).tolist(), is_taught)

    def learn(
        self, gradients: Gradients, columns: Sequence[Tensor], rate: float, epochs: int = 1
    ) -> dict[str, float]:
        """Returns the learning rate and the mean losses."""
        count, size = len(columns[0]), self._training.settings.batch_size
        if not count:  # every game ended at once
            return {}
        self._training.model.train()
        update = self._update_by(gradients, columns)
        self._playing = list(map(self._players.submit, self._next))  # once no graph is being made
        self._rate.fill_(rate)
        for total in self._sums.values():
            total.zero_()
        batches = max(min(round(count / size), count // 2), 1)
        for _ in range(epochs):
            order = self._random.permutation(count)
            order = np.resize(order, batches * size) if self.is_fixed else order
            for rows in send(torch.from_numpy(order), self._device).tensor_split(batches):
                update(columns, rows)
        means = {name: total.item() / (epochs * batches) for name, total in self._sums.items()}
        return {"learning_rate": rate} | {name: mean for name, mean in means.items() if mean}

    def _update_by(
        self, gradients: Gradients, columns: Sequence[Tensor]
    ) -> Callable[[Sequence[Tensor], Tensor], None]:
        model, optimizer = self._training.model, self._training.optimizer

        def update(batch: Sequence[Tensor]) -> None:
            optimizer.zero_grad()
            for name, loss in gradients(self._forward, batch).items():
                self._sums[name] += loss.detach()
            optimizer.step()

        if not self.is_fixed:
            return lambda columns, rows: update([each.index_select(0, rows) for each in columns])
        if gradients not in self._updates:
            rows = torch.arange(self._training.settings.batch_size) % len(columns[0])
            batch = [each[rows] for each in columns]
            self._updates[gradients] = FixedUpdate(update, self._is_traced, model, optimizer, batch)
        return self._updates[gradients]

    def _tasks(self, play: Play, teacher: Weights | None) -> list[Callable[[], Played]]:
        """With the weights as they are now."""
        if self.is_fixed and not self._is_remote:
            makers: list[Maker] = [partial(_same, each) for each in self._fixed_networks(teacher)]
            play = partial(_sent_to, self._device, play)
        else:
            makers = [self._maker(teacher)] * len(self._shards)
        return [partial(play, *each) for each in zip(makers, self._shards, strict=True)]

    def _fixed_networks(self, teacher: Weights | None) -> list[FixedNetwork]:
        model, is_teacher = self._training.model, teacher is not None
        if is_teacher not in self._actors:
            actor = self._copy_of(teacher).to(self._device).eval()
            actions = ACTIONS if self._training.architecture.kind == "policy" else 0
            shape = *self._tracer.trace(actor, self._rows), self._device, self._rows, actions
            self._actors[is_teacher] = actor, [FixedNetwork(*shape) for _ in self._shards]
        actor, networks = self._actors[is_teacher]
        if not is_teacher:
            actor.load_state_dict(model.state_dict())
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)  # the shards' streams do not wait for this one
        return networks

    def _maker(self, teacher: Weights | None) -> Maker:
        """A remote worker has neither our card nor a user's code."""
        architecture, model = self._training.architecture, self._training.model
        if compiled_class(teacher.architecture if teacher else architecture.name):
            return (teacher or architecture.weights(model)).network
        module = self._copy_of(teacher).cpu().eval()
        maker = partial(_same, partial(_run_eagerly, module))
        return WithCode(maker, type(module)) if self._is_remote else maker

    def _copy_of(self, teacher: Weights | None) -> nn.Module:
        """The teacher's network, or else the model."""
        model = self._training.model
        return teacher.module(teacher.own_definition()) if teacher else deepcopy(model)


def _same(network: Network) -> Network:
    return network


def _run_eagerly(module: nn.Module, features: Records) -> tuple[Floats, Floats]:
    with torch.no_grad():
        values, logits = forward_of(module)(pack(features))
    return values.numpy(), logits.numpy()


def _sent_to(device: torch.device, play: Play, maker: Maker, shard: Any) -> Played:
    played = play(maker, shard)
    return played._replace(columns=[send(column, device) for column in played.columns])
