"""Work on short arrays that a kernel does in a few special instructions.

Numba does not find these instructions by itself. As in `bits`, each function is written in
Python and is given its instructions below. The arrays must be contiguous.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin
from numpy.typing import NDArray

from klondike_env.compiler.bits import signed
from klondike_env.compiler.records import Floats, Int8s, Records
from klondike_env.engine.cards import CARDS, CardSet

WORD = 64
_CACHE_LINE, _PREFETCHED_BYTES = 64, 896


def write_membership(out: Floats, sets: tuple[CardSet, ...]) -> None:
    """For each card in turn, write 1 or 0 for whether it is in each of the sets."""
    out[: CARDS * len(sets)] = (np.array(sets) >> np.arange(CARDS)[:, None] & 1).ravel()


def cards_at(cards: Int8s, indices: int) -> CardSet:
    """The set of those `cards`, a field of a record, whose indices are given as bits."""
    return sum(1 << int(card) for index, card in enumerate(cards) if indices >> index & 1)


def equal_bits(values: NDArray[Any], start: int, value: int) -> int:
    """Which of the 64 integers from `start` are `value`. Only a record's field may be shorter."""
    matches = np.flatnonzero(values[start : start + WORD] == value)
    return signed(sum(1 << int(bit) for bit in matches))


def prefetch(records: Records, index: int) -> None:
    """Have the start of a record, which need not exist, fetched while other work goes on."""


_BIT, _BYTE, _INT32, _INT64 = map(ir.IntType, (1, 8, 32, 64))


def _emit_write_membership(builder: Any, out: Any, _: Any, sets: Any) -> None:
    words, floats = (ir.VectorType(item, sets.type.count) for item in (_INT32, ir.FloatType()))
    half = CARDS // 2  # so that the sets fit lanes as wide as the floats
    for first in (0, half):
        lanes = words(None)
        for lane, cards in enumerate(cgutils.unpack_tuple(builder, sets)):
            part = builder.trunc(builder.lshr(cards, _INT64(first)), _INT32)
            lanes = builder.insert_element(lanes, part, _INT32(lane))
        for card in range(first, first + half):
            block = _pointer(builder, out, _INT64(card * floats.count), floats)
            builder.store(builder.sitofp(builder.and_(lanes, words(1)), floats), block, align=4)
            lanes = builder.lshr(lanes, words(1))


def _emit_cards_at(builder: Any, cards: Any, field: Any, indices: Any) -> Any:
    sets = ir.VectorType(_INT64, field.nitems)
    places = builder.zext(_load(builder, cards, _INT64(0), ir.VectorType(_BYTE, sets.count)), sets)
    chosen = builder.trunc(indices, ir.IntType(sets.count))
    chosen = builder.zext(builder.bitcast(chosen, ir.VectorType(_BIT, sets.count)), sets)
    union = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_INT64, [sets]), f"llvm.vector.reduce.or.v{sets.count}i64"
    )
    return builder.call(union, [builder.shl(chosen, builder.and_(places, sets(WORD - 1)))])


def _emit_equal_bits(builder: Any, values: Any, array: Any, start: Any, value: Any) -> Any:
    count = min(getattr(array, "nitems", WORD), WORD)
    lanes = ir.VectorType(ir.IntType(array.dtype.bitwidth), count)
    one = builder.insert_element(lanes(None), builder.trunc(value, lanes.element), _INT32(0))
    copies = builder.shuffle_vector(one, one, ir.VectorType(_INT32, count)(None))
    equal = builder.icmp_unsigned("==", _load(builder, values, start, lanes), copies)
    return builder.zext(builder.bitcast(equal, ir.IntType(count)), _INT64)


def _emit_prefetch(builder: Any, records: Any, _: Any, index: Any) -> None:
    start = _pointer(builder, records, index, _BYTE)
    signature = ir.FunctionType(ir.VoidType(), [start.type, _INT32, _INT32, _INT32])
    fetch = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    for offset in range(0, _PREFETCHED_BYTES, _CACHE_LINE):
        line = builder.gep(start, [_INT64(offset)])
        builder.call(fetch, [line, _INT32(0), _INT32(3), _INT32(1)])  # to read, near, as data


def _pointer(builder: Any, data: Any, index: Any, target: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


def _load(builder: Any, data: Any, start: Any, vector: Any) -> Any:
    return builder.load(_pointer(builder, data, start, vector), align=1)


def _compile_as(function: Any, emit: Callable[..., Any], result: Any) -> None:
    """In kernels, a call becomes what `emit(builder, data, array type, *arguments)` builds."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            array, *others = arguments
            widened = (types.int64 if isinstance(t, types.Integer) else t for t in others)
            return result(array, *widened) if (array.ndim, array.layout) == (1, "C") else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return emit(builder, data, signature.args[0], *values[1:]) or context.get_dummy_value()

    infer_global(function)(Template)
    lower_builtin(function, types.VarArg(types.Any))(lower)


_compile_as(write_membership, _emit_write_membership, types.none)
_compile_as(cards_at, _emit_cards_at, types.int64)
_compile_as(equal_bits, _emit_equal_bits, types.int64)
_compile_as(prefetch, _emit_prefetch, types.none)
