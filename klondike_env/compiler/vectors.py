"""A row of 64 floats as one value, which kernels keep in vector registers.

Numba's loops write each partial sum back to memory, which makes the network several times
slower. Each operation is written in NumPy, for runs with the JIT off, and then as LLVM vector
instructions, which compile on any processor. A *lane* is one of a vector's floats.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from .bits import signed
from .intrinsics import INT64, Operand, array_of, broadcast, call_llvm, compiles, pointer, shuffle
from .records import Bytes, Floats, Record, Records
from .simd import CACHE_LINE

WIDTH = 64
Vector: TypeAlias = Floats


def aligned(kind: type[Record]) -> Records:
    """Return an array of one zeroed record that starts on a cache line."""
    dtype = kind.array(0).dtype
    return aligned_bytes(dtype.itemsize).view(dtype)


def aligned_floats(*shape: int) -> Floats:
    """Return float32 zeros that start on a cache line."""
    return aligned_bytes(4 * math.prod(shape)).view(np.float32).reshape(shape)


def aligned_bytes(count: int) -> Bytes:
    """Return `count` zero bytes that start on a cache line."""
    memory = np.zeros(count + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + count]


def load(rows: Floats, row: int) -> Vector:
    return np.array(rows[row])


def store(rows: Floats, row: int, vector: Vector) -> None:
    rows[row] = vector


def spread(value: float) -> Vector:
    """Return a vector with `value` in every lane."""
    return np.full(WIDTH, value, np.float32)


def add(a: Vector, b: Vector) -> Vector:
    return a + b


def multiply_add(a: Vector, b: Vector, c: Vector) -> Vector:
    return a * b + c


def where_positive(test: Vector, vector: Vector) -> Vector:
    """Return `vector`, with zeros in the lanes where `test` is not above zero."""
    return np.where(test > 0, vector, np.float32(0))


def splice(low: Vector, start: int, high: Vector) -> Vector:
    """Return `low` with the lanes from `start` on taken from `high`. Any `start` will do."""
    return np.where(np.arange(WIDTH) < start, low, high)


def nonzero(vector: Vector) -> int:
    """Return, as bits, the lanes that are not zero."""
    return signed(sum(1 << lane for lane in np.flatnonzero(vector).tolist()))


def total(vector: Vector) -> float:
    return float(vector.sum())


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Vector")


VECTOR = _VectorType()  # a `Vector` to Numba
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)  # and to LLVM
_ZEROS = _FLOATS([0.0] * WIDTH)
_ROWS = array_of(types.float32, dimensions=2)
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(builder: Any, rows: Operand, row: Any) -> Any:
    return pointer(builder, rows, builder.mul(row, INT64(WIDTH)), _FLOATS)


@compiles(load, _ROWS, types.int64, returns=VECTOR)
def _load(builder: Any, rows: Operand, row: Any) -> Any:
    return builder.load(_address(builder, rows, row), align=4)


@compiles(store, _ROWS, types.int64, VECTOR)
def _store(builder: Any, rows: Operand, row: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, rows, row), align=4)


@compiles(spread, types.float32, returns=VECTOR)
def _spread(builder: Any, value: Any) -> Any:
    return broadcast(builder, value, WIDTH)


compiles(add, VECTOR, VECTOR, returns=VECTOR)(ir.IRBuilder.fadd)


@compiles(multiply_add, VECTOR, VECTOR, VECTOR, returns=VECTOR)
def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call_llvm(builder, f"llvm.fmuladd.v{WIDTH}f32", _FLOATS, a, b, c)


@compiles(where_positive, VECTOR, VECTOR, returns=VECTOR)
def _where_positive(builder: Any, test: Any, vector: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", test, _ZEROS), vector, _ZEROS)


@compiles(splice, VECTOR, types.int64, VECTOR, returns=VECTOR)
def _splice(builder: Any, low: Any, start: Any, high: Any) -> Any:
    lanes = ir.VectorType(INT64, WIDTH)(list(range(WIDTH)))
    is_low = builder.icmp_signed("<", lanes, broadcast(builder, start, WIDTH))
    return builder.select(is_low, low, high)


@compiles(nonzero, VECTOR, returns=types.int64)
def _nonzero(builder: Any, vector: Any) -> Any:
    return builder.bitcast(builder.fcmp_unordered("!=", vector, _ZEROS), ir.IntType(WIDTH))


@compiles(total, VECTOR, returns=types.float32)
def _total(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        low = shuffle(builder, vector, range(half))
        vector = builder.fadd(low, shuffle(builder, vector, range(half, 2 * half)))
    return builder.extract_element(vector, INT64(0))
