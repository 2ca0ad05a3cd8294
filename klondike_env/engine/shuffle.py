"""The random number generator SplitMix64, and the deck that it gives each deal number.

Kernels hold 64-bit numbers, deal numbers included, as signed integers: see `bits.signed`.
"""

from ..compiler.bits import signed, unsigned_modulo, unsigned_shift, wrapping_add, wrapping_multiply
from ..compiler.jit import kernel
from ..compiler.records import Int8s
from .cards import CARDS

_INCREMENT = signed(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = signed(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = signed(0x94D049BB133111EB)


@kernel
def scramble(bits: int) -> int:
    """Apply SplitMix64's output function, a bijection in which each bit depends on all others."""
    bits = wrapping_multiply(bits ^ unsigned_shift(bits, 30), _FIRST_MULTIPLIER)
    bits = wrapping_multiply(bits ^ unsigned_shift(bits, 27), _SECOND_MULTIPLIER)
    return bits ^ unsigned_shift(bits, 31)


@kernel
def next_random(state: int) -> tuple[int, int]:
    """Return the generator's next state, and 64 random bits."""
    state = wrapping_add(state, _INCREMENT)
    return state, scramble(state)


@kernel
def next_below(state: int, limit: int) -> tuple[int, int]:
    """Return the generator's next state, and a number in `range(limit)`."""
    state, bits = next_random(state)
    return state, unsigned_modulo(bits, limit)


@kernel
def next_uniform(state: int) -> tuple[int, float]:
    """Return the generator's next state, and a number strictly between 0 and 1."""
    state, number = next_below(state, 1 << 30)
    return state, (number + 0.5) / (1 << 30)


@kernel
def write_deck(deal: int, out: Int8s) -> None:
    """Fill `out` with the 52 cards of a numbered deal."""
    for card in range(CARDS):
        out[card] = card
    state = deal
    for i in range(CARDS - 1, 0, -1):
        state, j = next_below(state, i + 1)
        out[i], out[j] = out[j], out[i]
