"""Where PyTorch works, and in which precision."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

import torch
from torch import Tensor, nn

from klondike_agents.network.pytorch.running import run_module
from klondike_agents.network.weights import ARCHITECTURES, architecture_of
from klondike_env.checks import InputError

Forward: TypeAlias = Callable[[Tensor], tuple[Tensor, Tensor]]  # of packed features


def working_device(name: str) -> torch.device:
    """PyTorch counts cards for which its build has no code, and fails only at the first kernel."""
    try:
        weights = torch.ones(8, 8, device=name, requires_grad=True)
        (gradient,) = torch.autograd.grad((weights @ weights).relu().sum(), weights)
        gradient.cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"PyTorch has no device {name!r} that works here ({reason}); "
            "expected auto, cpu, or a GPU such as cuda:0"
        ) from None
    return weights.device


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Our tensors are small: more threads only spin, and take cores from the kernels."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters()).device


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """To a card by way of pinned memory, so that the copy holds up neither side."""
    is_card = device.type == "cuda" and tensor.is_cpu
    return (tensor.pin_memory() if is_card else tensor).to(device, non_blocking=is_card)


def forward_of(module: nn.Module) -> Forward:
    """Only our networks use bfloat16, since they keep their heads out of it."""
    device = device_of(module)
    has_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    if not (has_bfloat16 and architecture_of(module) in ARCHITECTURES):
        return partial(run_module, module)

    def in_bfloat16(packed: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):  # a graph keeps no cache
            return run_module(module, packed)

    return in_bfloat16
