"""The small network's backward pass as Numba kernels, which replace autograd on a CPU.

PyTorch takes a whole batch through each small operation, so its speed is limited by memory. These
kernels take one position at a time through all the operations, within the processor's L1 cache.
Tests compare the result with PyTorch's own gradients.
"""

import math
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from klondike_agents.network.features import CARD_SETS, Features
from klondike_agents.network.layers import (
    PAD,
    ROWS,
    SOURCES,
    SUM_SCALE,
    TALON_SCALE,
    add_chosen_product,
    add_outer,
    add_product,
    add_rows,
    add_to_rows,
    pooled_cards,
    times,
)
from klondike_agents.network.pytorch.modules import SmallNetwork
from klondike_agents.network.pytorch.running import as_features
from klondike_agents.network.small import (
    MOST_LAYERS,
    Activations,
    Parameters,
    embed,
    forward,
    pass_messages,
    policy_hidden,
    pool,
    project_context,
    write_parameters,
)
from klondike_agents.search.returns import sigmoid
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Record, Records
from klondike_env.compiler.vectors import (
    WIDTH,
    Vector,
    add,
    aligned,
    load,
    nonzero,
    splice,
    spread,
    store,
    where_positive,
)
from klondike_env.engine.actions import ACTIONS, DRAW, FIRST_HOST, SECOND_HOST, UP, action_of
from klondike_env.engine.cards import ALL_CARDS, CARDS, SUITS, first_host, rank, twin
from klondike_env.envs.threads import Threads
from .devices import device_of, forward_of, send

Result = TypeVar("Result")

_MATRICES = ("message_weights", "summary_weights", "pool", "policy_context")


def has_compiled_gradients(module: nn.Module) -> bool:
    return type(module) is SmallNetwork and module.value_head.device.type == "cpu"


def differentiable(module: nn.Module, packed: Tensor, threads: Threads) -> tuple[Tensor, Tensor]:
    """Return any module's values and logits for packed features, by the kernels if they apply."""
    if not has_compiled_gradients(module):
        return forward_of(module)(send(packed, device_of(module)))
    compiled = CompiledGradients(module, threads)
    values, logits = _Autograd.apply(compiled, as_features(packed), *module.parameters())  # type: ignore[no-untyped-call]
    return values, logits


class CompiledGradients:
    """The forward and backward passes of a small network, on a copy of its current weights."""

    def __init__(self, module: nn.Module, threads: Threads) -> None:
        self._arrays = {name: each.detach().numpy() for name, each in module.named_parameters()}
        self._weights, self._threads = aligned(Parameters), threads
        write_parameters(self._arrays, self._weights)

    def forward(self, features: Records) -> tuple[Floats, Floats]:
        actions = ACTIONS if "policy_head" in self._arrays else 0
        values = np.empty(len(features), np.float32)
        logits = np.zeros((len(features), actions), np.float32)

        def work(rows: slice) -> None:
            forward(self._weights, aligned(Activations), features[rows], values[rows], logits[rows])

        self._threads.map(work, len(features))
        return values, logits

    def backward(self, features: Records, d_values: Floats, d_logits: Floats) -> list[Tensor]:
        """Return the gradients of the parameters, given the gradients of the outputs."""
        return self._gradients(backward, features, d_values, d_logits)[1]

    def cross_entropy(self, features: Records, targets: Floats) -> list[Tensor]:
        """Return the values' summed cross-entropy, followed by its gradient for each parameter."""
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


class _Autograd(torch.autograd.Function):
    """Lets autograd call the kernels, so that any loss can be built on their outputs."""

    @staticmethod
    def forward(ctx: Any, compiled: CompiledGradients, features: Records, *_: Tensor) -> Any:
        ctx.compiled, ctx.features = compiled, features
        return tuple(map(torch.from_numpy, compiled.forward(features)))

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        d_values, d_logits = (d.contiguous().numpy() for d in d_outputs)
        return None, None, *ctx.compiled.backward(ctx.features, d_values, d_logits)


_SHARE = WIDTH // SOURCES  # the hidden units that a card receives from each source of messages


