"""Each intrinsic gives in a kernel what its Python body gives, which runs with the JIT off."""

import itertools
from typing import Annotated

import numpy as np
import pytest

from klondike_env.compiler import bits, simd, vectors
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int8s, Record

# NumPy's integers, as fields of records are: these warn where Python's would grow.
EDGES = np.array([0, 1, 2, 12, 63, -1, -12, 2**52 - 1, 2**63 - 1, -(2**63)])

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def bit_operations(a, b):
    return (
        bits.widen(np.int8(b & 127)) << 8,
        bits.count_bits(a),
        bits.lowest_bit(a) if a else -1,
        bits.without_lowest_bit(a),
        bits.only_lowest_bit(a),
        bits.bits_below(b & 63),
        bits.wrapping_add(a, b),
        bits.wrapping_multiply(a, b),
        bits.unsigned_shift(a, b & 63),
        bits.unsigned_modulo(a, b) if b > 0 else -1,
        bits.pick(a, b, 7),
        bits.as_index(np.int8(b & 127)) << 8,
    )


def test_bit_operations_wrap_alike():
    compiled = kernel(bit_operations)
    for a, b in itertools.product(EDGES, repeat=2):
        assert compiled(a, b) == bit_operations(a, b)
    assert compiled(12, 3) == (768, 2, 2, 8, 4, 7, 15, 36, 1, 0, 3, 768)


class Row(Record):
    members: Annotated[Int8s, 24]


def set_operations(row, values, sets, out):
    simd.write_membership(out, sets, 40)
    return simd.members_at(row.members, sets[0]), simd.equal_bits(values, 3, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_set_operations_agree(dtype):
    compiled, rng, row = kernel(set_operations), np.random.default_rng(0), Row.new()
    for _ in range(20):
        row.members[:] = rng.permutation(64)[:24]
        given = row, rng.integers(2, size=70, dtype=np.int16), tuple(rng.integers(2**63, size=4))
        ours, expected = np.full((2, 170), 9, dtype)
        assert compiled(*given, ours) == set_operations(*given, expected)
        assert ours.tolist() == expected.tolist()


def write_members(out, members, row):
    simd.write_members(out, members, row.members, 0b1111, 77)


def test_write_members_leaves_the_bytes_beyond():
    compiled, rng, row = kernel(write_members), np.random.default_rng(0), Row.new()
    row.members[:] = np.arange(24)
    for members in rng.integers(2**24, size=20):
        ours, plain = np.full((2, 30), 99, np.uint8)
        compiled(ours, members, row)
        write_members(plain, members, row)
        expected = [n + 1 if members >> n & 1 else 77 * (n < 4) for n in range(24)] + [99] * 6
        assert ours.tolist() == plain.tolist() == expected


def vector_operations(rows):
    a, b = vectors.load(rows, 0), vectors.load(rows, 1)
    mixed = vectors.splice(vectors.add(a, b), 20, vectors.multiply_add(a, b, vectors.spread(2.0)))
    vectors.store(rows, 2, vectors.where_positive(a, mixed))
    return vectors.nonzero(mixed), vectors.total(mixed)


def test_vector_operations_agree():
    compiled, rng = kernel(vector_operations), np.random.default_rng(0)
    for _ in range(20):
        ours = rng.integers(-3, 4, (4, vectors.WIDTH)).astype(np.float32)  # so sums are exact
        expected = ours.copy()
        assert compiled(ours) == vector_operations(expected)
        assert ours.tolist() == expected.tolist()
