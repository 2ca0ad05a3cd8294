"""The card network, compiled. `klondike_training.train.card_network` is its PyTorch original.

All 52 cards share the weights. Each starts as the sum of a row for its rank, a row for each
set it is in and a row for each fact of the table. In each round of exchange it then hears from
eight sources, an eighth of its lanes each. The sums over all cards and over the unseen ones
give a context, from which come the value and, with each card's own lanes, a policy.
"""

from typing import Annotated

from klondike_agents.network.features import CARD_SETS, FACTS, UNSEEN, Features
from klondike_agents.network.layers import add_product, add_rows, dot, rectified, times
from klondike_env.compiler.bits import count_bits, lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int8s, Record, Records
from klondike_env.compiler.vectors import (
    WIDTH,
    Lanes,
    add,
    aligned,
    load,
    multiply_add,
    splice,
    spread,
    store,
)
from klondike_env.engine.actions import CONCEDE, DRAW, FIRST_HOST, SECOND_HOST, UP, action_of
from klondike_env.engine.cards import (
    ALL_CARDS,
    CARDS,
    RANKS,
    SUITS,
    Card,
    CardSet,
    first_host,
    rank,
    twin,
)
from klondike_env.engine.state import DEALT_TO_STOCK

MOST_ROUNDS = 4
SOURCES = 8
SUM_SCALE = 1 / 16  # keeps the sum over all cards near 1
TALON_SCALE = 1 / 4  # and the sum over the cards drawn earlier

SHARE = WIDTH // SOURCES
PAD = SUITS  # rows of zeros below the aces and above the kings
_NOBODY = -1  # so a card's row is `PAD + card`, and this one's is zeros

_WEIGHTS = ("rank_rows", "set_rows", "fact_rows", "pool", "pool_fact_rows", "value_row")
_POLICY_WEIGHTS = ("policy_context", "policy_rows")


class Network(Record):
    """Weights, named as in PyTorch, and room to work: one thread may use it at a time."""

    rank_rows: Annotated[Floats, RANKS, WIDTH]
    set_rows: Annotated[Floats, CARD_SETS, WIDTH]
    fact_rows: Annotated[Floats, FACTS, WIDTH]
    exchange: Annotated[Floats, MOST_ROUNDS, WIDTH, WIDTH]
    exchange_bias: Annotated[Floats, MOST_ROUNDS, WIDTH]
    pool: Annotated[Floats, 2, WIDTH, WIDTH]
    pool_fact_rows: Annotated[Floats, FACTS, WIDTH]
    value_row: Annotated[Floats, 1, WIDTH]
    policy_context: Annotated[Floats, WIDTH, WIDTH]
    policy_rows: Annotated[Floats, 3, WIDTH]  # up, to a column, draw

    cards: Annotated[Floats, CARDS + 2 * PAD, WIDTH]
    heard: Annotated[Floats, CARDS, WIDTH]
    drawn_before: Annotated[Floats, DEALT_TO_STOCK + 1, WIDTH]
    sums: Annotated[Floats, 2, WIDTH]
    context: Annotated[Floats, 1, WIDTH]
    advice: Annotated[Floats, 1, WIDTH]  # what the context tells each card, for the policy
    drawn_next: Annotated[Int8s, CARDS]
    place: Annotated[Int8s, CARDS]  # in the talon's order

    rounds: int


def weight_shapes(rounds: int, policy: bool) -> dict[str, tuple[int, ...]]:
    """The weights of a network with that many rounds of exchange, and with or without a policy."""
    fields = Network.array(0).dtype
    shapes = {name: fields[name].shape for name in _WEIGHTS + (_POLICY_WEIGHTS if policy else ())}
    return shapes | {"exchange": (rounds, WIDTH, WIDTH), "exchange_bias": (rounds, WIDTH)}


def build_network(weights: dict[str, Floats]) -> Records:
    """An array of one `Network`. Weights that are not given are zeros."""
    network = aligned(Network)
    for name, rows in weights.items():
        network[name][0, : len(rows)] = rows
    network["rounds"] = len(weights.get("exchange_bias", ()))
    return network


@kernel
def forward(networks: Records, features: Records, values: Floats, logits: Floats) -> None:
    """Fill `values`, and `logits` unless it has no columns."""
    for sample in range(len(features)):
        values[sample] = evaluate(networks[0], features[sample])
        if logits.shape[1]:
            write_logits(networks[0], logits[sample])