class Tape(Record):
    """The activations of one position, kept for the backward pass. `d_x` is the gradient of `x`."""

    cards: Annotated[Floats, MOST_LAYERS + 1, CARDS, WIDTH]  # before each layer, and at the end
    messages: Annotated[Floats, MOST_LAYERS, CARDS, WIDTH]
    d_cards: Annotated[Floats, CARDS, WIDTH]
    d_messages: Annotated[Floats, ROWS, WIDTH]
    d_vector: Annotated[Floats, 1, WIDTH]
    work: Activations


class Operands(NamedTuple):
    """What the kernels of one thread work on. Each field is an array of a single record."""

    weights: Records
    transposed: Records  # the same `Parameters`, with each square matrix transposed
    gradients: Records  # also `Parameters`; the kernels add to them
    tape: Records


@kernel
def backward(operands: Operands, features: Records, d_values: Floats, d_logits: Floats) -> None:
    """Add the gradients of the weights, given those of the outputs."""
    weights, transposed = operands.weights[0], operands.transposed[0]
    d, tape = operands.gradients[0], operands.tape[0]
    for sample in range(len(features)):
        _record(weights, features[sample], tape)
        d_context = spread(0.0)
        if d_logits.shape[1]:
            d_context = _policy_backward(weights, transposed, d, tape, d_logits[sample])
        _value_backward(operands, features[sample], d_values[sample], d_context)


@kernel
def cross_entropy_backward(operands: Operands, features: Records, targets: Floats) -> float:
    """Add the gradients of the values' summed cross-entropy, and return that loss."""
    weights, tape = operands.weights[0], operands.tape[0]
    loss = 0.0
    for sample in range(len(features)):
        value, target = _record(weights, features[sample], tape), targets[sample]
        loss += max(value, 0.0) - value * target + math.log1p(math.exp(-abs(value)))
        _value_backward(operands, features[sample], sigmoid(value) - target, spread(0.0))
    return loss


@kernel
def _add(rows: Floats, row: int, vector: Vector) -> None:
    store(rows, row, add(load(rows, row), vector))


@kernel
def _copy(rows: Floats, out: Floats) -> None:
    for row in range(len(out)):
        store(out, row, load(rows, row))


@kernel
def _record(weights: Parameters, features: Features, tape: Tape) -> float:
    """Run the forward pass, record its activations on the tape, and return the value."""
    work = tape.work
    embed(weights, work, features)
    _copy(work.cards[PAD:], tape.cards[0])
    for layer in range(weights.layers):
        pass_messages(weights, work, features, layer)
        _copy(work.messages, tape.messages[layer])
        _copy(work.cards[PAD:], tape.cards[layer + 1])
    for card in range(CARDS):
        store(tape.d_cards, card, spread(0.0))
    return pool(weights, work, features)


@kernel
def _value_backward(
    operands: Operands, features: Features, d_value: float, d_context: Vector
) -> None:
    """Backpropagate from the value to the embeddings. `d_context` is the policy head's gradient."""
    weights, transposed = operands.weights[0], operands.transposed[0]
    d, tape = operands.gradients[0], operands.tape[0]
    _add(d.value_head, 0, times(d_value, load(tape.work.context, 0)))
    d_context = add(d_context, times(d_value, load(weights.value_head, 0)))
    _pool_backward(transposed, d, tape, features, d_context)
    for layer in range(weights.layers - 1, -1, -1):
        _layer_backward(transposed, d, tape, layer)
        _messages_backward(tape, features)
    _embed_backward(d, tape, features)


@kernel
def _relu_backward(outputs: Floats, d_outputs: Floats) -> Vector:
    """Backpropagate through a ReLU in place, and return the gradient of the bias before it."""
    for card in range(CARDS):
        store(d_outputs, card, where_positive(load(outputs, card), load(d_outputs, card)))
    return add_rows(d_outputs, ALL_CARDS)


