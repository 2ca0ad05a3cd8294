"""The network that a trainer's settings ask for."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import torch
from torch import nn

from klondike_agents.learned.players import player_of
from klondike_agents.network.architectures import (
    ARCHITECTURES,
    architecture_of,
    compiled_class,
    find_definition,
)
from klondike_agents.network.inference import Network, build_network
from klondike_agents.network.pytorch.running import arrays_of, build_module
from klondike_agents.network.weights import Weights
from klondike_training.train.device_network import DeviceNetwork, device_of
from klondike_training.train.resuming import weights_in
from klondike_training.train.settings import Settings

_SIZES = ("layers", "width")


class Blueprint:
    """Settings that leave the network or its sizes open take those of `start_from`, if any."""

    def __init__(self, settings: Settings, kind: Literal["policy", "value"], env_id: str) -> None:
        self._settings, self._kind, self._env_id = settings, kind, env_id
        self._start = Weights.read(weights_in(settings.start_from)) if settings.start_from else None
        inherited = self._start.architecture if self._start else "small"
        if settings.network is None and inherited not in ARCHITECTURES:
            raise ValueError(f"{settings.start_from} is for {inherited}; name it with --network")
        self.definition = find_definition(settings.network or inherited)
        self.architecture = architecture_of(self.definition)
        self.sizes = self._sizes()

    def _sizes(self) -> dict[str, int]:
        given = {name: size for name in _SIZES if (size := getattr(self._settings, name))}
        if not isinstance(self.definition, type):
            return given
        usual = self._start.sizes if self._start else {}
        if named := ARCHITECTURES.get(self.architecture):
            if unknown := given.keys() - named.sizes:
                raise ValueError(f"the {self.architecture} network has no {min(unknown)} to set")
            usual = named.sizes | self._settings.usual_sizes.get(self.architecture, {}) | usual
        return usual | given

    def build(self) -> nn.Module:
        """With torch's global generator, unless it starts from weights."""
        policy, version = self._kind == "policy", self._settings.network_version
        module = build_module(self.definition, policy, version, self.sizes)
        if self._start:
            self._take_over(self._start, module)
        return module

    def _take_over(self, start: Weights, module: nn.Module) -> None:
        """Take what both have: a value has no policy, and version 1 has fewer embeddings."""
        path, own = self._settings.start_from, module.state_dict()
        if start.architecture != self.architecture:
            raise ValueError(
                f"{path} is for the {start.architecture} network, not {self.architecture}"
            )
        for name, size in start.sizes.items():
            if self.sizes.get(name, size) != size:
                raise ValueError(f"{path} has {name}={size}, not {self.sizes[name]}")
        for name in own.keys() & start.arrays:
            tensor = torch.tensor(start.arrays[name])
            if start.network_version < self._settings.network_version:
                tensor = nn.functional.pad(
                    tensor, [0] * (2 * tensor.dim() - 1) + [len(own[name]) - len(tensor)]
                )
            if tensor.shape != own[name].shape:
                raise ValueError(f"{path} does not fit this network: its {name} has another shape")
            own[name].copy_(tensor)

    def weights(self, module: nn.Module) -> Weights:
        settings = self._settings
        return Weights(
            self._kind,
            self._env_id,
            settings.rules(),
            arrays_of(module),
            self.architecture,
            self.sizes,
            settings.network_version,
            settings.objective,
        )

    def actor(self, module: nn.Module) -> Callable[[], Network]:
        """What each thread or worker calls to get the module's forward pass for itself."""
        if device_of(module).type == "cpu" and compiled_class(self.architecture):
            return partial(build_network, self.weights(module))
        return partial(DeviceNetwork, module.eval())

    def player(self, weights: Weights) -> Any:
        return player_of(
            weights, 0, None if self.architecture in ARCHITECTURES else self.definition
        )
