"""The card network's backward pass, compiled, for training on a CPU.

PyTorch takes a whole batch through each small step, and so works at the speed of memory. This
takes one position at a time through all of them, inside the processor's first cache. Tests hold
it to PyTorch's own gradients.

Three `Network`s take part: the weights, a copy with each square matrix transposed, and one that
gathers the gradients, whose working rows hold the gradients of the first's.
"""

from typing import Annotated

from klondike_agents.network.features import CARD_SETS, Features
from klondike_agents.network.layers import add_outer, add_product, add_rows, times
from klondike_agents.network.small import (
    MOST_LAYERS,
    PAD,
    SHARE,
    TALON_SCALE,
    Network,
    embed,
    pass_messages,
    policy_hidden,
    pool,
    pooled_cards,
    project_context,
)
from klondike_env.compiler.bits import lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Record, Records
from klondike_env.compiler.vectors import (
    WIDTH,
    Vector,
    add,
    load,
    splice,
    spread,
    store,
    where_positive,
)
from klondike_env.engine.actions import DRAW, FIRST_HOST, SECOND_HOST, UP, action_of
from klondike_env.engine.cards import ALL_CARDS, CARDS, SUITS, first_host, rank, twin


class Tape(Record):
    cards: Annotated[Floats, MOST_LAYERS + 1, CARDS, WIDTH]  # before each layer, and at the end
    messages: Annotated[Floats, MOST_LAYERS, CARDS, WIDTH]
    d_messages: Annotated[Floats, CARDS + 2 * PAD, WIDTH]


@kernel
def backward(
    trio: tuple[Records, Records, Records],
    tapes: Records,
    features: Records,
    d_values: Floats,
    d_logits: Floats,
) -> None:
    """Add the gradients of the weights to the third network, given those of the outputs."""
    network, transposed, d, tape = trio[0][0], trio[1][0], trio[2][0], tapes[0]
    for sample in range(len(features)):
        position = features[sample]
        _record(network, position, tape)
        d.cards[:] = 0
        d_context = times(d_values[sample], load(network.value_head, 0))
        _add(d.value_head, 0, times(d_values[sample], load(network.context, 0)))
        if d_logits.shape[1]:
            d_context = add(d_context, _policy_backward(network, transposed, d, d_logits[sample]))
        _pool_backward(network, transposed, d, position, d_context)
        for layer in range(network.layers - 1, -1, -1):
            _layer_backward(transposed, d, tape, layer)
            _messages_backward(network, d, tape, position)
        _embed_backward(d, tape, position)


@kernel
def _add(rows: Floats, row: int, vector: Vector) -> None:
    store(rows, row, add(load(rows, row), vector))


@kernel
def _add_to_each(rows: Floats, chosen: int, vector: Vector) -> None:
    while chosen:
        _add(rows, lowest_bit(chosen), vector)
        chosen = without_lowest_bit(chosen)


@kernel
def _copy(rows: Floats, out: Floats) -> None:
    for row in range(len(out)):
        store(out, row, load(rows, row))


@kernel
def _record(network: Network, features: Features, tape: Tape) -> None:
    embed(network, features)
    _copy(network.cards[PAD:], tape.cards[0])
    for layer in range(network.layers):
        pass_messages(network, features, layer)
        _copy(network.messages, tape.messages[layer])
        _copy(network.cards[PAD:], tape.cards[layer + 1])
    pool(network, features)


@kernel
def _relu_backward(outputs: Floats, d_outputs: Floats) -> Vector:
    """Returns the gradient of the bias."""
    for card in range(CARDS):
        store(d_outputs, card, where_positive(load(outputs, card), load(d_outputs, card)))
    return add_rows(d_outputs, ALL_CARDS)


