"""Networks and updates at fixed shapes, which a GPU replays as CUDA graphs.

Our networks are so small that launching their kernels one by one would cost more than running them.
A CUDA graph launches them all at once, but needs the same shapes and the same memory in every call.
On a CPU the same work is simply called.
"""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from klondike_agents.network.features import Features
from klondike_agents.network.pytorch.running import WORDS, pack
from klondike_env.compiler.records import Floats, Records
from .devices import Forward, device_of, forward_of

_WARM_UPS = 3


class Tracer:
    """Traces networks with `torch.compile`, which shows whether a CUDA graph can replay them.

    With `compiles`, Inductor also fuses their kernels. If only Inductor fails, for example because
    the machine has no C compiler, the networks are still traced and keep their CUDA graphs.
    """

    def __init__(self, compiles: bool, jobs: int) -> None:
        self._compiles, self._is_traceable = compiles, True
        self._options = {"compile_threads": 1} if jobs == 1 else None  # by default, all cores
        warnings.filterwarnings("ignore", "TensorFloat32")  # our networks' heads need full float32
        torch.compiler.reset()  # otherwise it refuses to compile a ninth network in one process

    def trace(self, module: nn.Module, rows: int) -> tuple[Forward, bool]:
        """Return the module's forward pass for batches of `rows`, and whether it was traced."""
        if not self._is_traceable:
            return forward_of(module), False
        try:
            traced = _tried(module, rows, backend="eager")
        except Exception as error:
            self._is_traceable = False
            _report(f"Training eagerly, since {type(module).__name__} cannot be compiled", error)
            return forward_of(module), False
        if self._compiles:
            try:
                traced = _tried(module, rows, backend="inductor", options=self._options)
            except Exception as error:
                self._compiles = False
                _report("Training without fused kernels, since torch.compile failed", error)
        return traced, True


def _tried(module: nn.Module, rows: int, **how: Any) -> Forward:
    """Compile the forward pass and run it once, since errors only show at the first call."""
    traced = torch.compile(forward_of(module), fullgraph=True, dynamic=False, **how)
    with torch.set_grad_enabled(module.training), _unchanged(module):
        outputs = traced(pack(Features.array(rows)).to(device_of(module)))
        if module.training:
            sum(each.sum() for each in outputs).backward()  # type: ignore[union-attr]
            module.zero_grad()
    return traced


@contextmanager
def _unchanged(module: nn.Module) -> Iterator[None]:
    """Restore the module's parameters and buffers after a trial run."""
    before = deepcopy(module.state_dict())
    try:
        yield
    finally:
        module.load_state_dict(before)


def _report(what: str, error: Exception) -> None:
    reason = str(error).strip().partition("\n")[0]
    print(f"{what}: {reason}", file=sys.stderr)


def _replayed(work: Callable[[], None], stream: torch.cuda.Stream | None) -> Callable[[], None]:
    """Run `work` as a trial, and return a function that repeats it.

    With a `stream`, that function replays a CUDA graph which was captured on the stream, so `work`
    must read and write the same tensors in every call.
    """
    if stream is None:
        work()
        return work
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize(stream.device)
    # This block encloses the capture too, because a failed capture does not restore the stream.
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UPS):
            work()
        try:
            with torch.cuda.graph(graph, stream=stream):
                work()
        except RuntimeError as error:
            _report("Training eagerly, since a CUDA graph failed", error)
            return work
    return graph.replay


class FixedNetwork:
    """The `Network` of one actor, which evaluates `rows` positions at a time.

    Each has its own CUDA stream and pinned buffers, so other actors play while it waits for the
    GPU.
    """

    def __init__(
        self, forward: Forward, is_traced: bool, device: torch.device, rows: int, actions: int
    ) -> None:
        is_gpu = device.type == "cuda"
        packed = torch.zeros(rows, WORDS, dtype=torch.int64, pin_memory=is_gpu)
        outputs = [torch.zeros(shape, pin_memory=is_gpu) for shape in ((rows,), (rows, actions))]

        @torch.no_grad()
        def work() -> None:
            found = forward(packed.to(device, non_blocking=is_gpu))
            for out, each in zip(outputs[: 1 + bool(actions)], found, strict=False):
                out.copy_(each, non_blocking=is_gpu)

        # A graph is replayed on the stream that made it, whose cuBLAS workspace it uses.
        self._stream = torch.cuda.Stream(device, priority=-1) if is_gpu else None
        self._replay = _replayed(work, self._stream if is_traced else None)
        self._packed, self._outputs = packed.numpy(), [each.numpy() for each in outputs]

    def __call__(self, features: Records) -> tuple[Floats, Floats]:
        packed, rows = pack(features).numpy(), len(self._packed)
        values, logits = (np.empty((len(packed), *x.shape[1:]), np.float32) for x in self._outputs)
        for start in range(0, len(packed), rows):
            part = slice(start, start + rows)
            count = len(packed[part])
            self._packed[:count] = packed[part]
            self._run()
            values[part], logits[part] = (each[:count] for each in self._outputs)
        return values, logits

    def _run(self) -> None:
        if self._stream is None:
            return self._replay()
        with torch.cuda.stream(self._stream):
            self._replay()
        # A blocking event sleeps, where the stream's own wait would spin on a core.
        self._stream.record_event(torch.cuda.Event(blocking=True)).synchronize()
        return None


class FixedUpdate:
    """One optimizer step on some rows of a rollout, which are first copied into `batch`.

    Creating it runs trial steps, and then restores the model and the optimizer's state.
    """

    def __init__(
        self,
        update: Callable[[Sequence[Tensor]], None],
        is_traced: bool,
        model: nn.Module,
        optimizer: torch.optim.Optimizer,
        batch: Sequence[Tensor],
    ) -> None:
        self._batch, moments = batch, {key: deepcopy(x) for key, x in optimizer.state.items()}
        device = device_of(model)
        stream = torch.cuda.Stream(device) if is_traced and device.type == "cuda" else None
        with _unchanged(model):
            self._replay = _replayed(lambda: update(batch), stream)
        for parameter, state in optimizer.state.items():
            for name, moment in state.items():
                moment.copy_(moments[parameter][name]) if parameter in moments else moment.zero_()

    def __call__(self, columns: Sequence[Tensor], rows: Tensor) -> None:
        for column, out in zip(columns, self._batch, strict=True):
            torch.index_select(column, 0, rows, out=out)
        self._replay()
