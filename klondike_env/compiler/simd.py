"""Work on short arrays that a kernel does in a few special instructions.

Numba does not find these instructions by itself. Each function is written in Python, and is
given its instructions below. The arrays must be contiguous, and a *set* is the bits of an integer.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from klondike_env.compiler.bits import signed
from klondike_env.compiler.intrinsics import (
    BIT,
    BYTE,
    INT32,
    INT64,
    Operand,
    array_of,
    broadcast,
    call_llvm,
    compiles,
    is_constant,
    pointer,
)
from klondike_env.compiler.records import Floats, Int8s, Records

WORD = 64
CACHE_LINE = 64


def write_membership(out: Floats, sets: tuple[int, ...], size: int) -> None:
    """For each number below the constant `size`, write 1 or 0 for whether it is in each set."""
    out[: size * len(sets)] = (np.array(sets) >> np.arange(size)[:, None] & 1).ravel()


def members_at(members: Int8s, indices: int) -> int:
    """The set of those `members`, a field of a record, whose indices are given as bits."""
    return signed(sum(1 << int(each) for i, each in enumerate(members) if indices >> i & 1))


def equal_bits(values: NDArray[Any], start: int, value: int) -> int:
    """Which of the 64 integers from `start` are `value`. Only a record's field may be shorter."""
    matches = np.flatnonzero(values[start : start + WORD] == value)
    return signed(sum(1 << int(bit) for bit in matches))


def prefetch(records: Records, index: int, size: int) -> None:
    """Have the first bytes of a record, which need not exist, fetched while other work goes on.

    Their number, `size`, is a constant.
    """


def _is_tuple_of_sets(kind: Any) -> bool:
    return isinstance(kind, types.UniTuple) and kind.dtype == types.int64


@compiles(write_membership, array_of(types.float32), _is_tuple_of_sets, is_constant)
def _write_membership(builder: Any, out: Operand, sets: Operand, size: Operand) -> None:
    count = sets.type.count
    words, floats = ir.VectorType(INT32, count), ir.VectorType(ir.FloatType(), count)
    for number in range(size.type.literal_value):
        if number % INT32.width == 0:  # in parts, so that the sets fit lanes as wide as the floats
            parts = words(None)
            for lane in range(count):
                part = builder.lshr(builder.extract_value(sets.value, lane), INT64(number))
                parts = builder.insert_element(parts, builder.trunc(part, INT32), INT32(lane))
        block = pointer(builder, out, INT64(number * count), floats)
        builder.store(builder.sitofp(builder.and_(parts, words(1)), floats), block, align=4)
        parts = builder.lshr(parts, words(1))


@compiles(members_at, array_of(types.int8), types.int64, returns=types.int64)
def _members_at(builder: Any, members: Operand, indices: Any) -> Any:
    count = members.type.nitems
    sets = ir.VectorType(INT64, count)
    places = builder.zext(_load(builder, members, INT64(0), ir.VectorType(BYTE, count)), sets)
    chosen = builder.bitcast(builder.trunc(indices, ir.IntType(count)), ir.VectorType(BIT, count))
    singles = builder.shl(builder.zext(chosen, sets), builder.and_(places, sets(WORD - 1)))
    return call_llvm(builder, f"llvm.vector.reduce.or.v{count}i64", INT64, singles)


@compiles(equal_bits, array_of(types.Integer), types.int64, types.int64, returns=types.int64)
def _equal_bits(builder: Any, values: Operand, start: Any, value: Any) -> Any:
    count = min(getattr(values.type, "nitems", WORD), WORD)
    item = ir.IntType(values.type.dtype.bitwidth)
    loaded = _load(builder, values, start, ir.VectorType(item, count))
    copies = broadcast(builder, builder.trunc(value, item), count)
    equal = builder.icmp_unsigned("==", loaded, copies)
    return builder.zext(builder.bitcast(equal, ir.IntType(count)), INT64)


@compiles(prefetch, array_of(types.Record), types.int64, is_constant)
def _prefetch(builder: Any, records: Operand, index: Any, size: Operand) -> None:
    start = pointer(builder, records, index, BYTE)
    to_read, near, as_data = INT32(0), INT32(3), INT32(1)
    for offset in range(0, size.type.literal_value, CACHE_LINE):
        line = builder.gep(start, [INT64(offset)])
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), line, to_read, near, as_data)


def _load(builder: Any, array: Operand, start: Any, vector: Any) -> Any:
    return builder.load(pointer(builder, array, start, vector), align=1)