@kernel
def _policy_backward(
    weights: Parameters, transposed: Parameters, d: Parameters, tape: Tape, d_logits: Floats
) -> Vector:
    """Backpropagate through the policy head, and return the gradient of the pooled context."""
    work, head = tape.work, weights.policy_head
    project_context(weights, work)
    for card in range(CARDS):
        up = d_logits[action_of(card, UP)]
        across = d_logits[action_of(card, FIRST_HOST)] + d_logits[action_of(card, SECOND_HOST)]
        if up or across:  # most moves are masked
            hidden = policy_hidden(work, card)
            _add(d.policy_head, 0, times(up, hidden))
            _add(d.policy_head, 1, times(across, hidden))
            d_hidden = add(times(up, load(head, 0)), times(across, load(head, 1)))
            store(tape.d_cards, card, where_positive(hidden, d_hidden))
    store(tape.d_vector, 0, add_rows(tape.d_cards, ALL_CARDS))
    add_outer(work.context, 0, load(tape.d_vector, 0), d.policy_context)
    _add(d.policy_head, 2, times(d_logits[DRAW], load(work.context, 0)))
    d_context = times(d_logits[DRAW], load(head, 2))
    return add_product(tape.d_vector, 0, transposed.policy_context, d_context)


@kernel
def _pool_backward(
    transposed: Parameters, d: Parameters, tape: Tape, features: Features, d_context: Vector
) -> None:
    store(tape.d_vector, 0, where_positive(load(tape.work.context, 0), d_context))
    add_to_rows(d.pool_fact_embeddings, features.facts, load(tape.d_vector, 0))
    for part in range(2):
        add_outer(tape.work.sums, part, load(tape.d_vector, 0), d.pool[part])
        d_sum = add_product(tape.d_vector, 0, transposed.pool[part], spread(0.0))
        cards, weight = pooled_cards(features, part)
        add_to_rows(tape.d_cards, cards, times(weight, d_sum))


@kernel
def _layer_backward(transposed: Parameters, d: Parameters, tape: Tape, layer: int) -> None:
    d_cards = tape.d_cards
    store(tape.d_vector, 0, _relu_backward(tape.cards[layer + 1], d_cards))
    _add(d.message_biases, layer, load(tape.d_vector, 0))
    matrix, d_matrix = transposed.message_weights[layer], d.message_weights[layer]
    for card in range(CARDS):
        add_outer(tape.messages[layer], card, load(d_cards, card), d_matrix)
        tape.work.lanes[card] = nonzero(load(d_cards, card))
    for card in range(CARDS):  # a separate loop, so that the L1 cache holds one matrix at a time
        product = add_chosen_product(d_cards, card, tape.work.lanes[card], matrix, spread(0.0))
        store(tape.d_messages, PAD + card, product)
    add_outer(tape.work.summaries, layer, load(tape.d_vector, 0), d.summary_weights[layer])
    d_summary = add_product(tape.d_vector, 0, transposed.summary_weights[layer], spread(0.0))
    add_to_rows(d_cards, ALL_CARDS, times(SUM_SCALE, d_summary))


@kernel
def _messages_backward(tape: Tape, features: Features) -> None:
    """Send each message's gradient back to its source, reversing `layers.gather_messages`."""
    d, nothing = tape.d_messages, spread(0.0)
    later = nothing
    for card in range(CARDS):
        row, host = PAD + card, PAD + first_host(card)
        guest = host - 2 * SUITS
        vector = splice(load(d, row), _SHARE, load(d, twin(row)))
        vector = splice(vector, 2 * _SHARE, add(load(d, guest), load(d, guest + 1)))
        vector = splice(vector, 3 * _SHARE, add(load(d, host), load(d, host + 1)))
        vector = splice(vector, 4 * _SHARE, load(d, row + SUITS))
        vector = splice(vector, 5 * _SHARE, load(d, row - SUITS))
        _add(tape.d_cards, card, splice(vector, 6 * _SHARE, nothing))
        if tape.work.links.place[card] == features.ordered:
            later = add(later, load(d, row))
    for index in range(features.ordered - 1, -1, -1):
        card = int(features.order[index])
        previous = load(d, PAD + int(features.order[index - 1])) if index else nothing
        vector = splice(nothing, 6 * _SHARE, previous)
        _add(tape.d_cards, card, splice(vector, 7 * _SHARE, times(TALON_SCALE, later)))
        later = add(later, load(d, PAD + card))


@kernel
def _embed_backward(d: Parameters, tape: Tape, features: Features) -> None:
    add_to_rows(d.fact_embeddings, features.facts, _relu_backward(tape.cards[0], tape.d_cards))
    for card in range(CARDS):
        _add(d.rank_embeddings, rank(card), load(tape.d_cards, card))
    for index in range(CARD_SETS):
        _add(d.set_embeddings, index, add_rows(tape.d_cards, features.card_sets[index]))
