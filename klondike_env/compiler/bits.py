"""Operations on signed 64-bit integers that compile to an instruction or two in a kernel.

Each is first written in Python, which runs outside kernels and when the JIT is off. The end of the
file gives each the LLVM instructions that kernels use instead.
"""

from collections.abc import Callable
from typing import Any, SupportsInt

from llvmlite import ir
from numba import types

from .intrinsics import BIT, INT64, Emitter, compiles

_MODULUS = 1 << 64
_ONE = INT64(1)


def signed(number: int) -> int:
    """Return the signed 64-bit integer with the same low 64 bits as `number`. Not for kernels."""
    return (int(number) + _MODULUS // 2) % _MODULUS - _MODULUS // 2


def widen(number: SupportsInt) -> int:
    """Convert an item of a narrow array to 64 bits. In a kernel, `int` would leave it narrow."""
    return int(number)


def as_index(number: SupportsInt) -> int:
    """Return a number from 0 to 255 in a way that tells the compiler that it is not negative.

    Indexing with the result then needs no test for Python's negative indices.
    """
    return int(number) & 0xFF


def count_bits(bits: int) -> int:
    """Return how many of the 64 bits are set, which for a set of cards is its size."""
    return (int(bits) % _MODULUS).bit_count()


def lowest_bit(bits: int) -> int:
    """Return the index of the lowest set bit. For zero the result is meaningless, but harmless."""
    return (int(bits) & -int(bits)).bit_length() - 1


def without_lowest_bit(bits: int) -> int:
    """Return `bits` with the lowest set bit cleared."""
    return signed(int(bits) & int(bits) - 1)


def only_lowest_bit(bits: int) -> int:
    """Return `bits` with all but the lowest set bit cleared. Zero stays zero."""
    return signed(int(bits) & -int(bits))


def bits_below(index: int) -> int:
    """Return a number with the bits from 0 to `index - 1` set. `index` must be below 64."""
    return (1 << int(index)) - 1


def wrapping_add(a: int, b: int) -> int:
    """Add, wrapping around at 64 bits."""
    return signed(int(a) + int(b))


def wrapping_multiply(a: int, b: int) -> int:
    """Multiply, wrapping around at 64 bits."""
    return signed(int(a) * int(b))


def unsigned_shift(bits: int, places: int) -> int:
    """Shift right, filling with zeros."""
    return signed(int(bits) % _MODULUS >> int(places))


def unsigned_modulo(bits: int, divisor: int) -> int:
    """Return the remainder of `bits`, read as an unsigned number, divided by `divisor`."""
    return int(bits) % _MODULUS % int(divisor)


def pick(condition: int, if_true: int, if_false: int) -> int:
    """Choose a value without a branch, which is faster if the condition follows no pattern."""
    return if_true if condition else if_false


def _compiles(function: Callable[..., int]) -> Callable[[Emitter], Emitter]:
    parameters = [types.int64] * function.__code__.co_argcount
    return compiles(function, *parameters, returns=types.int64)


_compiles(count_bits)(ir.IRBuilder.ctpop)
_compiles(wrapping_add)(ir.IRBuilder.add)
_compiles(wrapping_multiply)(ir.IRBuilder.mul)
_compiles(unsigned_shift)(ir.IRBuilder.lshr)
_compiles(unsigned_modulo)(ir.IRBuilder.urem)
_compiles(widen)(lambda builder, number: number)
_compiles(as_index)(lambda builder, number: builder.and_(number, INT64(0xFF)))
_compiles(lowest_bit)(lambda builder, bits: builder.cttz(bits, BIT(0)))
_compiles(without_lowest_bit)(lambda builder, bits: builder.and_(bits, builder.sub(bits, _ONE)))
_compiles(only_lowest_bit)(lambda builder, bits: builder.and_(bits, builder.neg(bits)))
_compiles(bits_below)(lambda builder, index: builder.sub(builder.shl(_ONE, index), _ONE))


@_compiles(pick)
def _pick(builder: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    chosen = builder.select(builder.icmp_signed("!=", condition, INT64(0)), if_true, if_false)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen
