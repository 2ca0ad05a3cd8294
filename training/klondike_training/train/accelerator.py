"""The accelerator: the small network's compiled passes, in the place of autograd on a CPU."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from klondike_agents.network.pytorch.inputs import as_features
from klondike_agents.network.pytorch.small import SmallNetwork
from klondike_agents.network.small import Activations, Parameters, forward, write_parameters
from klondike_env.compiler.records import Floats, Records
from klondike_env.compiler.vectors import aligned
from klondike_env.engine.actions import ACTIONS
from klondike_training.train.device_network import run_on_device
from klondike_training.train.small_backward import Operands, Tape, backward, cross_entropy_backward
from klondike_training.train.threads import Threads

Result = TypeVar("Result")

_MATRICES = ("message_weights", "summary_weights", "pool", "policy_context")


def is_accelerated(module: nn.Module) -> bool:
    return type(module) is SmallNetwork and module.value_head.device.type == "cpu"


def differentiable(
    module: nn.Module, packed: Tensor, threads: Threads | None = None
) -> tuple[Tensor, Tensor]:
    """Any module's values and logits for packed features, in the fastest way."""
    if not is_accelerated(module):
        return run_on_device(module, packed)
    accelerator = Accelerator(module, threads or Threads())
    values, logits = _Compiled.apply(accelerator, as_features(packed), *module.parameters())  # type: ignore[no-untyped-call]
    return values, logits


class Accelerator:
    """Works on a copy of the module's weights as they are now."""

    def __init__(self, module: nn.Module, threads: Threads) -> None:
        self._arrays = {name: each.detach().numpy() for name, each in module.named_parameters()}
        self._weights, self._threads = aligned(Parameters), threads
        write_parameters(self._arrays, self._weights)

    def forward(self, features: Records) -> tuple[Floats, Floats]:
        actions = ACTIONS if "policy_head" in self._arrays else 0
        values = np.empty(len(features), np.float32)
        logits = np.empty((len(features), actions), np.float32)

        def work(rows: slice) -> None:
            forward(self._weights, aligned(Activations), features[rows], values[rows], logits[rows])

        self._threads.map(work, len(features))
        return values, logits

    def backward(self, features: Records, d_values: Floats, d_logits: Floats) -> list[Tensor]:
        """The gradients of the parameters, given those of the outputs."""
        return self._gradients(backward, features, d_values, d_logits)[1]

    def cross_entropy(self, features: Records, targets: Floats) -> list[Tensor]:
        """The values' summed loss, and then its gradients."""
        losses, gradients = self._gradients(cross_entropy_backward, features, targets)
        return [torch.tensor(sum(losses)), *gradients]

    def _gradients(
        self, kernel: Callable[..., Result], *batch: Any
    ) -> tuple[Iterable[Result], list[Tensor]]:
        arrays, transposed = self._arrays, aligned(Parameters)
        write_parameters(
            {name: arrays[name].mT for name in _MATRICES if name in arrays}, transposed
        )

        def work(rows: slice) -> tuple[Result, Floats]:
            operands = Operands(self._weights, transposed, aligned(Parameters), aligned(Tape))
            result = kernel(operands, *(column[rows] for column in batch))
            used = [operands.gradients[name][0, : len(array)] for name, array in arrays.items()]
            return result, np.concatenate(used, axis=None)

        results, gradients = zip(*self._threads.map(work, len(batch[0])), strict=True)
        parts = torch.from_numpy(sum(gradients)).split([array.size for array in arrays.values()])
        return results, [
            part.view(array.shape) for part, array in zip(parts, arrays.values(), strict=True)
        ]


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, accelerator: Accelerator, features: Records, *_: Tensor) -> Any:
        ctx.accelerator, ctx.features = accelerator, features
        return tuple(map(torch.from_numpy, accelerator.forward(features)))

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        d_values, d_logits = (d.contiguous().numpy() for d in d_outputs)
        return None, None, *ctx.accelerator.backward(ctx.features, d_values, d_logits)
