"""The few matrix operations that the card network needs, on rows of 64 floats."""

from klondike_env.compiler.bits import lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats
from klondike_env.compiler.vectors import (
    Lanes,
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
def times(factor: float, lanes: Lanes) -> Lanes:
    return multiply_add(spread(factor), lanes, spread(0.0))


@kernel
def dot(a: Lanes, b: Lanes) -> float:
    return total(multiply_add(a, b, spread(0.0)))


@kernel
def add_rows(rows: Floats, chosen: int) -> Lanes:
    """The sum of the rows whose bits are set in `chosen`."""
    lanes = spread(0.0)
    while chosen:
        lanes = add(lanes, load(rows, lowest_bit(chosen)))
        chosen &= chosen - 1
    return lanes


@kernel
def add_product(rows: Floats, row: int, matrix: Floats, lanes: Lanes) -> Lanes:
    """`lanes + rows[row] @ matrix`. It skips zeros, which most rectified lanes are."""
    chosen = nonzero(load(rows, row))
    while chosen:
        lane = lowest_bit(chosen)
        lanes = multiply_add(spread(rows[row, lane]), load(matrix, lane), lanes)
        chosen &= chosen - 1
    return lanes


@kernel
def add_outer(rows: Floats, row: int, lanes: Lanes, out: Floats) -> None:
    """`out += outer(rows[row], lanes)`."""
    chosen = nonzero(load(rows, row))
    while chosen:
        lane = lowest_bit(chosen)
        store(out, lane, multiply_add(spread(rows[row, lane]), lanes, load(out, lane)))
        chosen &= chosen - 1


@kernel
def rectified(lanes: Lanes) -> Lanes:
    return where_positive(lanes, lanes)
