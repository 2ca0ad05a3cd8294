"""Turns the card features into tensors, and builds and runs any `nn.Module` that takes them."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from klondike_env import ACTIONS, CARDS, Floats
from klondike_env.checks import InputError
from klondike_env.compiler.records import Records
from klondike_env.engine.state import DEALT_TO_STOCK
from ..arrays import CardFeatures
from ..features import CARD_SETS, FACTS, Features

WORDS = Features.array(1).itemsize // 8  # the 64-bit words in one position's packed features


def pack(features: Records) -> Tensor:
    """Return an array of `Features` as integers `[batch, WORDS]`, the form that a device gets."""
    return torch.from_numpy(np.ascontiguousarray(features).view(np.int64).reshape(-1, WORDS))


def as_features(packed: Tensor) -> Records:
    """Return the array of `Features` that `pack` made this tensor from."""
    return packed.contiguous().numpy().view(Features.array(0).dtype)[:, 0]


def unpack(packed: Tensor) -> CardFeatures[Tensor]:
    """Expand packed features into the tensors of zeros and ones that a network takes."""
    sets, facts, ordered, order = packed.split([CARD_SETS, 1, 1, DEALT_TO_STOCK // 8], 1)
    count = torch.arange(64, device=packed.device)
    talon = (order[..., None] >> 8 * count[:8] & 0xFF).flatten(1)
    is_filled = count[:DEALT_TO_STOCK] < ordered
    return CardFeatures(
        (sets[:, None] >> count[:CARDS, None] & 1).float(),
        (facts >> count[:FACTS] & 1).float(),
        ((talon[..., None] == count[:CARDS]) & is_filled[..., None]).float(),
    )


# PyTorch's rounding depends on the batch size, and could change the choice between two nearly equal
# moves. Agents therefore always run a module on batches of this size.
_BLOCK = 16


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Keep PyTorch's own operations to one thread, so that `jobs` decides how many cores work.

    Our tensors are so small that more threads would only spin.
    """
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def build_module(definition: Any, policy: bool, sizes: dict[str, int]) -> nn.Module:
    """Return a new module from a class, or a copy of an instance, after checking its outputs.

    A class is called with `sizes` as keywords, and with `policy` if it has that parameter.
    """
    name = getattr(definition, "__name__", type(definition).__name__)
    is_class = isinstance(definition, type) and issubclass(definition, nn.Module)
    if not (is_class or isinstance(definition, nn.Module)):
        raise InputError(f"a network is an nn.Module or a class of them, and {name} is neither")
    try:
        module = _instance(definition, sizes, policy)
        with torch.no_grad():
            values, logits = run_module(module.eval(), pack(Features.array(2)))
    except Exception as error:
        raise InputError(f"cannot use {name}: {type(error).__name__}: {error}") from error
    if values.shape != (2,) or (policy and logits.shape != (2, ACTIONS)):
        wanted = f"values [batch] and logits [batch, {ACTIONS}]" if policy else "values [batch]"
        found = f"{list(values.shape)}" + f" and {list(logits.shape)}" * bool(logits.numel())
        raise InputError(f"{name} must return {wanted}; for a batch of 2 it gave {found}")
    return module


def _instance(definition: Any, sizes: dict[str, int], policy: bool) -> nn.Module:
    if isinstance(definition, nn.Module):
        if sizes:
            raise InputError(f"it is built already, so {min(sizes)} cannot be set")
        return copy.deepcopy(definition).cpu()
    wanted = {"policy": policy} if "policy" in inspect.signature(definition).parameters else {}
    module: nn.Module = definition(**wanted, **sizes)
    return module


def run_module(module: nn.Module, packed: Tensor) -> tuple[Tensor, Tensor]:
    """Return the values `[batch]` and the logits. A value network's logits have no columns."""
    outputs = module(unpack(packed))
    values, logits = outputs if isinstance(outputs, tuple) else (outputs, packed[:, :0])
    return values.squeeze(-1).float() if values.dim() == 2 else values.float(), logits.float()


def arrays_of(module: nn.Module) -> dict[str, Floats]:
    return {name: tensor.numpy(force=True).copy() for name, tensor in module.state_dict().items()}


def load_arrays(module: nn.Module, arrays: dict[str, Floats]) -> nn.Module:
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError:
        raise InputError(f"the weights are not those of {type(module).__name__}") from None
    return module


class ModuleNetwork:
    """Runs a module for an agent, on the CPU. A position gets the same outputs in any batch."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module.eval()

    def __call__(self, features: Records) -> tuple[Floats, Floats]:
        count = len(features)
        padded = pack(np.concatenate([features, Features.array(-count % _BLOCK)]))
        with torch.inference_mode():
            outputs = [run_module(self._module, block) for block in padded.split(_BLOCK)]
        values, logits = (torch.cat(parts)[:count].numpy() for parts in zip(*outputs, strict=True))
        return values, logits
