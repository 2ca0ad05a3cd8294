"""The game with every card known, and the moves that a complete search must try.

PROOFS.md proves each pruning, under the name that it has here.
"""

from typing import Annotated

from klondike_env.compiler.bits import count_bits, only_lowest_bit, widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int8s, Record
from klondike_env.engine.actions import FIRST_HOST, UP
from klondike_env.engine.cards import (
    ALL_CARDS,
    CARDS,
    HEARTS,
    KINGS,
    SUITS,
    Card,
    CardSet,
    foundation_tops,
    hosts,
    next_up,
    only,
    safe_cards,
    suit,
    twins,
)
from klondike_env.engine.planning import reachable_indices
from klondike_env.engine.state import COLUMNS, State, card_at
from ..compact import (
    EITHER_TWIN,
    ENDLESS,
    Layout,
    Position,
    fitting_cards,
    move_card,
    read_state,
    turn,
    uncoverable_cards,
)


class Puzzle(Record):
    """What moves do not change, the face-down cards included.

    The talon starts with a *queue*, which is drawn in threes, and ends in a *reserve*, of which
    any card can be played at any time. In draw-3 it is all queue, and in draw-1 all reserve.
    Anything between is an easier game than draw-3.
    """

    layout: Layout
    reserve: CardSet
    under: Annotated[Int8s, CARDS]  # the face-down card directly under each card


@kernel
def read_puzzle(state: State, queue_size: int, out: Puzzle) -> Position:
    """The position on `state`, where no card counts as never drawn, with `out` filled."""
    for column in range(COLUMNS):
        for row in range(1, int(state.face_down[column]) + 1):
            card = card_at(state, column, row)
            out.under[card] = state.columns[column, row - 1]
            out.layout.depth[card] = row
    out.reserve = 0
    for index in range(queue_size, state.talon_size):
        out.reserve |= only(widen(state.talon[index]))
    return read_state(state, out.layout)


@kernel
def queue(position: Position, puzzle: Puzzle) -> CardSet:
    return position.talon & ~puzzle.reserve


@kernel
def queue_indices(position: Position, puzzle: Puzzle) -> int:
    """The places in the queue that drawing can bring to the top, as bits."""
    size = count_bits(queue(position, puzzle))
    return reachable_indices(size, position.waste_size, puzzle.layout.draw, True)


@kernel
def queued_cards(position: Position, puzzle: Puzzle, indices: int) -> CardSet:
    """The cards at these places in the queue."""
    left, cards, slot = queue(position, puzzle), 0, 0
    while left:
        card = widen(puzzle.layout.talon[slot])
        present = left >> card & 1
        cards |= (indices & present) << card
        indices >>= present
        left &= ~only(card)
        slot += 1
    return cards


@kernel
def is_solved(position: Position, puzzle: Puzzle) -> bool:
    """With no card face down or out of reach, the lowest one can always go up."""
    return position.covering | queue(position, puzzle) == 0


@kernel
def unmoved_cards(position: Position) -> CardSet:
    """The cards that, once moved, can never return to their place. None is face down."""
    return position.talon | position.covering | position.floor & ~KINGS


@kernel
def waiting_cards(position: Position, puzzle: Puzzle) -> CardSet:
    """The cards that go to a column only as helpers: to make room for the very next move."""
    return position.floor & ~KINGS | position.talon & puzzle.reserve


@kernel
def skipped_cards(foundations: CardSet, card: Card) -> CardSet:
    """The cards that must go up before `card` can."""
    return HEARTS << suit(card) & only(card) - 1 & ~foundations


@kernel
def advance(position: Position, puzzle: Puzzle, card: Card, up: bool) -> Position:
    """The position after a move, with the reserve cards that it skips and the card it turns."""
    face_up, covering, floor, foundations, talon, waste = position[:6]
    skipped = skipped_cards(foundations, card) if up else 0
    foundations, talon = foundations | skipped, talon & ~skipped
    before = Position(
        face_up, covering, floor, foundations, talon, waste, 0, 0, ENDLESS, EITHER_TWIN
    )
    after = move_card(before, puzzle.layout, card, UP if up else FIRST_HOST)
    return turn(after, puzzle.layout, widen(puzzle.under[card])) if after.turning else after


@kernel
def safe_move(position: Position, puzzle: Puzzle) -> CardSet:
    """One card that loses no win by going up at once, or none."""
    free = uncoverable_cards(position) | position.talon & puzzle.reserve
    cards = free & next_up(position.foundations) & safe_cards(position.foundations)
    return only_lowest_bit(cards)


@kernel
def needed_moves(position: Position, puzzle: Puzzle, offered: CardSet) -> tuple[CardSet, CardSet]:
    """The cards to try up and those to try in a column, where the queue has `offered` in reach."""
    uncoverable, fitting = uncoverable_cards(position), fitting_cards(position)
    reserve = position.talon & puzzle.reserve
    due = _due_cards(position.foundations, reserve)
    eager = position.covering | offered & position.talon
    if puzzle.layout.worry_back:
        eager |= foundation_tops(position.foundations) & ~safe_cards(position.foundations)
    relieving = twins(due & position.face_up & ~uncoverable) & reserve
    helpers = _helpers(position.floor & ~KINGS, reserve, eager | relieving, fitting)
    up = due & (uncoverable | offered & position.talon)
    return up, (eager | relieving | helpers) & fitting


@kernel
def _due_cards(foundations: CardSet, reserve: CardSet) -> CardSet:
    """The next card of each suit to go up, skipping those in the reserve."""
    due = next_up(foundations)
    while due & reserve:
        due = due & ~reserve | (due & reserve) << SUITS & ALL_CARDS
    return due


@kernel
def _helpers(floor: CardSet, reserve: CardSet, wanted: CardSet, fitting: CardSet) -> CardSet:
    """The waiting cards that make room for a `wanted` one, or for another helper."""
    helpers = 0
    while True:
        homeless = (wanted | helpers) & ~fitting
        more = hosts(homeless) & reserve | (floor if homeless & KINGS else 0)
        if more == helpers:
            return helpers
        helpers = more
