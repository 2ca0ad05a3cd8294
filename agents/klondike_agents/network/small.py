"""The card network, compiled. `klondike_training.train.card_network` is its PyTorch original.

All 52 cards share the weights. Each starts as the sum of the embeddings of its rank, its sets
and the position's facts. In each layer of message passing it then gets messages from eight
sources, an eighth of its hidden units each. The sums over all cards and over the unseen ones
give a context, from which come the value and, with each card's own units, a policy.
"""

from typing import Annotated

from klondike_agents.network.features import CARD_SETS, FACTS, UNSEEN, Features
from klondike_agents.network.layers import add_product, add_rows, dot, relu, times
from klondike_env.compiler.bits import count_bits, lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int8s, Record, Records
from klondike_env.compiler.vectors import (
    WIDTH,
    Vector,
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

MOST_LAYERS = 4
SOURCES = 8
SUM_SCALE = 1 / 16  # keeps the sum over all cards near 1
TALON_SCALE = 1 / 4  # and the sum over the cards drawn earlier

SHARE = WIDTH // SOURCES
PAD = SUITS  # rows of zeros below the aces and above the kings
_NOBODY = -1  # so a card's row is `PAD + card`, and this one's is zeros

_WEIGHTS = (
    "rank_embeddings",
    "set_embeddings",
    "fact_embeddings",
    "pool",
    "pool_fact_embeddings",
    "value_head",
)
_POLICY_WEIGHTS = ("policy_context", "policy_head")


class Network(Record):
    """Weights, named as in PyTorch, and room to work: one thread may use it at a time."""

    rank_embeddings: Annotated[Floats, RANKS, WIDTH]
    set_embeddings: Annotated[Floats, CARD_SETS, WIDTH]
    fact_embeddings: Annotated[Floats, FACTS, WIDTH]
    message_weights: Annotated[Floats, MOST_LAYERS, WIDTH, WIDTH]
    message_biases: Annotated[Floats, MOST_LAYERS, WIDTH]
    pool: Annotated[Floats, 2, WIDTH, WIDTH]
    pool_fact_embeddings: Annotated[Floats, FACTS, WIDTH]
    value_head: Annotated[Floats, 1, WIDTH]
    policy_context: Annotated[Floats, WIDTH, WIDTH]
    policy_head: Annotated[Floats, 3, WIDTH]  # up, to a column, draw

    cards: Annotated[Floats, CARDS + 2 * PAD, WIDTH]
    messages: Annotated[Floats, CARDS, WIDTH]
    drawn_before: Annotated[Floats, DEALT_TO_STOCK + 1, WIDTH]
    sums: Annotated[Floats, 2, WIDTH]
    context: Annotated[Floats, 1, WIDTH]
    policy_input: Annotated[Floats, 1, WIDTH]  # what the context tells each card, for the policy
    drawn_next: Annotated[Int8s, CARDS]
    place: Annotated[Int8s, CARDS]  # in the talon's order

    layers: int


def weight_shapes(layers: int, policy: bool) -> dict[str, tuple[int, ...]]:
    """The weights of a network of that many layers, and with or without a policy."""
    fields = Network.array(0).dtype
    shapes = {name: fields[name].shape for name in _WEIGHTS + (_POLICY_WEIGHTS if policy else ())}
    return shapes | {"message_weights": (layers, WIDTH, WIDTH), "message_biases": (layers, WIDTH)}


def build_network(weights: dict[str, Floats]) -> Records:
    """An array of one `Network`. Weights that are not given are zeros."""
    network = aligned(Network)
    for name, rows in weights.items():
        network[name][0, : len(rows)] = rows
    network["layers"] = len(weights.get("message_biases", ()))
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
    for layer in range(network.layers):
        pass_messages(network, features, layer)
    pool(network, features)
    return dot(load(network.context, 0), load(network.value_head, 0))


@kernel
def write_logits(network: Network, out: Floats) -> None:
    """The policy's logit for each action, in the position that was evaluated last."""
    project_context(network)
    for card in range(CARDS):
        vector = policy_hidden(network, card)
        out[action_of(card, UP)] = dot(vector, load(network.policy_head, 0))
        to_column = dot(vector, load(network.policy_head, 1))
        out[action_of(card, FIRST_HOST)] = out[action_of(card, SECOND_HOST)] = to_column
    out[DRAW] = dot(load(network.context, 0), load(network.policy_head, 2))
    out[CONCEDE] = 0


@kernel
def embed(network: Network, features: Features) -> None:
    cards = network.cards
    facts = add_rows(network.fact_embeddings, features.facts)
    for card in range(CARDS):
        store(cards, PAD + card, add(facts, load(network.rank_embeddings, rank(card))))
    for index in range(CARD_SETS):
        members, vector = features.card_sets[index], load(network.set_embeddings, index)
        while members:
            row = PAD + lowest_bit(members)
            store(cards, row, add(load(cards, row), vector))
            members = without_lowest_bit(members)
    for row in range(PAD, PAD + CARDS):
        store(cards, row, relu(load(cards, row)))
    _link_talon(network, features)


@kernel
def _link_talon(network: Network, features: Features) -> None:
    network.drawn_next[:] = _NOBODY
    network.place[:] = features.ordered  # all of the talon comes before a card outside it
    for index in range(features.ordered):
        network.place[features.order[index]] = index
        if index:
            network.drawn_next[features.order[index - 1]] = features.order[index]


@kernel
def pass_messages(network: Network, features: Features, layer: int) -> None:
    _gather_messages(network, features)
    matrix = network.message_weights[layer]
    for card in range(CARDS):
        vector = add(load(network.cards, PAD + card), load(network.message_biases, layer))
        store(network.cards, PAD + card, relu(add_product(network.messages, card, matrix, vector)))


@kernel
def _gather_messages(network: Network, features: Features) -> None:
    """The sources: itself, its twin, hosts, guests, neighbours in suit, and the talon's order."""
    cards, earlier = network.cards, spread(0.0)
    for index in range(features.ordered):
        vector = load(cards, PAD + int(features.order[index]))
        earlier = multiply_add(vector, spread(TALON_SCALE), earlier)
        store(network.drawn_before, index + 1, earlier)
    for card in range(CARDS):
        row, host = PAD + card, PAD + first_host(card)
        guest = host - 2 * SUITS
        messages = splice(load(cards, row), SHARE, load(cards, twin(row)))
        messages = splice(messages, 2 * SHARE, add(load(cards, host), load(cards, host + 1)))
        messages = splice(messages, 3 * SHARE, add(load(cards, guest), load(cards, guest + 1)))
        messages = splice(messages, 4 * SHARE, load(cards, row - SUITS))
        messages = splice(messages, 5 * SHARE, load(cards, row + SUITS))
        messages = splice(messages, 6 * SHARE, load(cards, PAD + int(network.drawn_next[card])))
        messages = splice(messages, 7 * SHARE, load(network.drawn_before, network.place[card]))
        store(network.messages, card, messages)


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
    context = add_rows(network.pool_fact_embeddings, features.facts)
    for part in range(2):
        context = add_product(network.sums, part, network.pool[part], context)
    store(network.context, 0, relu(context))


@kernel
def project_context(network: Network) -> None:
    policy_input = add_product(network.context, 0, network.policy_context, spread(0.0))
    store(network.policy_input, 0, policy_input)


@kernel
def policy_hidden(network: Network, card: Card) -> Vector:
    return relu(add(load(network.cards, PAD + card), load(network.policy_input, 0)))
