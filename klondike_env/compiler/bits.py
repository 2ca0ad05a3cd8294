"""Operations on 64-bit signed integers that are one instruction in a kernel.

Each is written in Python, for callers outside kernels and for runs with the JIT off, and is
given its instruction below.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin

_MODULUS = 1 << 64


def signed(number: int) -> int:
    """The signed 64-bit integer with the same low 64 bits as `number`. Not for kernels."""
    return (int(number) + _MODULUS // 2) % _MODULUS - _MODULUS // 2


def count_bits(bits: int) -> int:
    return (int(bits) % _MODULUS).bit_count()


def lowest_bit(bits: int) -> int:
    """The index of the lowest set bit, of which there must be one."""
    return (int(bits) & -int(bits)).bit_length() - 1


def without_lowest_bit(bits: int) -> int:
    return signed(int(bits) & int(bits) - 1)


def wrapping_add(a: int, b: int) -> int:
    return signed(int(a) + int(b))


def wrapping_multiply(a: int, b: int) -> int:
    return signed(int(a) * int(b))


def unsigned_shift(bits: int, places: int) -> int:
    """Shift right, filling with zeros."""
    return signed(int(bits) % _MODULUS >> int(places))


def unsigned_remainder(bits: int, divisor: int) -> int:
    return int(bits) % _MODULUS % int(divisor)


def pick(condition: int, if_true: int, if_false: int) -> int:
    """A conditional expression without a branch, for conditions that follow no pattern."""
    return if_true if condition else if_false


def _emit_pick(builder: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    chosen = builder.select(builder.trunc(condition, ir.IntType(1)), if_true, if_false)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


def _compile_as(function: Callable[..., int], emit: Callable[..., Any]) -> None:
    """In kernels, replace a call of `function` by what `emit(builder, *arguments)` builds."""
    arguments = [types.int64] * function.__code__.co_argcount
    template = make_concrete_template(function.__name__, function, [types.int64(*arguments)])
    infer_global(function)(template)
    lower_builtin(function, *arguments)(lambda _, builder, __, values: emit(builder, *values))


_compile_as(count_bits, ir.IRBuilder.ctpop)
_compile_as(lowest_bit, lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0)))
_compile_as(
    without_lowest_bit, lambda builder, bits: builder.and_(bits, builder.sub(bits, bits.type(1)))
)
_compile_as(wrapping_add, ir.IRBuilder.add)
_compile_as(wrapping_multiply, ir.IRBuilder.mul)
_compile_as(unsigned_shift, ir.IRBuilder.lshr)
_compile_as(unsigned_remainder, ir.IRBuilder.urem)
_compile_as(pick, _emit_pick)
