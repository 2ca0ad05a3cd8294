"""Where PyTorch works."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def pick_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU where there is one, and else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.ones(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError):
        raise ValueError(
            f"PyTorch has no device {name!r} here; expected auto, cpu, or a GPU such as cuda:0"
        ) from None


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Our tensors are small: more threads only spin, and take cores from the kernels."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)
