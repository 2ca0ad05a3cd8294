"""Where PyTorch works."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch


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
