"""Builds the network that a trainer's settings ask for."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from klondike_agents.interface import BatchedAgent
from klondike_agents.learned.players import player_of
from klondike_agents.network.pytorch.running import arrays_of, build_module
from klondike_agents.network.small import CompiledSmall
from klondike_agents.network.weights import (
    ARCHITECTURES,
    Weights,
    architecture_of,
    find_definition,
    sizes_of,
)
from klondike_env import env_id
from klondike_env.checks import InputError
from .checkpoint import weights_in
from .settings import Settings

_SIZES = ("layers", "width")


class Architecture:
    """The class and the sizes of a run's network, and the weights that it starts from.

    If the settings leave the network or its sizes open, they are those of `start_from`, if any.

    Attributes:
        definition: The `nn.Module` class, or the instance that the user gave.
        name: What a weights file records: `"small"`, `"wide"`, or a user's `module:Class`.
        own_definition: The `definition` of a user's own network, and None for one of ours.
        start: The weights of `start_from`, or None.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings, self.kind = settings, settings.kind
        self.env_id = env_id(settings.draw, planning=settings.plans())
        self.start = Weights.read(weights_in(settings.start_from)) if settings.start_from else None
        inherited = self.start.architecture if self.start else "small"
        if settings.network is None and inherited not in ARCHITECTURES:
            raise InputError(f"{settings.start_from} is for {inherited}; name it with --network")
        self.definition = find_definition(settings.network or inherited)
        self.name = architecture_of(self.definition)
        self.own_definition = None if self.name in ARCHITECTURES else self.definition
        self.sizes = self._sizes()

    def _sizes(self) -> dict[str, int]:
        given = {name: size for name in _SIZES if (size := getattr(self.settings, name))}
        if not isinstance(self.definition, type):
            return given
        usual = self.start.sizes if self.start else {}
        if named := ARCHITECTURES.get(self.name):
            if unknown := given.keys() - named.sizes:
                raise InputError(f"the {self.name} network has no {min(unknown)} to set")
            usual = named.sizes | self.settings.usual_sizes.get(self.name, {}) | usual
        return usual | given

    def build(self) -> nn.Module:
        """Return a new module, with the starting weights or with PyTorch's random ones."""
        module = build_module(self.definition, self.kind == "policy", self.sizes)
        if self.name in ARCHITECTURES and module.policy and self.kind == "value":
            raise InputError(f"a value network needs {type(module).__name__}(policy=False, ...)")
        if self.start:
            self._copy_start(self.start, module)
        return module

    def _copy_start(self, start: Weights, module: nn.Module) -> None:
        """Copy the tensors that `start` and `module` both have. A small network may gain layers.

        A policy can thus start from a value network, which lacks only the policy's head.
        """
        path, own = self.settings.start_from, module.state_dict()
        if start.architecture != self.name:
            raise InputError(f"{path} is for the {start.architecture} network, not {self.name}")
        sizes = self.weights(module).sizes
        if self.name == "small" and sizes["layers"] > start.sizes["layers"]:
            start = _deepened(start, sizes["layers"])
        for name, size in start.sizes.items():
            if sizes.get(name, size) != size:
                raise InputError(f"{path} has {name}={size}, not {sizes[name]}")
        for name in own.keys() & start.arrays:
            tensor = torch.tensor(start.arrays[name])
            if tensor.shape != own[name].shape:
                raise InputError(f"{path} does not fit this network: its {name} has another shape")
            own[name].copy_(tensor)

    def weights(self, module: nn.Module) -> Weights:
        """Return a copy of the module's current weights, labelled with the run's game."""
        rules, objective = self.settings.rules(), self.settings.objective
        arrays = arrays_of(module)
        parts = arrays, self.name, self.sizes or sizes_of(self.name, arrays)
        weights = Weights(self.kind, self.env_id, rules, *parts, objective=objective)
        return replace(weights, any_pass_limit=bool(self.settings.pass_mix))

    def player(self, module: nn.Module) -> BatchedAgent:
        """Return the agent that the module's current weights make."""
        return player_of(self.weights(module), self.own_definition)


def _deepened(small: Weights, layers: int) -> Weights:
    """Return a small network with more layers. They are zeros, which pass their input through."""
    shapes = CompiledSmall.shapes(small.kind == "policy", layers)
    arrays = {
        name: np.pad(array, [(0, more) for more in np.subtract(shapes[name], array.shape)])
        for name, array in small.arrays.items()
    }
    return replace(small, arrays=arrays, sizes={"layers": layers})
