"""`Position`, the compact representation of a game that the search and the solver work on.

It leaves out what does not affect play. It does not matter which column is which. Where runs can be
split, it does not matter which of two twins a run lies on either, since the run can hop to the
other and back. What is left fits in a few sets of cards. The moves are planning moves.

A set of cards is an integer with the bit `4 * rank + suit` for each, so a shift by `SUITS` changes
every rank by one. `FIRST_TWINS` are the hearts and clubs, one card of each pair of twins.

A position never says which card an unseen one is. A move that uncovers or draws such a card leaves
the position *turning*, and `turn` then continues with a given card. The solver gives the true card,
and a player tries each unseen card.

Where runs can be split, a move to a column is always listed as a move to the first host.
`planning_action` finds the action that it stands for in the real game.
"""

from typing import Annotated, NamedTuple

from klondike_env import CARDS, COLUMNS, DRAW, Int8s, Int64s
from klondike_env.compiler.bits import (
    count_bits,
    lowest_bit,
    widen,
    without_lowest_bit,
    wrapping_multiply,
)
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Record
from klondike_env.engine.actions import (
    FIRST_HOST,
    SECOND_HOST,
    UP,
    Action,
    Moves,
    action_of,
    card_of,
    target_of,
)
from klondike_env.engine.cards import (
    ALL_CARDS,
    FIRST_TWINS,
    KING,
    KINGS,
    SUITS,
    Card,
    CardSet,
    foundation_tops,
    guests,
    has,
    hosts,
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
from klondike_env.engine.shuffle import scramble
from klondike_env.engine.state import (
    DEALT_TO_STOCK,
    UNLIMITED,
    State,
    card_at,
    card_on,
    covering_cards,
    talon_card,
)

ENDLESS = -1  # the value of `Position.recycles_left` with unlimited passes
EITHER_TWIN = -1  # the value of `Position.on_second_host` where runs can be split


class Position(NamedTuple):
    """The part of a game that moves change. It is read together with a `Layout`."""

    face_up: CardSet  # the face-up cards of the columns
    covering: CardSet  # the face-up cards that lie directly on a face-down card
    floor: CardSet  # the face-up cards with nothing under them
    foundations: CardSet
    talon: CardSet  # the seen cards of the waste and the stock
    waste_size: int  # with unlimited passes, 0 whenever an empty waste reaches the same cards
    # This is 0 if no card is waiting to turn. If a column's card is, it is the number of face-down
    # cards in that column. If unseen cards are being drawn, it is minus their number.
    turning: int
    never_drawn: int
    recycles_left: int
    on_second_host: CardSet  # the face-up cards that lie on a diamond or a spade


POSITION_FIELDS = len(Position._fields)


class Layout(Record):
    """The part of a game that moves do not change, which all positions of one search share.

    `turn` adds a revealed card to it, so each outcome of a turn needs a copy of its own.
    """

    draw: int
    worry_back: bool
    talon_size: int  # the number of talon cards that have been seen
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
    """Return the position of an engine state, and fill in `layout`. Only seen cards are read."""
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
    """Append a newly seen card to the talon in `layout`, and return the set `talon` with it."""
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
    """Return 0 if an empty waste reaches the same cards as `waste_size`, and otherwise that size.

    This makes equivalent positions equal. It is right only with unlimited passes.
    """
    in_step = layout.draw == 1 or waste_size % 3 == 0 or waste_size == count_bits(talon)
    return 0 if in_step else waste_size


@kernel
def heads(position: Position) -> CardSet:
    """Return the first face-up card of each column."""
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
    """Return the face-up cards that some of `cards` lie on, or can hop to."""
    loads = cards & position.face_up & ~heads(position)
    if position.on_second_host == EITHER_TWIN:
        return hosts(loads) & position.face_up
    on_second = position.on_second_host
    return hosts(loads & ~on_second) & FIRST_TWINS | hosts(loads & on_second) & ~FIRST_TWINS


@kernel
def uncoverable_cards(position: Position) -> CardSet:
    """Return the face-up cards that are on top of a column, or that a hop can put on top.

    Of a pair of twins, the number on top is the number face up less the number of cards that lie on
    them. If that is one or more, a hop can free either twin.
    """
    face_up = position.face_up
    if position.on_second_host != EITHER_TWIN:
        return face_up & ~cards_under(position, face_up)
    loads = swap_colours(face_up & ~heads(position)) << SUITS
    # No pair has more cards on it than it has face up, so each pair's two bits subtract without a
    # borrow.
    on_top = _count_pairs(face_up) - _count_pairs(loads)
    return face_up & with_twins(on_top)


@kernel
def _count_pairs(cards: CardSet) -> int:
    """Count how many of each pair of twins are among `cards`, in that pair's two bits."""
    return (cards & FIRST_TWINS) + (twins(cards) & FIRST_TWINS)


@kernel
def fitting_cards(position: Position) -> CardSet:
    """Return the cards for which some column has a place, wherever they are themselves."""
    kings = KINGS & ~position.floor if count_gaps(position) else 0
    return guests(uncoverable_cards(position)) | kings


@kernel
def talon_index(position: Position, layout: Layout, card: Card) -> int:
    return count_bits(position.talon & layout.drawn_before[card])


@kernel
def reachable_cards(position: Position, layout: Layout, recycle: bool) -> CardSet:
    """Return the seen cards that drawing can bring to the top in this pass.

    With `recycle`, the next pass counts too.
    """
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
    """Return whether any talon card can be played at any time, at no cost."""
    return layout.draw == 1 and position.recycles_left == ENDLESS


@kernel
def is_won(position: Position, layout: Layout) -> bool:
    """Return whether the game is as good as won: once any turning card shows, all can go up."""
    all_face_up = position.covering == 0 and position.turning <= 1
    return all_face_up and (is_talon_free(position, layout) or count_talon(position) == 0)


@kernel
def position_key(position: Position) -> int:
    key = 0
    for field in position:
        key = wrapping_multiply(key ^ field, 0x2545F4914F6CDD1D)
        key ^= key >> 32
    return scramble(key)


@kernel
def list_moves(position: Position, layout: Layout) -> Moves:
    """Return the planning moves of a position that is not turning.

    Drawing is one of them while the stock has unseen cards.
    """
    can_draw = position.never_drawn > 0
    from_talon = reachable_cards(position, layout, position.recycles_left != 0 and not can_draw)
    movable = from_talon | heads(position)
    if layout.worry_back:
        movable |= foundation_tops(position.foundations) & ~safe_cards(position.foundations)
    up = (from_talon | uncoverable_cards(position)) & next_up(position.foundations)
    return moves_of(position, up, movable & fitting_cards(position), can_draw)


@kernel
def moves_of(position: Position, up: CardSet, fitting: CardSet, can_draw: bool) -> Moves:
    """Return the moves of the `up` cards to their foundations, and the `fitting` to columns."""
    if position.on_second_host == EITHER_TWIN:
        return Moves(up, fitting, 0, can_draw)
    tops = uncoverable_cards(position)
    to_first_host = fitting & (guests(tops & FIRST_TWINS) | KINGS)
    return Moves(up, to_first_host, fitting & guests(tops & ~FIRST_TWINS), can_draw)


@kernel
def count_moves(moves: Moves) -> int:
    to_columns = count_bits(moves.to_first_host) + count_bits(moves.to_second_host)
    return count_bits(moves.up) + to_columns + int(moves.draw)


@kernel
def take_move(moves: Moves) -> tuple[Action, Moves]:
    """Return the first of `moves`, and the remaining ones."""
    up, first, second, draw = moves
    if up:
        return action_of(lowest_bit(up), UP), Moves(without_lowest_bit(up), first, second, draw)
    if first:
        others = Moves(0, without_lowest_bit(first), second, draw)
        return action_of(lowest_bit(first), FIRST_HOST), others
    if second:
        others = Moves(0, 0, without_lowest_bit(second), draw)
        return action_of(lowest_bit(second), SECOND_HOST), others
    return DRAW, Moves(0, 0, 0, False)


@kernel
def play(position: Position, layout: Layout, action: Action) -> Position:
    """Return the position after a legal move."""
    if action == DRAW:
        return _draw(position, layout)
    return move_card(position, layout, card_of(action), target_of(action))


@kernel
def move_card(position: Position, layout: Layout, card: Card, target: int) -> Position:
    moved = only(card)
    face_up, covering, floor, up, talon, waste, turning, undrawn, recycles, second = position
    if talon & moved:
        talon ^= moved
        waste, recycles = _draw_to(position, layout, card)
    elif covering & moved:
        covering ^= moved
        turning = int(layout.depth[card])
    floor &= ~moved
    if target == UP:
        face_up &= ~moved
        up |= moved
    else:
        face_up |= moved
        up &= ~moved
        if rank(card) == KING:
            floor |= moved
    if second != EITHER_TWIN:
        second = second | moved if target == SECOND_HOST else second & ~moved
    return Position(face_up, covering, floor, up, talon, waste, turning, undrawn, recycles, second)


@kernel
def _draw_to(position: Position, layout: Layout, card: Card) -> tuple[int, int]:
    """Return the waste's size and the recycles left once `card` has been drawn and played."""
    index = talon_index(position, layout, card)
    if position.recycles_left == ENDLESS:
        plain = plain_waste_size(layout, position.talon ^ only(card), index)
        return index if position.never_drawn else plain, ENDLESS
    this_pass = reachable_indices(count_talon(position), position.waste_size, layout.draw, False)
    return index, position.recycles_left - (not has(this_pass, index))


@kernel
def _draw(position: Position, layout: Layout) -> Position:
    face_up, covering, floor, up, talon, waste, _, undrawn, recycles, second = position
    waste = min(waste + layout.draw, count_talon(position))
    turning = min(count_bits(talon) - waste, 0)
    return Position(face_up, covering, floor, up, talon, waste, turning, undrawn, recycles, second)


@kernel
def turn(position: Position, layout: Layout, card: Card) -> Position:
    """Return the position after the turning card proves to be `card`, and note it in `layout`.

    A draw of three unseen cards takes three calls.
    """
    face_up, covering, floor, up, talon, waste, turning, undrawn, recycles, second = position
    if turning < 0:
        talon, turning, undrawn = add_to_talon(talon, card, layout), turning + 1, undrawn - 1
    else:
        layout.depth[card] = turning - 1
        if turning > 1:
            covering |= only(card)
        else:
            floor |= only(card)
        face_up, turning = face_up | only(card), 0
    return Position(face_up, covering, floor, up, talon, waste, turning, undrawn, recycles, second)


@kernel
def planning_action(state: State, move: Action) -> Action:
    """Return the action in `state` that a move of its compact position stands for."""
    if move == DRAW or target_of(move) == UP or not state.split_runs:
        return move
    card = card_of(move)
    return action_of(card, FIRST_HOST if has(fits_first_host(state), card) else SECOND_HOST)
