"""A row of 64 floats as one value, which kernels keep in vector registers.

Numba's loops write each partial sum back to memory, which makes the network several times
slower. Each operation is written in NumPy, for runs with the JIT off, and then as LLVM vector
instructions, which compile on any processor.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin, models, register_model

from klondike_env.compiler.bits import signed
from klondike_env.compiler.records import Floats, Record, Records

WIDTH = 64
Vector: TypeAlias = Floats
_CACHE_LINE = 64


def aligned(kind: type[Record]) -> Records:
    """An array of one zeroed record, placed so that its leading rows straddle no cache line."""
    dtype = kind.array(0).dtype
    memory = np.zeros(dtype.itemsize + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + dtype.itemsize].view(dtype)


def load(rows: Floats, row: int) -> Vector:
    return np.array(rows[row])


def store(rows: Floats, row: int, lanes: Vector) -> None:
    rows[row] = lanes


def spread(value: float) -> Vector:
    """`value` in every lane."""
    return np.full(WIDTH, value, np.float32)


def add(a: Vector, b: Vector) -> Vector:
    return a + b


def multiply_add(a: Vector, b: Vector, c: Vector) -> Vector:
    return a * b + c


def where_positive(test: Vector, lanes: Vector) -> Vector:
    """`lanes`, with zeros where `test` is not above zero."""
    return np.where(test > 0, lanes, np.float32(0))


def splice(low: Vector, start: int, high: Vector) -> Vector:
    """`low`, with the lanes from `start` on taken from `high`."""
    return np.concatenate([low[:start], high[start:]])


def nonzero(lanes: Vector) -> int:
    """The lanes that are not zero, as bits."""
    return signed(sum(1 << lane for lane in np.flatnonzero(lanes).tolist()))


def total(lanes: Vector) -> float:
    return float(lanes.sum())


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Vector")


_LANES = _LanesType()
_ROWS = types.Array(types.float32, 2, "A")  # trusted to be contiguous, as arrays in records are
_INDEX = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_ZEROS = _VECTOR([0.0] * WIDTH)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))

_Emitter: TypeAlias = Callable[..., Any]


def _compiles(function: Callable[..., Any], signature: Any) -> Callable[[_Emitter], None]:
    """In kernels, replace a call of `function` by what the decorated emitter builds."""

    def register(emit: _Emitter) -> None:
        infer_global(function)(make_concrete_template(function.__name__, function, [signature]))
        lower_builtin(function, *signature.args)(lambda c, b, _, values: emit(c, b, *values))

    return register


def _address(context: Any, builder: Any, rows: Any, row: Any) -> Any:
    data = context.make_array(_ROWS)(context, builder, rows).data
    return builder.bitcast(
        builder.gep(data, [builder.mul(row, row.type(WIDTH))]), _VECTOR.as_pointer()
    )


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(lanes))


def _broadcast(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INDEX(0))
    return _shuffle(builder, single, [0] * WIDTH)


@_compiles(load, _LANES(_ROWS, types.int64))
def _load(context: Any, builder: Any, rows: Any, row: Any) -> Any:
    return builder.load(_address(context, builder, rows, row), align=4)


@_compiles(store, types.none(_ROWS, types.int64, _LANES))
def _store(context: Any, builder: Any, rows: Any, row: Any, lanes: Any) -> Any:
    builder.store(lanes, _address(context, builder, rows, row), align=4)
    return context.get_dummy_value()


@_compiles(spread, _LANES(types.float32))
def _spread(_: Any, builder: Any, value: Any) -> Any:
    return _broadcast(builder, value)


@_compiles(add, _LANES(_LANES, _LANES))
def _add(_: Any, builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b)


@_compiles(multiply_add, _LANES(_LANES, _LANES, _LANES))
def _multiply_add(_: Any, builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f32")
    return builder.call(fused, operands)


@_compiles(where_positive, _LANES(_LANES, _LANES))
def _where_positive(_: Any, builder: Any, test: Any, lanes: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", test, _ZEROS), lanes, _ZEROS)


@_compiles(splice, _LANES(_LANES, types.int64, _LANES))
def _splice(_: Any, builder: Any, low: Any, start: Any, high: Any) -> Any:
    numbers = ir.VectorType(start.type, WIDTH)(list(range(WIDTH)))
    return builder.select(builder.icmp_signed("<", numbers, _broadcast(builder, start)), low, high)


@_compiles(nonzero, types.int64(_LANES))
def _nonzero(_: Any, builder: Any, lanes: Any) -> Any:
    return builder.bitcast(builder.fcmp_unordered("!=", lanes, _ZEROS), ir.IntType(WIDTH))


@_compiles(total, types.float32(_LANES))
def _total(_: Any, builder: Any, lanes: Any) -> Any:
    while (half := lanes.type.count // 2) > 0:
        low = _shuffle(builder, lanes, list(range(half)))
        lanes = builder.fadd(low, _shuffle(builder, lanes, list(range(half, 2 * half))))
    return builder.extract_element(lanes, _INDEX(0))
