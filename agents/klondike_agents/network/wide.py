"""The forward pass of the wide network, as kernels. `pytorch/modules.py` defines the network.

Kernels compute with vectors of 64 floats. So a card's units are held as several *parts* of one
vector each, and a matrix is held as square *tiles* of 64 by 64.
"""

import math
from typing import NamedTuple

import numpy as np

from klondike_env.checks import InputError
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Records
from klondike_env.compiler.vectors import WIDTH, Vector, aligned, aligned_floats, load, store
from klondike_env.engine.actions import ACTIONS, DRAW, FIRST_HOST, SECOND_HOST, UP, action_of
from klondike_env.engine.cards import CARDS, RANKS
from .features import CARD_SETS, FACTS, Features
from .layers import (
    PAD,
    ROWS,
    TalonLinks,
    add_product,
    add_products,
    add_rows,
    dot,
    embed_cards,
    gather_messages,
    link_talon,
    pooled_cards,
    relu,
    times,
)

MOST_LAYERS = 16
MOST_WIDTH = 1024
EPSILON = 1e-5  # of the normalisation


class Parameters(NamedTuple):
    """The weights, named as in PyTorch.

    Rows are indexed `[part, row]`, and matrices `[..., output part, input part, row]`.
    """

    rank_embeddings: Floats
    set_embeddings: Floats
    fact_embeddings: Floats
    biases: Floats
    pool_fact_embeddings: Floats
    value_head: Floats
    policy_head: Floats  # up, and to a column
    draw_head: Floats
    message_weights: Floats
    summary_weights: Floats
    output_weights: Floats
    pool: Floats


class Activations(NamedTuple):
    """Scratch space for the forward passes of one thread, indexed `[part, row]`."""

    cards: Floats
    normalised: Floats  # with `PAD` rows around the cards
    messages: Floats
    hidden: Floats
    sums: Floats  # the parts of the sum over all cards, then of the mean over the unseen ones
    links: Records


class CompiledWide:
    """A wide network that maps a batch of `Features` to values and logits, on one thread."""

    def __init__(self, arrays: dict[str, Floats]) -> None:
        width = arrays["biases"].shape[1]
        self._actions = ACTIONS if "policy_head" in arrays else 0
        unused = np.zeros((2, 2 * width), np.float32)
        arrays = {"policy_head": unused, "draw_head": unused} | arrays
        self._parameters = Parameters(**{name: _in_parts(name, arrays[name]) for name in arrays})
        parts = width // WIDTH
        self._activations = Activations(
            cards=aligned_floats(parts, CARDS, WIDTH),
            normalised=aligned_floats(parts, ROWS, WIDTH),
            messages=aligned_floats(parts, CARDS, WIDTH),
            hidden=aligned_floats(parts, CARDS, WIDTH),
            sums=aligned_floats(2 * parts, 1, WIDTH),
            links=aligned(TalonLinks),
        )

    @staticmethod
    def shapes(policy: bool, layers: int, width: int) -> dict[str, tuple[int, ...]]:
        """Return the name and shape of each array of weights in a network of this size."""
        if not 1 <= layers <= MOST_LAYERS:
            raise InputError(f"the wide network has 1 to {MOST_LAYERS} layers, not {layers}")
        if width not in range(WIDTH, MOST_WIDTH + 1, WIDTH):
            raise InputError(f"width must be a multiple of {WIDTH} up to {MOST_WIDTH}, not {width}")
        return {
            "rank_embeddings": (RANKS, width),
            "set_embeddings": (CARD_SETS, width),
            "fact_embeddings": (FACTS, width),
            "message_weights": (layers, width, width),
            "summary_weights": (layers, 2 * width, width),
            "biases": (layers, width),
            "output_weights": (layers, width, width),
            "pool": (2 * width, 2 * width),
            "pool_fact_embeddings": (FACTS, 2 * width),
            "value_head": (1, 2 * width),
            **({"policy_head": (2, width), "draw_head": (1, 2 * width)} if policy else {}),
        }

    def __call__(self, features: Records) -> tuple[Floats, Floats]:
        values = np.empty(len(features), np.float32)
        logits = np.zeros((len(features), self._actions), np.float32)
        _forward(self._parameters, self._activations, features, values, logits)
        return values, logits


