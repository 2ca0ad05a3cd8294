"""A compact position for search, with the planning moves of every rule set.

It does not matter which column is which. Nor, where runs can be split, which of two twins a run
lies on, since it can hop to the other and back. What is left fits a few sets of cards.

A position never holds an unseen card's identity. A move that uncovers or draws one leaves the
position *turning*, and `turn` goes on with a given card: the true one for a solver, and each
unseen card in turn for a player.
"""

from typing import Annotated, NamedTuple

from klondike_env.compiler.bits import (
    count_bits,
    lowest_bit,
    widen,
    without_lowest_bit,
    wrapping_multiply,
)
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int8s, Int64s, Record
from klondike_env.engine.cards import (
    ALL_CARDS,
    CARDS,
    FIRST_TWINS,
    KINGS,
    SUITS,
    Card,
    CardSet,
    guests,
    hosts,
    only,
    swap_colours,
    twins,
    with_twins,
)
from klondike_env.engine.planning import reachable_indices
from klondike_env.engine.shuffle import scramble
from klondike_env.engine.state import (
    COLUMNS,
    DEALT_TO_STOCK,
    UNLIMITED,
    State,
    card_at,
    card_on,
    covering_cards,
    talon_card,
)

ENDLESS = -1  # for `Position.recycles_left`
EITHER_TWIN = -1  # for `Position.on_second_host`, where runs can be split


class Position(NamedTuple):
    face_up: CardSet  # in columns
    covering: CardSet  # the face-up cards that lie directly on a face-down card
    floor: CardSet  # the face-up cards with nothing under them
    foundations: CardSet
    talon: CardSet  # the seen cards of the waste and the stock
    waste_size: int  # with endless passes, 0 wherever that reaches the same cards
    turning: int  # face-down cards in the column that turns one; below 0, cards being drawn
    never_drawn: int
    recycles_left: int
    on_second_host: CardSet  # the face-up cards that lie on a diamond or a spade


POSITION_FIELDS = len(Position._fields)


class Layout(Record):
    """What moves do not change, shared by all the positions of one search."""

    draw: int
    worry_back: bool
    talon_size: int  # of the seen cards
    talon: Annotated[Int8s, DEALT_TO_STOCK]  # at the root, in drawing order
    drawn_before: Annotated[Int64s, CARDS]  # the cards ahead of each talon card
    depth: Annotated[Int8s, CARDS]  # the face-down cards under each covering card


@kernel
def load_position(row: Int64s) -> Position:
    return Position(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9])


@kernel
def store_position(position: Position, out: Int64s) -> None:
    for index in range(POSITION_FIELDS):
        out[index] = position[index]


@kernel
def copy_layout(layout: Layout, out: Layout) -> None:
    out.draw, out.worry_back, out.talon_size = layout.draw, layout.worry_back, layout.talon_size
    for index in range(DEALT_TO_STOCK):
        out.talon[index] = layout.talon[index]
    for card in range(CARDS):
        out.drawn_before[card], out.depth[card] = layout.drawn_before[card], layout.depth[card]


@kernel
def read_state(state: State, layout: Layout) -> Position:
    """The position on `state`, with `layout` filled to go with it. Reads only seen cards."""
    layout.draw, layout.worry_back = state.draw, state.worry_back
    talon = layout.talon_size = 0
    for index in range(state.talon_size - state.never_drawn):
        talon = add_to_talon(talon, talon_card(state, index), layout)
    turning = min(layout.talon_size - state.waste_size, 0)
    for column in range(COLUMNS):
        depth = widen(state.face_down[column])
        if 0 < depth == state.heights[column]:
            turning = depth
        elif depth:
            layout.depth[card_at(state, column, depth)] = depth
    recycles_left = ENDLESS if state.passes == UNLIMITED else state.passes - state.recycles - 1
    is_plain = recycles_left == ENDLESS and state.never_drawn == 0
    return Position(
        state.face_up,
        covering_cards(state),
        state.floor,
        state.foundations,
        talon,
        plain_waste_size(layout, talon, state.waste_size) if is_plain else state.waste_size,
        turning,
        state.never_drawn,
        recycles_left,
        EITHER_TWIN if state.split_runs else _on_second_host(state),
    )


@kernel
def add_to_talon(talon: CardSet, card: Card, layout: Layout) -> CardSet:
    """The seen cards of the talon, with `card` noted in `layout` as the last of them."""
    layout.talon[layout.talon_size] = card
    layout.talon_size += 1
    layout.drawn_before[card] = talon
    return talon | only(card)


