"""The game with every card known, and the moves that a complete search must try.

PROOFS.md proves each pruning, under the name that it has here.
"""

from typing import Annotated

from klondike_env.compiler.bits import count_bits, only_lowest_bit, widen
from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Int8s, Record
from klondike_env.engine.actions import UP, Action, Moves, card_of, target_of
from klondike_env.engine.cards import (
    ALL_CARDS,
    CARDS,
    HEARTS,
    KINGS,
    NO_CARD,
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
from klondike_env.engine.state import COLUMNS, State, card_at, talon_card
from ..compact import (
    EITHER_TWIN,
    Layout,
    Position,
    fitting_cards,
    move_card,
    moves_of,
    read_state,
    turn,
    uncoverable_cards,
)


class Puzzle(Record):
    """What moves do not change, the face-down cards included.

    The talon starts with a *queue*, which is drawn by the rules, and ends in a *reserve*, of which
    any card can be played at any time. It is all reserve in draw-1 with unlimited passes, and
    otherwise all queue. Anything between is an easier game.
    """

    layout: Layout
    reserve: CardSet
    under: Annotated[Int8s, CARDS]  # the face-down or talon card directly under each card


@kernel
def read_puzzle(state: State, queue_size: int, out: Puzzle) -> Position:
    """The position on `state`, where no card counts as never drawn, with `out` filled."""
    for column in range(COLUMNS):
        for row in range(min(state.face_down[column] + 1, state.heights[column])):
            card = card_at(state, column, row)
            out.under[card] = card_at(state, column, row - 1) if row else NO_CARD
            out.layout.depth[card] = row
    out.reserve = 0
    for index in range(state.talon_size):
        card = talon_card(state, index)
        out.under[card] = talon_card(state, index - 1) if index else NO_CARD
        out.reserve |= only(card) if index >= queue_size else 0
    return read_state(state, out.layout)


@kernel
def queue(position: Position, puzzle: Puzzle) -> CardSet:
    return position.talon & ~puzzle.reserve


@kernel
def queue_indices(position: Position, puzzle: Puzzle, recycle: bool) -> int:
    """The places in the queue that drawing can bring to the top, as bits."""
    size = count_bits(queue(position, puzzle))
    return reachable_indices(size, position.waste_size, puzzle.layout.draw, recycle)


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
def assured_cards(position: Position, puzzle: Puzzle) -> CardSet:
    """The cards that are up, or that chores alone will send up.

    With no card face down or out of reach, the lowest one can always go up.
    """
    if position.covering | queue(position, puzzle) == 0:
        return ALL_CARDS
    cards, reserve = position.foundations, position.talon & puzzle.reserve
    while next_up(cards) & reserve:
        cards |= next_up(cards) & reserve
    return cards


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
def advance(position: Position, puzzle: Puzzle, move: Action) -> Position:
    """The position after a move, with the reserve cards that it skips and the card it turns."""
    card, target = card_of(move), target_of(move)
    skipped = skipped_cards(position.foundations, card) if target == UP else 0
    reserve = position.talon & puzzle.reserve & ~skipped & ~only(card)
    before = _with(position, position.foundations | skipped, queue(position, puzzle))
    after = move_card(before, puzzle.layout, card, target)
    after = _with(after, after.foundations, after.talon | reserve)
    return turn(after, puzzle.layout, widen(puzzle.under[card])) if after.turning else after


@kernel
def _with(position: Position, foundations: CardSet, talon: CardSet) -> Position:
    face_up, covering, floor, _, _, waste, turning, _, recycles, second = position
    return Position(
        face_up, covering, floor, foundations, talon, waste, turning, 0, recycles, second
    )


@kernel
def safe_move(position: Position, puzzle: Puzzle) -> CardSet:
    """One card that loses no win by going up at once, or none."""
    free = uncoverable_cards(position) | position.talon & puzzle.reserve
    cards = free & next_up(position.foundations) & safe_cards(position.foundations)
    return only_lowest_bit(cards)


@kernel
def needed_moves(position: Position, puzzle: Puzzle, offered: CardSet) -> Moves:
    """The moves to try, where the queue has `offered` in reach."""
    uncoverable, fitting = uncoverable_cards(position), fitting_cards(position)
    reserve = position.talon & puzzle.reserve
    due = next_up(assured_cards(position, puzzle))
    wanted = position.covering | offered & position.talon
    if puzzle.layout.worry_back:
        wanted |= foundation_tops(position.foundations) & ~safe_cards(position.foundations)
    housed = fitting & KINGS  # with whole runs, another host is another place
    if position.on_second_host == EITHER_TWIN:
        wanted |= twins(due & position.face_up & ~uncoverable) & reserve
        housed = fitting
    wanted |= _helpers(position.floor & ~KINGS, reserve, wanted, housed)
    up = due & (uncoverable | offered & position.talon)
    return moves_of(position, up, wanted & fitting, False)


@kernel
def _helpers(floor: CardSet, reserve: CardSet, wanted: CardSet, housed: CardSet) -> CardSet:
    """The waiting cards that make room for a `wanted` one, or for another helper."""
    helpers = 0
    while True:
        homeless = (wanted | helpers) & ~housed
        more = hosts(homeless) & reserve | (floor if homeless & KINGS else 0)
        if more == helpers:
            return helpers
        helpers = more