def _in_parts(name: str, array: Floats) -> Floats:
    """Rearrange one of PyTorch's arrays into parts or tiles, as `Parameters` holds it."""
    *layers, rows, width = array.shape
    is_matrix = name.endswith("_weights") or name == "pool"
    split = (rows // WIDTH, WIDTH) if is_matrix else (rows,)
    parts = np.moveaxis(array.reshape(*layers, *split, width // WIDTH, WIDTH), -2, len(layers))
    out = aligned_floats(*parts.shape)
    out[:] = parts
    return out


@kernel
def _forward(
    weights: Parameters, work: Activations, batch: Records, values: Floats, logits: Floats
) -> None:
    for sample in range(len(batch)):
        features = batch[sample]
        _embed(weights, work, features)
        for layer in range(len(weights.message_weights)):
            _normalise(work)
            _write_hidden(weights, work, features, layer)
            _add_output(weights.output_weights[layer], work)
        _normalise(work)
        if logits.shape[1]:
            _add_card_logits(weights, work, logits[sample])
        values[sample], draw = _pool(weights, work, features)
        if logits.shape[1]:
            logits[sample, DRAW] = draw


@kernel
def _embed(weights: Parameters, work: Activations, features: Features) -> None:
    for part in range(len(work.cards)):
        facts = add_rows(weights.fact_embeddings[part], features.facts)
        ranks, sets = weights.rank_embeddings[part], weights.set_embeddings[part]
        embed_cards(features, ranks, sets, facts, work.cards[part])
    link_talon(features, work.links[0])


@kernel
def _normalise(work: Activations) -> None:
    parts = len(work.cards)
    for card in range(CARDS):
        squares = 0.0
        for part in range(parts):
            squares += dot(load(work.cards[part], card), load(work.cards[part], card))
        scale = 1 / math.sqrt(squares / (parts * WIDTH) + EPSILON)
        for part in range(parts):
            store(work.normalised[part], PAD + card, times(scale, load(work.cards[part], card)))


@kernel
def _write_sums(work: Activations, features: Features) -> None:
    parts = len(work.cards)
    for index in range(2 * parts):
        cards, weight = pooled_cards(features, index // parts)
        total = add_rows(work.normalised[index % parts, PAD:], cards)
        store(work.sums[index], 0, times(weight, total))


@kernel
def _add_sums_product(work: Activations, tiles: Floats, vector: Vector) -> Vector:
    for index in range(len(tiles)):
        vector = add_product(work.sums[index], 0, tiles[index], vector)
    return vector


@kernel
def _write_hidden(weights: Parameters, work: Activations, features: Features, layer: int) -> None:
    parts, links = len(work.cards), work.links[0]
    _write_sums(work, features)
    for part in range(parts):
        cards, messages = work.normalised[part], work.messages[part]
        gather_messages(cards, features, links, parts * WIDTH, part * WIDTH, messages)
    for part in range(parts):
        hidden, bias = work.hidden[part], load(weights.biases[part], layer)
        bias = _add_sums_product(work, weights.summary_weights[layer, part], bias)
        for card in range(CARDS):
            store(hidden, card, bias)
        for source in range(parts):
            add_products(
                work.messages[source], weights.message_weights[layer, part, source], hidden
            )
        _rectify(hidden)


@kernel
def _add_output(tiles: Floats, work: Activations) -> None:
    for part in range(len(tiles)):
        cards = work.cards[part]
        for source in range(len(tiles)):
            hidden, tile = work.hidden[source], tiles[part, source]
            for card in range(CARDS):
                store(cards, card, add_product(hidden, card, tile, load(cards, card)))


@kernel
def _rectify(rows: Floats) -> None:
    for row in range(len(rows)):
        store(rows, row, relu(load(rows, row)))


@kernel
def _add_card_logits(weights: Parameters, work: Activations, out: Floats) -> None:
    for part in range(len(work.cards)):
        head = weights.policy_head[part]
        for card in range(CARDS):
            vector = load(work.normalised[part], PAD + card)
            out[action_of(card, UP)] += dot(vector, load(head, 0))
            out[action_of(card, FIRST_HOST)] += dot(vector, load(head, 1))
            out[action_of(card, SECOND_HOST)] = out[action_of(card, FIRST_HOST)]


@kernel
def _pool(weights: Parameters, work: Activations, features: Features) -> tuple[float, float]:
    """Pool the cards, and return the position's value and the logit of drawing."""
    for part in range(len(work.cards)):
        _rectify(work.normalised[part])
    _write_sums(work, features)
    value = draw = 0.0
    for part in range(len(weights.pool)):
        facts = add_rows(weights.pool_fact_embeddings[part], features.facts)
        context = relu(_add_sums_product(work, weights.pool[part], facts))
        value += dot(context, load(weights.value_head[part], 0))
        draw += dot(context, load(weights.draw_head[part], 0))
    return value, draw
