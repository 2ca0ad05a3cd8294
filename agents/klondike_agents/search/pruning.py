"""The moves that a player's search tries: it leaves out those that can wait at no cost."""

from klondike_agents.search.position import (
    Layout,
    Position,
    count_gaps,
    forced_cards,
    list_moves,
    uncoverable_cards,
)
from klondike_env.compiler.jit import kernel
from klondike_env.engine.cards import KINGS, SUITS, CardSet, hosts, next_up, twins


@kernel
def promising_moves(position: Position, layout: Layout) -> tuple[CardSet, CardSet]:
    """The cards to try up, and those to try in a column."""
    up, to_column = list_moves(position, layout)
    forced = forced_cards(position, layout, up)
    if forced:
        return forced & -forced, 0
    return up, to_column & _wanted_in_columns(position, layout)


@kernel
def _wanted_in_columns(position: Position, layout: Layout) -> CardSet:
    """The cards whose move to a column does some good, or makes a place for one that does."""
    wanted = position.covering
    if layout.draw == 3:
        wanted |= position.talon  # each play changes what drawing reaches
    waiting_kings = KINGS & (position.covering | position.talon | position.foundations)
    if waiting_kings and count_gaps(position) == 0:
        wanted |= position.floor
    buried = next_up(position.foundations) & position.face_up & ~uncoverable_cards(position)
    spare = position.talon | position.foundations
    wanted |= twins(buried) & spare
    while True:
        # A card comes back from its foundation only after the ones on top of it.
        more = (
            hosts(wanted) | (wanted & position.foundations) << SUITS & position.foundations
        ) & spare
        if more & ~wanted == 0:
            return wanted
        wanted |= more