@kernel
def _on_second_host(state: State) -> CardSet:
    cards, covered = 0, state.face_up & ~state.tops & ~FIRST_TWINS
    while covered:
        cards |= only(card_on(state, lowest_bit(covered)))
        covered = without_lowest_bit(covered)
    return cards


@kernel
def plain_waste_size(layout: Layout, talon: CardSet, waste_size: int) -> int:
    """With endless passes: 0, if an empty waste reaches the same cards."""
    in_step = layout.draw == 1 or waste_size % 3 == 0 or waste_size == count_bits(talon)
    return 0 if in_step else waste_size


@kernel
def as_if_default_rules(position: Position, layout: Layout) -> Position:
    """The same cards with endless passes, runs that split, and no unseen card in the stock."""
    face_up, covering, floor, foundations, talon, waste, turning = position[:7]
    waste = plain_waste_size(layout, talon, waste)
    return Position(
        face_up, covering, floor, foundations, talon, waste, turning, 0, ENDLESS, EITHER_TWIN
    )


@kernel
def heads(position: Position) -> CardSet:
    """The first face-up card of each column."""
    return position.covering | position.floor


@kernel
def unseen_cards(position: Position) -> CardSet:
    return ALL_CARDS & ~(position.face_up | position.foundations | position.talon)


@kernel
def count_gaps(position: Position) -> int:
    return COLUMNS - count_bits(heads(position)) - (position.turning > 0)


@kernel
def count_talon(position: Position) -> int:
    return count_bits(position.talon) + position.never_drawn


@kernel
def cards_under(position: Position, cards: CardSet) -> CardSet:
    """The face-up cards that some of `cards` lie on, or can hop to."""
    loads = cards & position.face_up & ~heads(position)
    if position.on_second_host == EITHER_TWIN:
        return hosts(loads) & position.face_up
    on_second = position.on_second_host
    return hosts(loads & ~on_second) & FIRST_TWINS | hosts(loads & on_second) & ~FIRST_TWINS


@kernel
def uncoverable_cards(position: Position) -> CardSet:
    """The face-up cards that are, or can be brought, on top of a column.

    A pair of twins has as many on top as it has face up, less the cards that lie on them. If
    that is one or more, a hop frees either twin.
    """
    face_up = position.face_up
    if position.on_second_host != EITHER_TWIN:
        return face_up & ~cards_under(position, face_up)
    loads = swap_colours(face_up & ~heads(position)) << SUITS
    # There are never more loads than twins, so each pair's two bits subtract without a borrow.
    on_top = _count_pairs(face_up) - _count_pairs(loads)
    return face_up & with_twins(on_top)


@kernel
def _count_pairs(cards: CardSet) -> int:
    """How many of each pair of twins are among `cards`, in that pair's two bits."""
    return (cards & FIRST_TWINS) + (twins(cards) & FIRST_TWINS)


@kernel
def fitting_cards(position: Position) -> CardSet:
    """The cards, wherever they are, for which a column has a place."""
    kings = KINGS & ~position.floor if count_gaps(position) else 0
    return guests(uncoverable_cards(position)) | kings


@kernel
def talon_index(position: Position, layout: Layout, card: Card) -> int:
    return count_bits(position.talon & layout.drawn_before[card])


@kernel
def reachable_cards(position: Position, layout: Layout, recycle: bool) -> CardSet:
    """The seen cards that drawing brings to the top: in this pass, or with `recycle` the next."""
    if layout.draw == 1 and recycle:
        return position.talon
    indices = reachable_indices(count_talon(position), position.waste_size, layout.draw, recycle)
    cards = 0
    for slot in range(layout.talon_size):
        card = int(layout.talon[slot])
        present = position.talon >> card & 1
        cards |= (indices & present) << card
        indices >>= present
    return cards


@kernel
def is_talon_free(position: Position, layout: Layout) -> bool:
    """Whether any talon card can be played at any time, at no cost."""
    return layout.draw == 1 and position.recycles_left == ENDLESS


@kernel
def is_won(position: Position, layout: Layout) -> bool:
    """Whether only chores remain, once any turning card has turned."""
    all_face_up = position.covering == 0 and position.turning <= 1
    return all_face_up and (is_talon_free(position, layout) or count_talon(position) == 0)


@kernel
def position_key(position: Position) -> int:
    key = 0
    for field in position:
        key = wrapping_multiply(key ^ field, 0x2545F4914F6CDD1D)
        key ^= key >> 32
    return scramble(key)
