"""Operations on short arrays that compile to a few SIMD instructions in a kernel.

Numba does not find these instructions by itself. Each function is first written in Python, and the
second half of the file gives its LLVM instructions. The arrays must be contiguous. A *set* of small
numbers is held as the bits of an integer.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from .bits import signed
from .intrinsics import (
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
    shuffle,
)
from .records import Bytes, Floats, Int8s

WORD = 64
CACHE_LINE = 64
_BYTES, _INT8S = array_of(types.uint8), array_of(types.int8)


def write_membership(out: Floats | Int8s, sets: tuple[int, ...], size: int) -> None:
    """Write 1 or 0 for whether each number below `size` is in each set, by number and then by set.

    `size` must be a constant.
    """
    out[: size * len(sets)] = (np.array(sets) >> np.arange(size)[:, None] & 1).ravel()


def write_members(out: Bytes, members: int, values: Int8s, marked: int, mark: int) -> None:
    """Write `values[i] + 1` for each index in the set `members`.

    The other indices get `mark` if they are in the set `marked`, and otherwise 0. `values` must be
    a field of a record, so that its length is known while compiling.
    """
    is_member, is_marked = np.array([[members], [marked]]) >> np.arange(len(values)) & 1
    out[: len(values)] = np.where(is_member, values + 1, is_marked * mark)


def members_at(members: Int8s, indices: int) -> int:
    """Return the set of the numbers `members[i]`, for each index `i` in the set `indices`.

    `members` must be a field of a record.
    """
    return signed(sum(1 << int(each) for i, each in enumerate(members) if indices >> i & 1))


def equal_bits(values: NDArray[Any], start: int, value: int) -> int:
    """Return, as bits, which of the 64 integers from index `start` on equal `value`.

    There must be 64 of them, unless `values` is a field of a record.
    """
    matches = np.flatnonzero(values[start : start + WORD] == value)
    return signed(sum(1 << int(bit) for bit in matches))


def prefetch(items: NDArray[Any], index: int, size: int) -> None:
    """Ask the processor to fetch `size` bytes, from `items[index]` on, while other work goes on.

    The item need not exist. `size` must be a constant.
    """


def _is_tuple_of_sets(kind: Any) -> bool:
    return isinstance(kind, types.UniTuple) and kind.dtype == types.int64


@compiles(write_membership, array_of(types.Number), _is_tuple_of_sets, is_constant)
def _write_membership(builder: Any, out: Operand, sets: Operand, size: Operand) -> None:
    write = {types.int8: _write_byte_membership, types.float32: _write_float_membership}
    write[out.type.dtype](builder, out, sets, size)


def _write_byte_membership(builder: Any, out: Operand, sets: Operand, size: Operand) -> None:
    members = _membership(builder, _vector_of(builder, sets), size.type.literal_value)
    flags = ir.VectorType(BYTE, members.type.count)
    builder.store(builder.zext(members, flags), pointer(builder, out, INT64(0), flags), align=1)


def _write_float_membership(builder: Any, out: Operand, sets: Operand, size: Operand) -> None:
    count = sets.type.count
    lanes, floats = ir.VectorType(INT32, count), ir.VectorType(ir.FloatType(), count)
    halves = builder.bitcast(_vector_of(builder, sets), ir.VectorType(INT32, 2 * count))
    for number in range(size.type.literal_value):
        half, bit = divmod(number, INT32.width)  # halves, so that lanes are as wide as the floats
        tested = builder.and_(shuffle(builder, halves, range(half, 2 * count, 2)), lanes(1 << bit))
        flags = builder.select(builder.icmp_unsigned("!=", tested, lanes(0)), floats(1), floats(0))
        builder.store(flags, pointer(builder, out, INT64(number * count), floats), align=4)


@compiles(write_members, _BYTES, types.int64, _INT8S, types.int64, types.int8)
def _write_members(
    builder: Any, out: Operand, members: Any, values: Operand, marked: Any, mark: Any
) -> None:
    count, word = values.type.nitems, ir.VectorType(BYTE, WORD)
    row = ir.VectorType(BYTE, count)
    loaded = _load(builder, values, INT64(0), row)
    padded = shuffle(builder, loaded, [*range(count), *[0] * (WORD - count)])
    is_member, is_marked = (
        _membership(builder, broadcast(builder, each, 1), WORD) for each in (members, marked)
    )
    others = builder.select(is_marked, broadcast(builder, mark, WORD), word(0))
    merged = builder.select(is_member, builder.add(padded, word(1)), others)
    builder.store(
        shuffle(builder, merged, range(count)), pointer(builder, out, INT64(0), row), align=1
    )


@compiles(members_at, _INT8S, types.int64, returns=types.int64)
def _members_at(builder: Any, members: Operand, indices: Any) -> Any:
    count = members.type.nitems
    padding = [0] * (-count % 32)  # LLVM would keep a vector of another length lane by lane
    sets = ir.VectorType(INT64, count + len(padding))
    loaded = _load(builder, members, INT64(0), ir.VectorType(BYTE, count))
    places = builder.zext(shuffle(builder, loaded, [*range(count), *padding]), sets)
    singles = builder.shl(sets(1), builder.and_(places, sets(WORD - 1)))
    bits = sets([1 << index for index in range(count)] + padding)
    tested = builder.and_(broadcast(builder, indices, sets.count), bits)
    chosen = builder.select(builder.icmp_unsigned("!=", tested, sets(0)), singles, sets(0))
    return call_llvm(builder, f"llvm.vector.reduce.or.v{sets.count}i64", INT64, chosen)


@compiles(equal_bits, array_of(types.Integer), types.int64, types.int64, returns=types.int64)
def _equal_bits(builder: Any, values: Operand, start: Any, value: Any) -> Any:
    count = min(getattr(values.type, "nitems", WORD), WORD)
    item = ir.IntType(values.type.dtype.bitwidth)
    loaded = _load(builder, values, start, ir.VectorType(item, count))
    copies = broadcast(builder, builder.trunc(value, item), count)
    equal = builder.icmp_unsigned("==", loaded, copies)
    return builder.zext(builder.bitcast(equal, ir.IntType(count)), INT64)


@compiles(prefetch, array_of(types.Type), types.int64, is_constant)
def _prefetch(builder: Any, items: Operand, index: Any, size: Operand) -> None:
    start = pointer(builder, items, index, BYTE)
    to_read, near, as_data = INT32(0), INT32(3), INT32(1)
    for offset in range(0, size.type.literal_value, CACHE_LINE):
        line = builder.gep(start, [INT64(offset)])
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), line, to_read, near, as_data)


def _vector_of(builder: Any, sets: Operand) -> Any:
    vector = ir.VectorType(INT64, sets.type.count)(None)
    for lane in range(sets.type.count):
        each = builder.extract_value(sets.value, lane)
        vector = builder.insert_element(vector, each, INT32(lane))
    return vector


def _membership(builder: Any, sets: Any, size: int) -> Any:
    """Return a bit for whether each number below `size` is in each of a vector of sets."""
    count = sets.type.count
    octets = builder.bitcast(sets, ir.VectorType(BYTE, count * WORD // BYTE.width))
    bits = [lane * WORD + number for number in range(size) for lane in range(count)]
    holders = shuffle(builder, octets, [bit // BYTE.width for bit in bits])
    tested = builder.and_(holders, holders.type([1 << bit % BYTE.width for bit in bits]))
    return builder.icmp_unsigned("!=", tested, holders.type(0))


def _load(builder: Any, array: Operand, start: Any, vector: Any) -> Any:
    return builder.load(pointer(builder, array, start, vector), align=1)
