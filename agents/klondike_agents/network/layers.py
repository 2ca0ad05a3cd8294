"""The few matrix operations that the card network needs, on rows of 64 floats."""

from klondike_env.compiler.bits import lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats
from klondike_env.compiler.vectors import (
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
def add_outer(rows: Floats, row: int, vector: Vector, out: Floats) -> None:
    """`out += outer(rows[row], vector)`."""
    chosen = nonzero(load(rows, row))
    while chosen:
        lane = lowest_bit(chosen)
        store(out, lane, multiply_add(spread(rows[row, lane]), vector, load(out, lane)))
        chosen = without_lowest_bit(chosen)


@kernel
def relu(vector: Vector) -> Vector:
    return where_positive(vector, vector)
