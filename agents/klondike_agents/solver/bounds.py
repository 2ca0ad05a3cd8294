"""An upper bound on the cards that can still go up with limited passes, from a relaxed game.

In the relaxed game, a card that has once been on top of a column can take any number of cards for
ever, and a card that can leave its place goes to every destination at once. So no move rules out
another, and playing all of them does at least as well as any real line. PROOFS.md has the proof,
and defines the *queue* and the *reserve*.
"""

from typing import NamedTuple

from klondike_env.compiler.bits import count_bits, lowest_bit, widen, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.engine.cards import (
    KINGS,
    NO_CARD,
    CardSet,
    foundation_tops,
    guests,
    has,
    next_up,
    only,
    twins,
)
from ..compact import EITHER_TWIN, Position, cards_under, fitting_cards, heads, uncoverable_cards
from .moves import Puzzle, queue, queue_indices, queued_cards


class Relaxed(NamedTuple):
    """A position of the relaxed game."""

    loose: CardSet  # the reserve, and the cards that have left the queue
    heads: CardSet  # the columns' first face-up cards that have yet to leave their place
    tops: CardSet
    fitting: CardSet
    foundations: CardSet


@kernel
def most_cards_up(position: Position, puzzle: Puzzle) -> int:
    """Return an upper bound on the cards that are up at the end of any line from `position`.

    Later passes draw one card at a time, since their groups of three depend on which cards are
    left.
    """
    reserve, tops = position.talon & puzzle.reserve, uncoverable_cards(position)
    game = Relaxed(reserve, heads(position), tops, fitting_cards(position), position.foundations)
    game, left = _settle(position, puzzle, game, 0), queue(position, puzzle)
    stops = queued_cards(position, puzzle, queue_indices(position, puzzle, False))
    for _ in range(position.recycles_left + 1):
        for slot in range(puzzle.layout.talon_size):
            top = widen(puzzle.layout.talon[slot])
            if not has(stops, top):
                continue
            while top != NO_CARD and has(~left | game.fitting | next_up(game.foundations), top):
                if has(left, top):
                    game, left = _settle(position, puzzle, game, only(top)), left ^ only(top)
                top = widen(puzzle.under[top])
        stops = left
    return count_bits(game.foundations)


@kernel
def _settle(position: Position, puzzle: Puzzle, game: Relaxed, drawn: CardSet) -> Relaxed:
    """Make every move that needs no further draw, now that `drawn` has left the queue."""
    loose, waiting, tops, fitting, foundations = game
    loose |= drawn
    while True:
        before = tops, fitting, foundations
        foundations |= next_up(foundations) & (loose | tops)
        worried = foundation_tops(position.foundations & ~tops) if puzzle.layout.worry_back else 0
        tops |= (loose | worried) & fitting | cards_under(position, foundations)
        if position.on_second_host == EITHER_TWIN:
            tops |= twins(tops) & position.face_up
        leaving = waiting & (fitting | foundations)
        waiting ^= leaving
        while leaving:
            card, leaving = lowest_bit(leaving), without_lowest_bit(leaving)
            if has(position.floor, card) or puzzle.under[card] == NO_CARD:
                fitting |= KINGS
            else:
                turned = only(widen(puzzle.under[card]))
                waiting, tops = waiting | turned, tops | turned
        fitting |= guests(tops)
        if (tops, fitting, foundations) == before:
            return Relaxed(loose, waiting, tops, fitting, foundations)