@kernel
def _policy_backward(network: Network, transposed: Network, d: Network, d_logits: Floats) -> Vector:
    """Returns the gradient of the context."""
    project_context(network)
    rows = network.policy_head
    for card in range(CARDS):
        up = d_logits[action_of(card, UP)]
        across = d_logits[action_of(card, FIRST_HOST)] + d_logits[action_of(card, SECOND_HOST)]
        if up or across:  # most moves are masked
            vector = policy_hidden(network, card)
            _add(d.policy_head, 0, times(up, vector))
            _add(d.policy_head, 1, times(across, vector))
            d_vector = add(times(up, load(rows, 0)), times(across, load(rows, 1)))
            store(d.cards, PAD + card, where_positive(vector, d_vector))
    store(d.policy_input, 0, add_rows(d.cards[PAD:], ALL_CARDS))
    add_outer(network.context, 0, load(d.policy_input, 0), d.policy_context)
    _add(d.policy_head, 2, times(d_logits[DRAW], load(network.context, 0)))
    d_context = times(d_logits[DRAW], load(rows, 2))
    return add_product(d.policy_input, 0, transposed.policy_context, d_context)


@kernel
def _pool_backward(
    network: Network, transposed: Network, d: Network, features: Features, d_context: Vector
) -> None:
    store(d.context, 0, where_positive(load(network.context, 0), d_context))
    _add_to_each(d.pool_fact_embeddings, features.facts, load(d.context, 0))
    for part in range(2):
        add_outer(network.sums, part, load(d.context, 0), d.pool[part])
        d_sum = add_product(d.context, 0, transposed.pool[part], spread(0.0))
        cards, weight = pooled_cards(features, part)
        _add_to_each(d.cards[PAD:], cards, times(weight, d_sum))


@kernel
def _layer_backward(transposed: Network, d: Network, tape: Tape, layer: int) -> None:
    d_cards = d.cards[PAD:-PAD]
    _add(d.message_biases, layer, _relu_backward(tape.cards[layer + 1], d_cards))
    matrix, d_matrix = transposed.message_weights[layer], d.message_weights[layer]
    for card in range(CARDS):
        add_outer(tape.messages[layer], card, load(d_cards, card), d_matrix)
        store(tape.d_messages, PAD + card, add_product(d_cards, card, matrix, spread(0.0)))


@kernel
def _messages_backward(network: Network, d: Network, tape: Tape, features: Features) -> None:
    """Gradients flow against the messages: to a host from its guests, and so on."""
    d_messages, nothing = tape.d_messages, spread(0.0)
    later = nothing
    for card in range(CARDS):
        row, host = PAD + card, PAD + first_host(card)
        guest = host - 2 * SUITS
        vector = splice(load(d_messages, row), SHARE, load(d_messages, twin(row)))
        vector = splice(
            vector, 2 * SHARE, add(load(d_messages, guest), load(d_messages, guest + 1))
        )
        vector = splice(vector, 3 * SHARE, add(load(d_messages, host), load(d_messages, host + 1)))
        vector = splice(vector, 4 * SHARE, load(d_messages, row + SUITS))
        vector = splice(vector, 5 * SHARE, load(d_messages, row - SUITS))
        _add(d.cards, row, splice(vector, 6 * SHARE, nothing))
        if network.place[card] == features.ordered:
            later = add(later, load(d_messages, row))
    for index in range(features.ordered - 1, -1, -1):
        row = PAD + int(features.order[index])
        previous = load(d_messages, PAD + int(features.order[index - 1])) if index else nothing
        vector = splice(splice(nothing, 6 * SHARE, previous), 7 * SHARE, times(TALON_SCALE, later))
        _add(d.cards, row, vector)
        later = add(later, load(d_messages, row))


@kernel
def _embed_backward(d: Network, tape: Tape, features: Features) -> None:
    d_cards = d.cards[PAD:-PAD]
    _add_to_each(d.fact_embeddings, features.facts, _relu_backward(tape.cards[0], d_cards))
    for card in range(CARDS):
        _add(d.rank_embeddings, rank(card), load(d_cards, card))
    for index in range(CARD_SETS):
        _add(d.set_embeddings, index, add_rows(d_cards, features.card_sets[index]))
