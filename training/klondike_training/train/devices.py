"""The device that PyTorch trains on, and the precision that it uses there."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import torch
from torch import Tensor, nn

from klondike_agents.network.pytorch.running import run_module
from klondike_agents.network.weights import ARCHITECTURES, architecture_of
from klondike_env.checks import InputError

# A network's forward pass: from packed features to values and action logits.
Forward: TypeAlias = Callable[[Tensor], tuple[Tensor, Tensor]]


def working_device(name: str) -> torch.device:
    """Return the CPU or the CUDA GPU that is called `name`, once a small computation has run on it.

    The trial is needed because PyTorch also lists GPUs for which its build has no code.
    """
    if str(name).partition(":")[0] not in ("cpu", "cuda"):
        # The actors' threads call the device at once. We separate them with CUDA streams, and
        # other backends, such as Apple's MPS, would share one command queue.
        raise InputError(
            f"there is no device {name!r} for training, which runs on the CPU or on a CUDA GPU; "
            "expected auto, cpu, cuda, or one GPU such as cuda:0"
        )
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


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters()).device


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy a tensor to a device. A copy to a GPU goes through pinned memory, and does not block."""
    is_gpu = device.type == "cuda" and tensor.is_cpu
    return (tensor.pin_memory() if is_gpu else tensor).to(device, non_blocking=is_gpu)


def forward_of(module: nn.Module) -> Forward:
    """Return the module's forward pass, in bfloat16 for one of our networks on a GPU that has it.

    A user's network stays in float32, because only ours are known to protect their output heads.
    """
    device = device_of(module)
    has_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    if not (has_bfloat16 and architecture_of(module) in ARCHITECTURES):
        return partial(run_module, module)

    def in_bfloat16(packed: Tensor) -> tuple[Tensor, Tensor]:
        # A CUDA graph cannot use autocast's cache of converted weights.
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            return run_module(module, packed)

    return in_bfloat16
