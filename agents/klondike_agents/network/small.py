"""The forward pass of the small network, as kernels. `pytorch/modules.py` defines the network."""

from typing import Annotated

import numpy as np

from klondike_env.checks import InputError
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Int64s, Record, Records
from klondike_env.compiler.vectors import WIDTH, Vector, add, aligned, load, nonzero, spread, store
from klondike_env.engine.actions import ACTIONS, DRAW, FIRST_HOST, SECOND_HOST, UP, action_of
from klondike_env.engine.cards import ALL_CARDS, CARDS, RANKS, Card
from .features import CARD_SETS, FACTS, Features
from .layers import (
    PAD,
    ROWS,
    SUM_SCALE,
    TalonLinks,
    add_chosen_product,
    add_product,
    add_rows,
    dot,
    embed_cards,
    gather_messages,
    link_talon,
    pooled_cards,
    relu,
    times,
)

MOST_LAYERS = 8


class Parameters(Record):
    """The weights, named as in PyTorch. Those that a network does not have are zeros."""

    rank_embeddings: Annotated[Floats, RANKS, WIDTH]
    set_embeddings: Annotated[Floats, CARD_SETS, WIDTH]
    fact_embeddings: Annotated[Floats, FACTS, WIDTH]
    message_weights: Annotated[Floats, MOST_LAYERS, WIDTH, WIDTH]
    message_biases: Annotated[Floats, MOST_LAYERS, WIDTH]
    summary_weights: Annotated[Floats, MOST_LAYERS, WIDTH, WIDTH]
    pool: Annotated[Floats, 2, WIDTH, WIDTH]
    pool_fact_embeddings: Annotated[Floats, FACTS, WIDTH]
    value_head: Annotated[Floats, 1, WIDTH]
    policy_context: Annotated[Floats, WIDTH, WIDTH]
    policy_head: Annotated[Floats, 3, WIDTH]  # up, to a column, draw
    layers: int


class Activations(Record):
    """Scratch space for the forward passes of one thread."""

    cards: Annotated[Floats, ROWS, WIDTH]
    messages: Annotated[Floats, CARDS, WIDTH]
    summaries: Annotated[Floats, MOST_LAYERS, WIDTH]  # the sum over the cards, before each layer
    sums: Annotated[Floats, 2, WIDTH]
    context: Annotated[Floats, 1, WIDTH]
    policy_input: Annotated[Floats, 1, WIDTH]  # what the context tells each card, for the policy
    links: TalonLinks
    lanes: Annotated[
        Int64s, WIDTH
    ]  # for each card, bits for the lanes of its message that are not zero


class CompiledSmall:
    """A small network that maps a batch of `Features` to values and logits, on one thread."""

    def __init__(self, arrays: dict[str, Floats]) -> None:
        self.parameters, self.activations = aligned(Parameters), aligned(Activations)
        write_parameters(arrays, self.parameters)
        self._actions = ACTIONS if "policy_head" in arrays else 0

    @staticmethod
    def shapes(policy: bool, layers: int) -> dict[str, tuple[int, ...]]:
        """Return the name and shape of each array of weights in a network of this size."""
        if not 1 <= layers <= MOST_LAYERS:
            raise InputError(f"the small network has 1 to {MOST_LAYERS} layers, not {layers}")
        rows = {
            "rank_embeddings": (RANKS,),
            "set_embeddings": (CARD_SETS,),
            "fact_embeddings": (FACTS,),
            "message_weights": (layers, WIDTH),
            "message_biases": (layers,),
            "summary_weights": (layers, WIDTH),
            "pool": (2, WIDTH),
            "pool_fact_embeddings": (FACTS,),
            "value_head": (1,),
            **({"policy_context": (WIDTH,), "policy_head": (3,)} if policy else {}),
        }
        return {name: (*shape, WIDTH) for name, shape in rows.items()}

    def __call__(self, features: Records) -> tuple[Floats, Floats]:
        values = np.empty(len(features), np.float32)
        logits = np.zeros((len(features), self._actions), np.float32)
        forward(self.parameters, self.activations, features, values, logits)
        return values, logits


def write_parameters(arrays: dict[str, Floats], out: Records) -> None:
    for name, rows in arrays.items():
        out[name][0, : len(rows)] = rows
    out["layers"] = len(arrays.get("message_weights", ()))


@kernel
def forward(
    parameters: Records, activations: Records, features: Records, values: Floats, logits: Floats
) -> None:
    """Fill `values`, and `logits` unless it has no columns."""
    for sample in range(len(features)):
        values[sample] = evaluate(parameters[0], activations[0], features[sample])
        if logits.shape[1]:
            write_logits(parameters[0], activations[0], logits[sample])


@kernel
def evaluate(weights: Parameters, work: Activations, features: Features) -> float:
    """Run the network on one position, and return its value as a logit."""
    embed(weights, work, features)
    for layer in range(weights.layers):
        pass_messages(weights, work, features, layer)
    return pool(weights, work, features)


@kernel
def write_logits(weights: Parameters, work: Activations, out: Floats) -> None:
    """Write the logit of each action except conceding, in the position evaluated last."""
    project_context(weights, work)
    for card in range(CARDS):
        vector = policy_hidden(work, card)
        out[action_of(card, UP)] = dot(vector, load(weights.policy_head, 0))
        to_column = dot(vector, load(weights.policy_head, 1))
        out[action_of(card, FIRST_HOST)] = out[action_of(card, SECOND_HOST)] = to_column
    out[DRAW] = dot(load(work.context, 0), load(weights.policy_head, 2))


@kernel
def embed(weights: Parameters, work: Activations, features: Features) -> None:
    cards = work.cards[PAD:]
    facts = add_rows(weights.fact_embeddings, features.facts)
    embed_cards(features, weights.rank_embeddings, weights.set_embeddings, facts, cards)
    for card in range(CARDS):
        store(cards, card, relu(load(cards, card)))
    link_talon(features, work.links)


@kernel
def pass_messages(weights: Parameters, work: Activations, features: Features, layer: int) -> None:
    gather_messages(work.cards, features, work.links, WIDTH, 0, work.messages)
    cards, bias = work.cards[PAD:], load(weights.message_biases, layer)
    store(work.summaries, layer, times(SUM_SCALE, add_rows(cards, ALL_CARDS)))
    bias = add_product(work.summaries, layer, weights.summary_weights[layer], bias)
    matrix = weights.message_weights[layer]
    for card in range(CARDS):
        work.lanes[card] = nonzero(load(work.messages, card))
    for card in range(CARDS):
        vector = add(load(cards, card), bias)
        vector = add_chosen_product(work.messages, card, work.lanes[card], matrix, vector)
        store(cards, card, relu(vector))


@kernel
def pool(weights: Parameters, work: Activations, features: Features) -> float:
    """Pool the cards into one vector for the position, the *context*, and return the value."""
    context = add_rows(weights.pool_fact_embeddings, features.facts)
    for part in range(2):
        cards, weight = pooled_cards(features, part)
        store(work.sums, part, times(weight, add_rows(work.cards[PAD:], cards)))
        context = add_product(work.sums, part, weights.pool[part], context)
    store(work.context, 0, relu(context))
    return dot(load(work.context, 0), load(weights.value_head, 0))


@kernel
def project_context(weights: Parameters, work: Activations) -> None:
    store(work.policy_input, 0, add_product(work.context, 0, weights.policy_context, spread(0.0)))


@kernel
def policy_hidden(work: Activations, card: Card) -> Vector:
    return relu(add(load(work.cards, PAD + card), load(work.policy_input, 0)))
