"""How soon each seen card could move, in a relaxed game where moves never block each other.

In each round, every card that can move does so in every way at once, and gives nothing up by
it. No card is turned. This shows the network in a glance what a search would take long to find.
"""

from typing import NamedTuple

from klondike_agents.search.position import (
    EITHER_TWIN,
    Layout,
    Position,
    cards_under,
    fitting_cards,
    heads,
    reachable_cards,
    uncoverable_cards,
)
from klondike_env.compiler.jit import kernel
from klondike_env.engine.cards import (
    KINGS,
    CardSet,
    foundation_tops,
    guests,
    next_up,
    with_twins,
)


class Relaxation(NamedTuple):
    """What has become possible by some round. The sets only grow."""

    reachable: CardSet  # in the talon
    uncoverable: CardSet  # in columns, there from the start or played there
    fitting: CardSet
    foundations: CardSet


@kernel
def first_round(position: Position, layout: Layout, recycle: bool) -> Relaxation:
    """Without `recycle`, here and below, the relaxed game keeps to this pass."""
    return Relaxation(
        reachable_cards(position, layout, recycle),
        uncoverable_cards(position),
        fitting_cards(position),
        position.foundations,
    )


@kernel
def rising_cards(relaxed: Relaxation) -> CardSet:
    """The cards that can go up by this round."""
    return relaxed.foundations | (relaxed.reachable | relaxed.uncoverable) & next_up(
        relaxed.foundations
    )


@kernel
def moving_cards(position: Position, relaxed: Relaxation) -> CardSet:
    """The talon cards and the heads of runs that can leave their place by this round."""
    return (relaxed.reachable | heads(position)) & (relaxed.fitting | rising_cards(relaxed))


@kernel
def next_round(
    position: Position, layout: Layout, relaxed: Relaxation, recycle: bool
) -> Relaxation:
    foundations = rising_cards(relaxed)
    moving = moving_cards(position, relaxed)
    worried = foundation_tops(position.foundations) if layout.worry_back else 0
    placed = (relaxed.reachable | worried) & relaxed.fitting
    uncoverable = relaxed.uncoverable | placed | cards_under(position, foundations)
    if position.on_second_host == EITHER_TWIN:
        uncoverable |= with_twins(placed) & position.face_up
    fitting = relaxed.fitting | guests(uncoverable)
    if moving & position.floor:
        fitting |= KINGS & ~position.floor
    reachable = relaxed.reachable
    if reachable != position.talon:
        reachable |= _reachable_after(position, layout, moving & position.talon, recycle)
    return Relaxation(reachable, uncoverable, fitting, foundations)


@kernel
def _reachable_after(
    position: Position, layout: Layout, playable: CardSet, recycle: bool
) -> CardSet:
    """The talon cards that playing some of `playable` can bring to the top."""
    cards = previous = 0
    # Bit k is set if the top of the waste can be k cards on, or that plus a multiple of three.
    ahead = 0b100
    for slot in range(layout.talon_size):
        card = 1 << int(layout.talon[slot])
        if position.talon & card:
            if ahead & 1 and recycle:
                cards |= card
            stepped = ahead >> 1 | (ahead & 1) << 2
            if playable & card:
                cards |= previous
                stepped |= ahead | 0b100
            ahead, previous = stepped, card
    return cards
