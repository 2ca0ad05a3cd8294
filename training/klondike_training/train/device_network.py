"""A PyTorch module as the games' threads use it, on any device."""

from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor, nn

from klondike_agents.network.pytorch.inputs import pack
from klondike_agents.network.pytorch.running import run_module
from klondike_env.compiler.records import Floats, Records


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters()).device


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """To a card by way of pinned memory, so that the copy holds up neither side."""
    return (
        tensor.pin_memory().to(device, non_blocking=True)
        if device.type == "cuda"
        else tensor.to(device)
    )


def mixed_precision(device: torch.device) -> AbstractContextManager[Any]:
    has_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    return torch.autocast("cuda" if has_bfloat16 else "cpu", torch.bfloat16, enabled=has_bfloat16)


def run_on_device(module: nn.Module, packed: Tensor) -> tuple[Tensor, Tensor]:
    device = device_of(module)
    with mixed_precision(device):
        return run_module(module, packed if packed.device == device else send(packed, device))


class DeviceNetwork:
    """While one thread waits here for the device, the others play their games."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module

    def __call__(self, features: Records) -> tuple[Floats, Floats]:
        with torch.no_grad():
            values, logits = run_on_device(self._module, pack(features))
        return values.numpy(force=True), logits.numpy(force=True)
