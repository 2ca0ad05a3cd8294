"""The few matrix operations that the compiled networks need, on rows of 64 floats."""

from klondike_agents.network.features import CARD_SETS, Features
from klondike_env.compiler.bits import lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats
from klondike_env.compiler.vectors import (
    WIDTH,
    Vector,
    add,
    load,
    multiply_add,
    nonzero,
    spread,
    store,
    total,
    where_positive,
)
from klondike_env.engine.cards import CARDS, rank


@kernel
def times(factor: float, vector: Vector) -> Vector:
    return multiply_add(spread(factor), vector, spread(0.0))


@kernel
def dot(a: Vector, b: Vector) -> float:
    return total(multiply_add(a, b, spread(0.0)))


@kernel
def add_rows(rows: Floats, chosen: int) -> Vector:
    """The sum of the rows whose bits are set in `chosen`."""
    vector = spread(0.0)
    while chosen:
        vector = add(vector, load(rows, lowest_bit(chosen)))
        chosen = without_lowest_bit(chosen)
    return vector


@kernel
def add_product(rows: Floats, row: int, matrix: Floats, vector: Vector) -> Vector:
    """`vector + rows[row] @ matrix`. It skips zeros, which most rectified units are."""
    chosen = nonzero(load(rows, row))
    while chosen:
        lane = lowest_bit(chosen)
        vector = multiply_add(spread(rows[row, lane]), load(matrix, lane), vector)
        chosen = without_lowest_bit(chosen)
    return vector


@kernel
def add_products(rows: Floats, matrix: Floats, out: Floats) -> None:
    """`out += rows @ matrix`, for an even number of dense rows. Two share each load."""
    for row in range(0, len(rows), 2):
        first, second = load(out, row), load(out, row + 1)
        for lane in range(WIDTH):
            weights = load(matrix, lane)
            first = multiply_add(spread(rows[row, lane]), weights, first)
            second = multiply_add(spread(rows[row + 1, lane]), weights, second)
        store(out, row, first)
        store(out, row + 1, second)


@kernel
def add_outer(rows: Floats, row: int, vector: Vector, out: Floats) -> None:
    """`out += outer(rows[row], vector)`."""
    chosen = nonzero(load(rows, row))
    while chosen:
        lane = lowest_bit(chosen)
        store(out, lane, multiply_add(spread(rows[row, lane]), vector, load(out, lane)))
        chosen = without_lowest_bit(chosen)


@kernel
def add_to_rows(rows: Floats, chosen: int, vector: Vector) -> None:
    """Add `vector` to the rows whose bits are set in `chosen`."""
    while chosen:
        store(rows, lowest_bit(chosen), add(load(rows, lowest_bit(chosen)), vector))
        chosen = without_lowest_bit(chosen)


@kernel
def embed_cards(
    features: Features, ranks: Floats, sets: Floats, facts: Vector, out: Floats
) -> None:
    for card in range(CARDS):
        store(out, card, add(facts, load(ranks, rank(card))))
    for index in range(CARD_SETS):
        add_to_rows(out, features.card_sets[index], load(sets, index))


@kernel
def relu(vector: Vector) -> Vector:
    return where_positive(vector, vector)
