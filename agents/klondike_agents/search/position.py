"""A compact position for search, with the moves of the planning environment.

A run can hop from a card to its twin and back, so it does not matter which of the two it lies
on, nor which column is which. What is left fits a few sets of cards. A move is a card and
whether it goes up; `planning_action` names it for the environment.

A position never holds a face-down card's identity. A move that uncovers one leaves the
position *turning*, and `turn` goes on with a given card: the true one for a solver, and each
unseen card in turn for a player.
"""

from typing import Annotated, NamedTuple

from klondike_env.compiler.bits import count_bits
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int8s, Int64s, Record
from klondike_env.engine.actions import FIRST_HOST, SECOND_HOST, UP, Action, action_of
from klondike_env.engine.cards import (
    ALL_CARDS,
    CARDS,
    FIRST_TWINS,
    KING,
    KINGS,
    SUITS,
    Card,
    CardSet,
    foundation_tops,
    guests,
    has,
    next_up,
    only,
    rank,
    safe_cards,
    swap_colours,
    twins,
    with_twins,
)
from klondike_env.engine.planning import reachable_indices
from klondike_env.engine.rules import fits_first_host
from klondike_env.engine.state import (
    COLUMNS,
    DEALT_TO_STOCK,
    State,
    card_at,
    covering_cards,
    talon_card,
)


class Position(NamedTuple):
    face_up: CardSet  # in columns
    covering: CardSet  # the face-up cards that lie directly on a face-down card
    floor: CardSet  # the face-up cards with nothing under them
    foundations: CardSet
    talon: CardSet  # the waste and the stock
    waste_size: int  # 0 wherever that reaches the same cards, as always in draw-1
    turning: int  # face-down cards in the column that is about to turn one, or 0


class Layout(Record):
    """What moves do not change, shared by all the positions of one search."""

    draw: int
    worry_back: bool
    talon_size: int
    talon: Annotated[Int8s, DEALT_TO_STOCK]  # at the root, in drawing order
    drawn_before: Annotated[Int64s, CARDS]  # the cards ahead of each talon card
    depth: Annotated[Int8s, CARDS]  # the face-down cards under each covering card


@kernel
def read_state(state: State, layout: Layout) -> Position:
    """The position on `state`, with `layout` filled to go with it. Reads only seen cards."""
    layout.draw, layout.worry_back = state.draw, state.worry_back
    layout.talon_size = state.talon_size - state.never_drawn
    talon = 0
    for index in range(layout.talon_size):
        card = talon_card(state, index)
        layout.talon[index] = card
        layout.drawn_before[card] = talon
        talon |= only(card)
    for column in range(COLUMNS):
        depth = int(state.face_down[column]) + 0
        if depth:
            layout.depth[card_at(state, column, depth)] = depth
    waste_size = _plain_waste_size(layout, talon, state.waste_size)
    return Position(
        state.face_up, covering_cards(state), state.floor, state.foundations, talon, waste_size, 0
    )


@kernel
def _plain_waste_size(layout: Layout, talon: CardSet, waste_size: int) -> int:
    in_step = layout.draw == 1 or waste_size % 3 == 0 or waste_size == count_bits(talon)
    return 0 if in_step else waste_size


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
def uncoverable_cards(position: Position) -> CardSet:
    """The face-up cards that can be brought to the top of a column.

    A pair of twins has as many on top as it has face up, less the cards that lie on them. If
    that is one or more, either twin can be freed.
    """
    face_up = position.face_up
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
def reachable_cards(position: Position, layout: Layout) -> CardSet:
    """The talon cards that drawing can bring to the top."""
    if layout.draw == 1:
        return position.talon
    indices = reachable_indices(count_bits(position.talon), position.waste_size, layout.draw, True)
    cards = 0
    for slot in range(layout.talon_size):
        card = int(layout.talon[slot])
        present = position.talon >> card & 1
        cards |= (indices & present) << card
        indices >>= present
    return cards


@kernel
def list_moves(position: Position, layout: Layout) -> tuple[CardSet, CardSet]:
    """The cards that can go up, and those that can go to a column, unless a card is turning."""
    from_talon = reachable_cards(position, layout)
    movable = from_talon | heads(position)
    if layout.worry_back:
        movable |= foundation_tops(position.foundations) & ~safe_cards(position.foundations)
    up = (from_talon | uncoverable_cards(position)) & next_up(position.foundations)
    return up, movable & fitting_cards(position)


@kernel
def play(position: Position, layout: Layout, card: Card, up: bool) -> Position:
    """The position after a legal move of `card`: up, or else to a column."""
    moved = only(card)
    face_up, covering, floor, foundations, talon, waste_size, turning = position
    if talon & moved:
        talon ^= moved
        waste_size = _plain_waste_size(layout, talon, talon_index(position, layout, card))
    elif covering & moved:
        covering ^= moved
        turning = int(layout.depth[card])
    floor &= ~moved
    if up:
        face_up &= ~moved
        foundations |= moved
    else:
        face_up |= moved
        foundations &= ~moved
        if rank(card) == KING:
            floor |= moved
    return Position(face_up, covering, floor, foundations, talon, waste_size, turning)


@kernel
def turn(position: Position, layout: Layout, card: Card) -> Position:
    """The position after the turning card proves to be `card`. Notes its depth in `layout`."""
    face_up, covering, floor, foundations, talon, waste_size, turning = position
    layout.depth[card] = turning - 1
    if turning > 1:
        covering |= only(card)
    else:
        floor |= only(card)
    return Position(face_up | only(card), covering, floor, foundations, talon, waste_size, 0)


@kernel
def is_won(position: Position, layout: Layout) -> bool:
    """Whether the planning environment ends here with a win, once any turning card has turned."""
    all_face_up = position.covering == 0 and position.turning <= 1
    return all_face_up and (layout.draw == 1 or position.talon == 0)


@kernel
def forced_cards(position: Position, layout: Layout, up: CardSet) -> CardSet:
    """The cards among `up` that lose no win by going up at once (Blake & Gent).

    Out of the talon that holds only in draw-1, where the order of the others does not matter.
    """
    cards = up & safe_cards(position.foundations)
    return cards if layout.draw == 1 else cards & ~position.talon


@kernel
def planning_action(state: State, card: Card, up: bool) -> Action:
    """The planning environment's action for a move of the position on `state`."""
    if up:
        return action_of(card, UP)
    return action_of(card, FIRST_HOST if has(fits_first_host(state), card) else SECOND_HOST)
