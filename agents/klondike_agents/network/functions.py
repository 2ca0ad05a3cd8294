"""A user's value function, in any framework, as a network that the search can call."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from klondike_env.checks import InputError, quoted
from klondike_env.compiler.records import Floats, Records
from .arrays import CardFeatures, unpack_features

ValueFunction: TypeAlias = Callable[[CardFeatures[Any]], Any]

# The size of a call is a power of two in this range, since JAX compiles once for each shape.
_SMALLEST_CALL, _LARGEST_CALL = 8, 1024
_LARGEST_PADDED = 64  # beyond this, a second call costs less than the padding would
_SUREST = 50.0  # a finite logit, below that of a game that is really won


class FunctionNetwork:
    """Hands packed features to a `ValueFunction` as arrays, and checks what it returns."""

    def __init__(self, function: ValueFunction) -> None:
        if not callable(function) or isinstance(function, type):
            raise InputError(
                "a value function takes a batch of CardFeatures and returns their logits, "
                f"which {quoted(function)} cannot do"
            )
        torch = sys.modules.get("torch")
        is_module = torch is not None and isinstance(function, torch.nn.Module)
        self._function = partial(_run_module, function) if is_module else function

    def __call__(self, features: Records) -> tuple[Floats, Floats]:
        values, done = np.empty(len(features), np.float32), 0
        while left := len(features) - done:
            size = _call_size(left)
            logits = self._logits(features.take(np.arange(done, done + size), mode="clip"))
            values[done : done + size] = logits[:left]
            done += min(size, left)
        return values, np.empty((len(values), 0), np.float32)

    def _logits(self, features: Records) -> Floats:
        returned = self._function(unpack_features(features))
        if hasattr(returned, "detach"):  # a PyTorch tensor, on any device
            returned = returned.detach().float().cpu()
        logits = np.asarray(returned, np.float32)
        if logits.shape not in ((len(features),), (len(features), 1)):
            raise InputError(
                f"a value function must return one logit for each position, in shape "
                f"({len(features)},), not {logits.shape}"
            )
        if np.isnan(logits).any():
            raise InputError("the value function returned NaN")
        return logits.ravel().clip(-_SUREST, _SUREST)


def _call_size(rows: int) -> int:
    """The size of the next call, when so many rows are left."""
    if rows <= _LARGEST_PADDED:
        return max(1 << (rows - 1).bit_length(), _SMALLEST_CALL)
    return min(1 << rows.bit_length() - 1, _LARGEST_CALL)


def _run_module(module: Any, arrays: CardFeatures[Floats]) -> Any:
    """Run a PyTorch module on its own device. Of a policy's two outputs, the first is the value."""
    import torch

    device = next(module.parameters(), torch.empty(0)).device
    with torch.inference_mode():
        outputs = module(CardFeatures(*(torch.from_numpy(each).to(device) for each in arrays)))
    return outputs[0] if isinstance(outputs, tuple) else outputs
