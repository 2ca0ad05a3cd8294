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
    MOST_ROUNDS,
    PAD,
    SHARE,
    TALON_SCALE,
    Network,
    advise,
    advised,
    embed,
    exchange,
    pool,
    pooled_cards,
)
from klondike_env.compiler.bits import lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Record, Records
from klondike_env.compiler.vectors import (
    WIDTH,
    Lanes,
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
    cards: Annotated[Floats, MOST_ROUNDS + 1, CARDS, WIDTH]  # before each round, and at the end
    heard: Annotated[Floats, MOST_ROUNDS, CARDS, WIDTH]
    told: Annotated[Floats, CARDS + 2 * PAD, WIDTH]  # the gradient of what was heard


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
        d_context = times(d_values[sample], load(network.value_row, 0))
        _add(d.value_row, 0, times(d_values[sample], load(network.context, 0)))
        if d_logits.shape[1]:
            d_context = add(d_context, _undo_policy(network, transposed, d, d_logits[sample]))
        _undo_pool(network, transposed, d, position, d_context)
        for round_ in range(network.rounds - 1, -1, -1):
            _undo_exchange(transposed, d, tape, round_)
            _undo_listen(network, d, tape, position)
        _undo_embed(d, tape, position)


@kernel
def _add(rows: Floats, row: int, lanes: Lanes) -> None:
    store(rows, row, add(load(rows, row), lanes))


@kernel
def _add_to_each(rows: Floats, chosen: int, lanes: Lanes) -> None:
    while chosen:
        _add(rows, lowest_bit(chosen), lanes)
        chosen &= chosen - 1


@kernel
def _copy(rows: Floats, out: Floats) -> None:
    for row in range(len(out)):
        store(out, row, load(rows, row))


@kernel
def _record(network: Network, features: Features, tape: Tape) -> None:
    embed(network, features)
    _copy(network.cards[PAD:], tape.cards[0])
    for round_ in range(network.rounds):
        exchange(network, features, round_)
        _copy(network.heard, tape.heard[round_])
        _copy(network.cards[PAD:], tape.cards[round_ + 1])
    pool(network, features)


@kernel
def _undo_rectify(outputs: Floats, d_outputs: Floats) -> Lanes:
    """Returns the gradient of the bias."""
    for card in range(CARDS):
        store(d_outputs, card, where_positive(load(outputs, card), load(d_outputs, card)))
    return add_rows(d_outputs, ALL_CARDS)


@kernel
def _undo_policy(network: Network, transposed: Network, d: Network, d_logits: Floats) -> Lanes:
    """Returns the gradient of the context."""
    advise(network)
    rows = network.policy_rows
    for card in range(CARDS):
        up = d_logits[action_of(card, UP)]
        across = d_logits[action_of(card, FIRST_HOST)] + d_logits[action_of(card, SECOND_HOST)]
        if up or across:  # most moves are masked
            lanes = advised(network, card)
            _add(d.policy_rows, 0, times(up, lanes))
            _add(d.policy_rows, 1, times(across, lanes))
            d_lanes = add(times(up, load(rows, 0)), times(across, load(rows, 1)))
            store(d.cards, PAD + card, where_positive(lanes, d_lanes))
    store(d.advice, 0, add_rows(d.cards[PAD:], ALL_CARDS))
    add_outer(network.context, 0, load(d.advice, 0), d.policy_context)
    _add(d.policy_rows, 2, times(d_logits[DRAW], load(network.context, 0)))
    d_context = times(d_logits[DRAW], load(rows, 2))
    return add_product(d.advice, 0, transposed.policy_context, d_context)


@kernel
def _undo_pool(
    network: Network, transposed: Network, d: Network, features: Features, d_context: Lanes
) -> None:
    store(d.context, 0, where_positive(load(network.context, 0), d_context))
    _add_to_each(d.pool_fact_rows, features.facts, load(d.context, 0))
    for part in range(2):
        add_outer(network.sums, part, load(d.context, 0), d.pool[part])
        d_sum = add_product(d.context, 0, transposed.pool[part], spread(0.0))
        cards, weight = pooled_cards(features, part)
        _add_to_each(d.cards[PAD:], cards, times(weight, d_sum))


@kernel
def _undo_exchange(transposed: Network, d: Network, tape: Tape, round_: int) -> None:
    d_cards = d.cards[PAD:-PAD]
    _add(d.exchange_bias, round_, _undo_rectify(tape.cards[round_ + 1], d_cards))
    matrix, d_matrix = transposed.exchange[round_], d.exchange[round_]
    for card in range(CARDS):
        add_outer(tape.heard[round_], card, load(d_cards, card), d_matrix)
        store(tape.told, PAD + card, add_product(d_cards, card, matrix, spread(0.0)))


@kernel
def _undo_listen(network: Network, d: Network, tape: Tape, features: Features) -> None:
    """Each card is told by those that listened to it: a host by its guests, and so on."""
    told, nothing = tape.told, spread(0.0)
    later = nothing
    for card in range(CARDS):
        row, host = PAD + card, PAD + first_host(card)
        guest = host - 2 * SUITS
        lanes = splice(load(told, row), SHARE, load(told, twin(row)))
        lanes = splice(lanes, 2 * SHARE, add(load(told, guest), load(told, guest + 1)))
        lanes = splice(lanes, 3 * SHARE, add(load(told, host), load(told, host + 1)))
        lanes = splice(lanes, 4 * SHARE, load(told, row + SUITS))
        lanes = splice(lanes, 5 * SHARE, load(told, row - SUITS))
        _add(d.cards, row, splice(lanes, 6 * SHARE, nothing))
        if network.place[card] == features.ordered:
            later = add(later, load(told, row))
    for index in range(features.ordered - 1, -1, -1):
        row = PAD + int(features.order[index])
        previous = load(told, PAD + int(features.order[index - 1])) if index else nothing
        lanes = splice(splice(nothing, 6 * SHARE, previous), 7 * SHARE, times(TALON_SCALE, later))
        _add(d.cards, row, lanes)
        later = add(later, load(told, row))


@kernel
def _undo_embed(d: Network, tape: Tape, features: Features) -> None:
    d_cards = d.cards[PAD:-PAD]
    _add_to_each(d.fact_rows, features.facts, _undo_rectify(tape.cards[0], d_cards))
    for card in range(CARDS):
        _add(d.rank_rows, rank(card), load(d_cards, card))
    for index in range(CARD_SETS):
        _add(d.set_rows, index, add_rows(d_cards, features.card_sets[index]))
