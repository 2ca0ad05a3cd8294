"""Runs the two halves of a training loop: actors play rollouts, and the learner updates the model.

The games are divided into *shards*, each of which one actor plays on a thread or a cluster's
worker. On a GPU, or with `overlap` or `compile`, the networks run at fixed shapes, as `graphs.py`
needs. Otherwise they run at any shape, which is faster on a CPU.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, wait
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


class Rollout(NamedTuple):
    """The training data from a few steps of one shard's games, or of all shards' games."""

    shard: Any  # the games, for the next rollout to go on from
    columns: Sequence[Tensor]  # each has a row for each step; the first holds the packed features
    results: Sequence[float]  # of the games that ended
    is_taught: bool  # whether a teacher played


# Returns the network for one actor. It can be pickled if the actor is on a cluster.
NetworkFactory: TypeAlias = Callable[[], Network]
# Plays one rollout of a shard.
Play: TypeAlias = Callable[[NetworkFactory, Any], Rollout]
# Computes the model's gradients for a batch of a rollout's rows, and returns the losses by name.
Gradients: TypeAlias = Callable[[Forward, Sequence[Tensor]], dict[str, Tensor]]


class Pipeline:
    """Plays rollouts and learns from them. A trainer calls `play` and `learn` in turn.

    With `overlap`, the next rollout is played during `learn`, with weights that are one rollout
    old. The actors' weights change only in `play`, so a run still repeats exactly from its seed.

    Args:
        training: The run, with its model, optimizer and settings.
        actors: The threads or the cluster on which the shards play.
        shards: The games of each actor, in whatever form the trainer's `Play` function takes.
        actor_batch_size: The rows in each call of an actor's network, if shapes are fixed.
        random: The generator that shuffles the rows of a rollout into batches.
        is_remote: Whether the actors are in other processes.
    """

    def __init__(
        self,
        training: Training,
        actors: Executor,
        shards: Sequence[Any],
        actor_batch_size: int,
        random: np.random.Generator,
        is_remote: bool = False,
    ) -> None:
        self._training, self._actors, self._shards = training, actors, shards
        self._actor_batch_size, self._random, self._is_remote = actor_batch_size, random, is_remote
        settings, model = training.settings, training.model
        self._device = device_of(model)
        self.has_fixed_shapes = self._device.type != "cpu" or settings.overlap or settings.compile
        self._forward: Forward = partial(differentiable, model, threads=training.threads)
        self._rate = torch.zeros((), device=self._device)
        if self.has_fixed_shapes:
            with training.clock.paused():
                self._tracer = Tracer(settings.compile, training.jobs)
                traced = self._tracer.trace(model.train(), settings.batch_size)
            self._forward, self._is_traced = traced
        for group in training.optimizer.param_groups:
            group.update(lr=self._rate, capturable=self._device.type == "cuda")
        # The module that the actors share and each actor's network, by whether it is a teacher.
        self._actor_networks: dict[bool, tuple[nn.Module, list[FixedNetwork]]] = {}
        self._updates: dict[Gradients, FixedUpdate] = {}
        self._sums: dict[str, Tensor] = defaultdict(partial(torch.zeros, (), device=self._device))
        self._playing: list[Future[Rollout]] = []
        self._next: list[Callable[[], Rollout]] = []

    def play(self, play: Play, teacher: Weights | None = None) -> Rollout:
        """Return one rollout of all shards, played by the model or by a `teacher`'s network."""
        if not self._playing:
            self._playing = list(map(self._actors.submit, self._tasks(play, teacher)))
        rollouts, self._playing = [each.result() for each in self._playing], []
        self._shards, columns, results, (is_taught, *_) = zip(*rollouts, strict=True)
        joined = [send(torch.cat(parts), self._device) for parts in zip(*columns, strict=True)]
        training, settings = self._training, self._training.settings
        has_next = settings.overlap and training.steps + len(joined[0]) < settings.steps
        self._next = self._tasks(play, teacher) if has_next else []
        return Rollout(None, joined, np.concatenate(results).tolist(), is_taught)

    def learn(
        self, gradients: Gradients, columns: Sequence[Tensor], rate: float, epochs: int = 1
    ) -> dict[str, float]:
        """Update the model on shuffled batches, and return the learning rate and mean losses."""
        count, size = len(columns[0]), self._training.settings.batch_size
        if not count:  # every game ended at its first step, so there is nothing to learn
            return {}
        self._training.model.train()
        update = self._update_by(gradients, columns)
        # The actors start only now, since no other thread may use the GPU during a graph capture.
        self._playing = list(map(self._actors.submit, self._next))
        if self._training.jobs == 1 and not self._is_remote:
            wait(self._playing)  # one job means one core, so the two halves take turns
        self._rate.fill_(rate)
        for total in self._sums.values():
            total.zero_()
        batches = max(min(round(count / size), count // 2), 1)  # of two rows at least
        for _ in range(epochs):
            order = self._random.permutation(count)
            order = np.resize(order, batches * size) if self.has_fixed_shapes else order
            for rows in send(torch.from_numpy(order), self._device).tensor_split(batches):
                update(columns, rows)
        means = {name: total.item() / (epochs * batches) for name, total in self._sums.items()}
        return {"learning_rate": rate} | {name: mean for name, mean in means.items() if mean}

    def _update_by(
        self, gradients: Gradients, columns: Sequence[Tensor]
    ) -> Callable[[Sequence[Tensor], Tensor], None]:
        """Return a function that makes one optimizer step on the given rows of the columns."""
        model, optimizer = self._training.model, self._training.optimizer

        def update(batch: Sequence[Tensor]) -> None:
            optimizer.zero_grad()
            for name, loss in gradients(self._forward, batch).items():
                self._sums[name] += loss.detach()
            optimizer.step()

        if not self.has_fixed_shapes:
            return lambda columns, rows: update([each.index_select(0, rows) for each in columns])
        if gradients not in self._updates:
            rows = torch.arange(self._training.settings.batch_size) % len(columns[0])
            batch = [each[rows] for each in columns]
            with self._training.clock.paused():
                fixed = FixedUpdate(update, self._is_traced, model, optimizer, batch)
            self._updates[gradients] = fixed
        return self._updates[gradients]

    def _tasks(self, play: Play, teacher: Weights | None) -> list[Callable[[], Rollout]]:
        """Return a task for each shard, which plays one rollout with the current weights."""
        if self.has_fixed_shapes and not self._is_remote:
            factories: list[NetworkFactory] = [
                partial(_network_of, teacher, each) for each in self._fixed_networks(teacher)
            ]
            play = partial(_sent_to, self._device, play)
        else:
            factories = [self._factory(teacher)] * len(self._shards)
        return [partial(play, *each) for each in zip(factories, self._shards, strict=True)]

    def _fixed_networks(self, teacher: Weights | None) -> list[FixedNetwork]:
        """Return each shard's network, loaded with the model's current weights or the teacher's."""
        model, is_teacher = self._training.model, teacher is not None
        if is_teacher not in self._actor_networks:
            actor = self._copy_of(teacher).to(self._device).eval()
            actions = ACTIONS if self._training.architecture.kind == "policy" else 0
            with self._training.clock.paused():
                size = self._actor_batch_size
                shape = *self._tracer.trace(actor, size), self._device, size, actions
                networks = [FixedNetwork(*shape) for _ in self._shards]
            self._actor_networks[is_teacher] = actor, networks
        actor, networks = self._actor_networks[is_teacher]
        if not is_teacher:
            actor.load_state_dict(model.state_dict())
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)  # the shards' streams do not wait for this one
        return networks

    def _factory(self, teacher: Weights | None) -> NetworkFactory:
        """Return a factory of networks for a CPU. For a cluster it carries a user's code along."""
        architecture, model = self._training.architecture, self._training.model
        if compiled_class(teacher.architecture if teacher else architecture.name):
            return (teacher or architecture.weights(model)).network
        module = self._copy_of(teacher).cpu().eval()
        factory = partial(_network_of, teacher, partial(_run_eagerly, module))
        return WithCode(factory, type(module)) if self._is_remote else factory

    def _copy_of(self, teacher: Weights | None) -> nn.Module:
        """Return a new module with the teacher's weights, or else with the model's."""
        model = self._training.model
        return teacher.module(teacher.own_definition()) if teacher else deepcopy(model)


def _network_of(teacher: Weights | None, forward: Network) -> Network:
    return teacher.as_trained(forward) if teacher else forward


def _run_eagerly(module: nn.Module, features: Records) -> tuple[Floats, Floats]:
    with torch.no_grad():
        values, logits = forward_of(module)(pack(features))
    return values.numpy(), logits.numpy()


def _sent_to(device: torch.device, play: Play, factory: NetworkFactory, shard: Any) -> Rollout:
    """Play a shard, and copy its rollout to the device from the actor's own thread."""
    rollout = play(factory, shard)
    return rollout._replace(columns=[send(column, device) for column in rollout.columns])