@kernel
def evaluate(network: Network, features: Features) -> float:
    """The value: for the search's networks, the logit of the chance of winning."""
    embed(network, features)
    for round_ in range(network.rounds):
        exchange(network, features, round_)
    pool(network, features)
    return dot(load(network.context, 0), load(network.value_row, 0))


@kernel
def write_logits(network: Network, out: Floats) -> None:
    """The policy's logit for each action, in the position that was evaluated last."""
    advise(network)
    for card in range(CARDS):
        lanes = advised(network, card)
        out[action_of(card, UP)] = dot(lanes, load(network.policy_rows, 0))
        to_column = dot(lanes, load(network.policy_rows, 1))
        out[action_of(card, FIRST_HOST)] = out[action_of(card, SECOND_HOST)] = to_column
    out[DRAW] = dot(load(network.context, 0), load(network.policy_rows, 2))
    out[CONCEDE] = 0


@kernel
def embed(network: Network, features: Features) -> None:
    cards = network.cards
    facts = add_rows(network.fact_rows, features.facts)
    for card in range(CARDS):
        store(cards, PAD + card, add(facts, load(network.rank_rows, rank(card))))
    for index in range(CARD_SETS):
        members, lanes = features.card_sets[index], load(network.set_rows, index)
        while members:
            row = PAD + lowest_bit(members)
            store(cards, row, add(load(cards, row), lanes))
            members &= members - 1
    for row in range(PAD, PAD + CARDS):
        store(cards, row, rectified(load(cards, row)))
    _link_talon(network, features)


@kernel
def _link_talon(network: Network, features: Features) -> None:
    network.drawn_next[:] = _NOBODY
    network.place[:] = features.ordered  # a card outside the talon hears all of it
    for index in range(features.ordered):
        network.place[features.order[index]] = index
        if index:
            network.drawn_next[features.order[index - 1]] = features.order[index]


@kernel
def exchange(network: Network, features: Features, round_: int) -> None:
    _listen(network, features)
    matrix = network.exchange[round_]
    for card in range(CARDS):
        lanes = add(load(network.cards, PAD + card), load(network.exchange_bias, round_))
        store(network.cards, PAD + card, rectified(add_product(network.heard, card, matrix, lanes)))


@kernel
def _listen(network: Network, features: Features) -> None:
    """The sources: itself, its twin, hosts, guests, neighbours in suit, and the talon's order."""
    cards, earlier = network.cards, spread(0.0)
    for index in range(features.ordered):
        lanes = load(cards, PAD + int(features.order[index]))
        earlier = multiply_add(lanes, spread(TALON_SCALE), earlier)
        store(network.drawn_before, index + 1, earlier)
    for card in range(CARDS):
        row, host = PAD + card, PAD + first_host(card)
        guest = host - 2 * SUITS
        heard = splice(load(cards, row), SHARE, load(cards, twin(row)))
        heard = splice(heard, 2 * SHARE, add(load(cards, host), load(cards, host + 1)))
        heard = splice(heard, 3 * SHARE, add(load(cards, guest), load(cards, guest + 1)))
        heard = splice(heard, 4 * SHARE, load(cards, row - SUITS))
        heard = splice(heard, 5 * SHARE, load(cards, row + SUITS))
        heard = splice(heard, 6 * SHARE, load(cards, PAD + int(network.drawn_next[card])))
        heard = splice(heard, 7 * SHARE, load(network.drawn_before, network.place[card]))
        store(network.heard, card, heard)


@kernel
def pooled_cards(features: Features, part: int) -> tuple[CardSet, float]:
    """The cards of one of the two sums, and the weight of each."""
    unseen = features.card_sets[UNSEEN]
    return (unseen, 1 / max(count_bits(unseen), 1)) if part else (ALL_CARDS, SUM_SCALE)


@kernel
def pool(network: Network, features: Features) -> None:
    for part in range(2):
        cards, weight = pooled_cards(features, part)
        store(network.sums, part, times(weight, add_rows(network.cards[PAD:], cards)))
    context = add_rows(network.pool_fact_rows, features.facts)
    for part in range(2):
        context = add_product(network.sums, part, network.pool[part], context)
    store(network.context, 0, rectified(context))


@kernel
def advise(network: Network) -> None:
    advice = add_product(network.context, 0, network.policy_context, spread(0.0))
    store(network.advice, 0, advice)


@kernel
def advised(network: Network, card: Card) -> Lanes:
    return rectified(add(load(network.cards, PAD + card), load(network.advice, 0)))
