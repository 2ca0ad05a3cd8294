"""Where PyTorch works, and a module as the games' threads use it there."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from klondike_agents.network.pytorch.running import pack, run_module
from klondike_agents.network.weights import ARCHITECTURES, architecture_of
from klondike_env.compiler.records import Floats, Records


def pick_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU if a trial runs on it, and else the CPU."""
    if name == "auto":
        if not torch.cuda.is_available():
            return torch.device("cpu")
        try:
            return pick_device("cuda")
        except ValueError as error:
            print(f"Training on the CPU: {error}", file=sys.stderr)
            return torch.device("cpu")
    try:
        return _after_trial(name)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"PyTorch has no device {name!r} that works here ({reason}); "
            "expected auto, cpu, or a GPU such as cuda:0"
        ) from None


def _after_trial(name: str) -> torch.device:
    """PyTorch counts cards for which its build has no code, and fails only at the first kernel."""
    weights = torch.ones(8, 8, device=name, requires_grad=True)
    (gradient,) = torch.autograd.grad((weights @ weights).relu().sum(), weights)
    gradient.cpu()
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
    is_card = device.type == "cuda"
    return (tensor.pin_memory() if is_card else tensor).to(device, non_blocking=is_card)


def run_on_device(module: nn.Module, packed: Tensor) -> tuple[Tensor, Tensor]:
    """Only our networks use bfloat16, since they keep their heads out of it."""
    device = device_of(module)
    has_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    is_mixed = has_bfloat16 and architecture_of(module) in ARCHITECTURES
    with torch.autocast("cuda" if is_mixed else "cpu", torch.bfloat16, enabled=is_mixed):
        return run_module(module, packed if packed.device == device else send(packed, device))


class DeviceNetwork:
    """While one thread waits here for the device, the others play their games."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module

    def __call__(self, features: Records) -> tuple[Floats, Floats]:
        with torch.no_grad():
            values, logits = run_on_device(self._module, pack(features))
        return values.numpy(force=True), logits.numpy(force=True)
