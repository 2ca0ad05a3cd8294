"""The compiled layers that both networks share: matrix operations, and message passing.

The operations work on rows of 64 floats. In message passing, each card hears from eight *sources*:
the card itself, its twin, its hosts, its guests (the cards that can lie on it), the card below it
in suit, the card above it, the card drawn next after it, and all those drawn before it. Each source
supplies an eighth of the message's units.
"""

from typing import Annotated

from klondike_env.compiler.bits import as_index, count_bits, lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import inlined_kernel, kernel
from klondike_env.compiler.numba_internals import HAS_WIDE_REGISTERS
from klondike_env.compiler.records import Floats, Int8s, Record
from klondike_env.compiler.vectors import (
    WIDTH,
    Vector,
    add,
    load,
    multiply_add,
    nonzero,
    splice,
    spread,
    store,
    total,
    where_positive,
)
from klondike_env.engine.cards import ALL_CARDS, CARDS, SUITS, CardSet, first_host, rank, twin
from klondike_env.engine.state import DEALT_TO_STOCK
from .features import CARD_SETS, UNSEEN, Features

# Two rows can share each load of the weights, if both fit in the processor's registers.
_ROWS_AT_ONCE = 2 if HAS_WIDE_REGISTERS else 1


@kernel
def times(factor: float, vector: Vector) -> Vector:
    return multiply_add(spread(factor), vector, spread(0.0))


@kernel
def dot(a: Vector, b: Vector) -> float:
    return total(multiply_add(a, b, spread(0.0)))


@kernel
def add_rows(rows: Floats, chosen: int) -> Vector:
    """Return the sum of the rows whose bits are set in `chosen`."""
    vector = spread(0.0)
    while chosen:
        vector = add(vector, load(rows, lowest_bit(chosen)))
        chosen = without_lowest_bit(chosen)
    return vector


@kernel
def add_product(rows: Floats, row: int, matrix: Floats, vector: Vector) -> Vector:
    """Return `vector + rows[row] @ matrix`. It skips zeros, which most units are after a ReLU."""
    return add_chosen_product(rows, row, nonzero(load(rows, row)), matrix, vector)


@kernel
def add_chosen_product(
    rows: Floats, row: int, chosen: int, matrix: Floats, vector: Vector
) -> Vector:
    """Do `add_product`, where `chosen` has a bit for each lane of the row that is not zero.

    If those bits were computed earlier, the processor knows in advance where the loop will end.
    """
    while chosen:
        lane = lowest_bit(chosen)
        vector = multiply_add(spread(rows[as_index(row), lane]), load(matrix, lane), vector)
        chosen = without_lowest_bit(chosen)
    return vector


@kernel
def add_products(rows: Floats, matrix: Floats, out: Floats) -> None:
    """Do `out += rows @ matrix`, for an even number of dense rows."""
    for row in range(0, len(rows), _ROWS_AT_ONCE):
        other = row + _ROWS_AT_ONCE - 1
        first, second = load(out, row), load(out, other)
        for lane in range(WIDTH):
            weights = load(matrix, lane)
            first = multiply_add(spread(rows[row, lane]), weights, first)
            second = multiply_add(spread(rows[other, lane]), weights, second)
        if _ROWS_AT_ONCE == 2:
            store(out, other, second)
        store(out, row, first)


@kernel
def add_outer(rows: Floats, row: int, vector: Vector, out: Floats) -> None:
    """Do `out += outer(rows[row], vector)`."""
    chosen = nonzero(load(rows, row))
    while chosen:
        lane = lowest_bit(chosen)
        store(out, lane, multiply_add(spread(rows[row, lane]), vector, load(out, lane)))
        chosen = without_lowest_bit(chosen)


@kernel
def add_to_rows(rows: Floats, chosen: int, vector: Vector) -> None:
    """Add `vector` to the rows whose bits are set in `chosen`."""
    while chosen:
        store(rows, lowest_bit(chosen), add(load(rows, lowest_bit(chosen)), vector))
        chosen = without_lowest_bit(chosen)


@kernel
def embed_cards(
    features: Features, ranks: Floats, sets: Floats, facts: Vector, out: Floats
) -> None:
    """Write each card's embedding: `facts`, plus the rows for its rank and for its sets."""
    for card in range(CARDS):
        store(out, card, add(facts, load(ranks, rank(card))))
    for index in range(CARD_SETS):
        add_to_rows(out, features.card_sets[index], load(sets, index))


@kernel
def relu(vector: Vector) -> Vector:
    return where_positive(vector, vector)


SOURCES = 8
SUM_SCALE = 1 / 16  # keeps the sum over all cards near 1
TALON_SCALE = 1 / 4  # and the sum over the cards drawn earlier

PAD = SUITS  # rows of zeros below the aces and above the kings, so a card's row is `PAD + card`
ROWS = CARDS + 2 * PAD
_NOBODY = -1  # no card; its row is padding, and so is zeros


class TalonLinks(Record):
    """How the talon's cards follow one another, for the two sources that depend on that."""

    drawn_before: Annotated[Floats, DEALT_TO_STOCK + 1, WIDTH]  # the sum up to each place
    drawn_next: Annotated[Int8s, CARDS]
    place: Annotated[Int8s, CARDS]  # in the talon's order
    padding: Annotated[Int8s, 24]  # to a whole number of cache lines


@kernel
def link_talon(features: Features, out: TalonLinks) -> None:
    out.drawn_next[:] = _NOBODY
    out.place[:] = features.ordered  # all of the talon comes before a card outside it
    for index in range(features.ordered):
        out.place[features.order[index]] = index
        if index:
            out.drawn_next[features.order[index - 1]] = features.order[index]


@inlined_kernel
def gather_messages(
    cards: Floats, features: Features, links: TalonLinks, width: int, first_unit: int, out: Floats
) -> None:
    """Write each card's message, for the 64 of a layer's `width` units from `first_unit` on."""
    earlier, share = spread(0.0), width // SOURCES
    for index in range(features.ordered):
        vector = load(cards, PAD + int(features.order[index]))
        earlier = multiply_add(vector, spread(TALON_SCALE), earlier)
        store(links.drawn_before, index + 1, earlier)
    for card in range(CARDS):
        row, host = PAD + card, PAD + first_host(card)
        guest = host - 2 * SUITS
        hosts = add(load(cards, host), load(cards, host + 1))
        guests = add(load(cards, guest), load(cards, guest + 1))
        drawn_next = load(cards, PAD + int(links.drawn_next[card]))
        drawn_before = load(links.drawn_before, links.place[card])
        # Written out: a loop would keep the sources in memory, and take six times as long.
        messages = splice(load(cards, row), share - first_unit, load(cards, twin(row)))
        messages = splice(messages, 2 * share - first_unit, hosts)
        messages = splice(messages, 3 * share - first_unit, guests)
        messages = splice(messages, 4 * share - first_unit, load(cards, row - SUITS))
        messages = splice(messages, 5 * share - first_unit, load(cards, row + SUITS))
        messages = splice(messages, 6 * share - first_unit, drawn_next)
        messages = splice(messages, 7 * share - first_unit, drawn_before)
        store(out, card, messages)


@kernel
def pooled_cards(features: Features, part: int) -> tuple[CardSet, float]:
    """Return the cards of a pooled sum and each one's weight. Part 0 is all, part 1 the unseen."""
    unseen = features.card_sets[UNSEEN]
    return (unseen, 1 / max(count_bits(unseen), 1)) if part else (ALL_CARDS, SUM_SCALE)
