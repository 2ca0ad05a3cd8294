"""Build any `nn.Module` over the card features, and run it on packed features."""

import copy
import inspect
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from klondike_agents.network.architectures import architecture_of
from klondike_agents.network.features import Features
from klondike_agents.network.pytorch.inputs import pack, unpack
from klondike_env.compiler.records import Floats, Records
from klondike_env.engine.actions import ACTIONS

# Torch rounds differently for each batch size, which would turn near ties, so play uses only this.
_BLOCK = 16


def build_module(definition: Any, policy: bool, version: int, sizes: dict[str, int]) -> nn.Module:
    """A new module from a class, or a copy of an instance, once a trial has shown that it fits.

    A class gets `sizes`, and whichever of `policy` and `version` it has as parameters.
    """
    name = architecture_of(definition)
    is_class = isinstance(definition, type) and issubclass(definition, nn.Module)
    if not (is_class or isinstance(definition, nn.Module)):
        raise ValueError(f"a network is an nn.Module or a class of them, and {name} is neither")
    try:
        module = _instance(definition, sizes, policy=policy, version=version)
        with torch.no_grad():
            values, logits = run_module(module.eval(), pack(Features.array(2)))
    except Exception as error:
        raise ValueError(f"cannot use {name}: {type(error).__name__}: {error}") from error
    if values.shape != (2,) or (policy and logits.shape != (2, ACTIONS)):
        wanted = f"values [batch] and logits [batch, {ACTIONS}]" if policy else "values [batch]"
        found = f"{list(values.shape)}" + f" and {list(logits.shape)}" * bool(logits.numel())
        raise ValueError(f"{name} must return {wanted}; for a batch of 2 it gave {found}")
    return module


def _instance(definition: Any, sizes: dict[str, int], **offered: Any) -> nn.Module:
    if isinstance(definition, nn.Module):
        if sizes:
            raise ValueError(f"it is built already, so {min(sizes)} cannot be set")
        return copy.deepcopy(definition).cpu()
    parameters = inspect.signature(definition).parameters
    wanted = {name: value for name, value in offered.items() if name in parameters}
    module: nn.Module = definition(**wanted, **sizes)
    return module


def run_module(module: nn.Module, packed: Tensor) -> tuple[Tensor, Tensor]:
    """Values `[batch]`, and logits, which have no columns if the module gives none."""
    outputs = module(unpack(packed))
    values, logits = outputs if isinstance(outputs, tuple) else (outputs, packed[:, :0])
    return values.squeeze(-1).float() if values.dim() == 2 else values.float(), logits.float()


def arrays_of(module: nn.Module) -> dict[str, Floats]:
    return {name: tensor.numpy(force=True).copy() for name, tensor in module.state_dict().items()}


class ModuleNetwork:
    """A module as a player runs it: on the CPU, and the same for a position in any batch."""

    def __init__(self, module: nn.Module, arrays: dict[str, Floats]) -> None:
        try:
            module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        except RuntimeError:
            raise ValueError(f"the weights are not those of {architecture_of(module)}") from None
        self._module = module.eval()

    def __call__(self, features: Records) -> tuple[Floats, Floats]:
        count = len(features)
        padded = pack(np.concatenate([features, Features.array(-count % _BLOCK)]))
        with torch.inference_mode():
            outputs = [run_module(self._module, block) for block in padded.split(_BLOCK)]
        values, logits = (torch.cat(parts)[:count].numpy() for parts in zip(*outputs, strict=True))
        return values, logits
