"""The gradients of `train value` on a CPU, where several threads share each batch."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from klondike_agents.network.features import Features
from klondike_agents.network.pytorch.running import as_features, pack
from .compiled_gradients import CompiledGradients, has_compiled_gradients
from .devices import Forward, forward_of
from .pipeline import Gradients, Pipeline
from .training import Training


def threaded_cross_entropy(training: Training, pipeline: Pipeline) -> Gradients | None:
    """Return a faster form of `value.cross_entropy_gradients`, or None if the run cannot use it."""
    model, threads = training.model, training.threads
    if pipeline.has_fixed_shapes or not _can_be_shared(model):
        return None
    learned = [each for each in model.parameters() if each.requires_grad]

    def gradients(forward: Forward, batch: Sequence[Tensor]) -> dict[str, Tensor]:
        packed, targets = batch

        def autograd(rows: slice) -> tuple[Tensor, ...]:
            values, _ = forward(packed[rows])
            loss = binary_cross_entropy_with_logits(values, targets[rows], reduction="sum")
            return loss.detach(), *torch.autograd.grad(loss, learned, materialize_grads=True)

        if has_compiled_gradients(model):
            compiled = CompiledGradients(model, threads)
            loss, *sums = compiled.cross_entropy(as_features(packed), targets.numpy())
        else:
            parts = threads.map(autograd, len(targets))
            loss, *sums = (torch.stack(part).sum(0) for part in zip(*parts, strict=True))
        for parameter, total in zip(learned, sums, strict=True):
            parameter.grad = total / len(targets)
        return {"loss": loss / len(targets)}

    return gradients


def _can_be_shared(model: nn.Module) -> bool:
    """Return whether several threads can compute gradients of the model at once.

    They cannot if it has buffers, as batch norm does, or draws random numbers, as dropout does.
    """
    if list(model.buffers()):
        return False
    before = torch.get_rng_state()
    forward_of(model.train())(pack(Features.array(2)))
    return torch.equal(before, torch.get_rng_state())
