"""The moves that a player's search tries: it leaves out those that can wait at no cost."""

from klondike_agents.search.moves import list_moves
from klondike_agents.search.position import (
    EITHER_TWIN,
    Layout,
    Position,
    count_gaps,
    is_talon_free,
    uncoverable_cards,
)
from klondike_env.compiler.bits import only_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.engine.actions import Moves
from klondike_env.engine.cards import KINGS, SUITS, CardSet, hosts, next_up, safe_cards, twins


@kernel
def promising_moves(position: Position, layout: Layout) -> Moves:
    moves = list_moves(position, layout)
    forced = _forced_cards(position, layout, moves.up)
    if forced:
        return Moves(only_lowest_bit(forced), 0, 0, False)
    wanted = _wanted_in_columns(position, layout)
    return Moves(moves.up, moves.to_first_host & wanted, moves.to_second_host & wanted, moves.draw)


@kernel
def _forced_cards(position: Position, layout: Layout, up: CardSet) -> CardSet:
    """The cards among `up` that lose no win by going up at once (Blake & Gent).

    Out of the talon that holds only where the order of the others does not matter.
    """
    cards = up & safe_cards(position.foundations)
    return cards if is_talon_free(position, layout) else cards & ~position.talon


@kernel
def _wanted_in_columns(position: Position, layout: Layout) -> CardSet:
    """The cards whose move to a column does some good, or makes a place for one that does."""
    wanted = position.covering
    if not is_talon_free(position, layout):
        wanted |= position.talon  # each play changes what drawing reaches
    waiting_kings = KINGS & (position.covering | position.talon | position.foundations)
    if waiting_kings and count_gaps(position) == 0:
        wanted |= position.floor
    buried = next_up(position.foundations) & position.face_up & ~uncoverable_cards(position)
    spare = position.talon | position.foundations
    if position.on_second_host == EITHER_TWIN:
        wanted |= twins(buried) & spare
    while True:
        # A card comes back from its foundation only after the ones on top of it.
        more = (
            hosts(wanted) | (wanted & position.foundations) << SUITS & position.foundations
        ) & spare
        if more & ~wanted == 0:
            return wanted
        wanted |= more
