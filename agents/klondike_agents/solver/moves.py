"""The game with every card known, and the moves that a complete search must try.

PROOFS.md defines the terms, and proves each way of pruning moves under the name that it has here.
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
    """The part of a game that moves do not change, including the face-down cards.

    The talon starts with a *queue*, which is drawn by the rules, and ends in a *reserve*, of which
    any card can be played at any time. In draw-1 with unlimited passes it is all reserve, and under
    other rules it is all queue. Anything in between is an easier game than the real one.
    """

    layout: Layout
    reserve: CardSet
    under: Annotated[Int8s, CARDS]  # the face-down or talon card directly under each card


@kernel
def read_puzzle(state: State, queue_size: int, out: Puzzle) -> Position:
    """Return the position of `state`, and fill in `out`. `state.never_drawn` must be 0."""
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
    """Return, as bits, the places in the queue that drawing can bring to the top."""
    size = count_bits(queue(position, puzzle))
    return reachable_indices(size, position.waste_size, puzzle.layout.draw, recycle)


@kernel
def queued_cards(position: Position, puzzle: Puzzle, indices: int) -> CardSet:
    """Return the cards at some places in the queue, which are given as bits."""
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
    """Return the cards that are up, or that can go up with no further decision.

    If no card is face down or out of reach, that is all of them, since the lowest can always go up.
    """
    if position.covering | queue(position, puzzle) == 0:
        return ALL_CARDS
    cards, reserve = position.foundations, position.talon & puzzle.reserve
    while next_up(cards) & reserve:
        cards |= next_up(cards) & reserve
    return cards


@kernel
def unmoved_cards(position: Position) -> CardSet:
    """Return the cards that could never return to their place, other than face-down ones."""
    return position.talon | position.covering | position.floor & ~KINGS


@kernel
def waiting_cards(position: Position, puzzle: Puzzle) -> CardSet:
    """Return the cards that go to a column only as helpers, to make room for the next move."""
    return position.floor & ~KINGS | position.talon & puzzle.reserve


@kernel
def skipped_cards(foundations: CardSet, card: Card) -> CardSet:
    """Return the cards that must go up before `card` can."""
    return HEARTS << suit(card) & only(card) - 1 & ~foundations


@kernel
def advance(position: Position, puzzle: Puzzle, move: Action) -> Position:
    """Return the position after a move, with skipped reserve cards up and any new card turned."""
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
    """Return, as a set, one card that can go up at once without losing a win, if any can."""
    free = uncoverable_cards(position) | position.talon & puzzle.reserve
    cards = free & next_up(position.foundations) & safe_cards(position.foundations)
    return only_lowest_bit(cards)


@kernel
def needed_moves(position: Position, puzzle: Puzzle, offered: CardSet) -> Moves:
    """Return the moves to try, where `offered` are the queue's cards that are in reach."""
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
    """Return the waiting cards that make room for a `wanted` card, or for another helper."""
    helpers = 0
    while True:
        homeless = (wanted | helpers) & ~housed
        more = hosts(homeless) & reserve | (floor if homeless & KINGS else 0)
        if more == helpers:
            return helpers
        helpers = more
