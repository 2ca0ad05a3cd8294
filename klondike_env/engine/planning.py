"""Planning moves, each of which plays one card together with the draws or the split that it needs.

A *split* moves the cards that lie on a face-up card over to its twin, so that the card can go to
its foundation. The *talon* is the waste and the stock as one row in drawing order. A card's
*twin* has the same rank and colour, and its *hosts* are the two cards that it can lie on. A state's
`heads` and `tops` are the first and the last face-up cards of the columns.

With unlimited passes the player has looked through the stock, and never draws. With limited passes,
drawing cards that have not been seen is a planning move too.

Where both hosts of a card are free, only the first is offered, since a run can hop to the other
later. With `split_runs=False` it cannot, so both are offered.
"""

from ..compiler.bits import bits_below, lowest_bit
from ..compiler.jit import inlined_kernel, kernel
from .actions import DRAW, FIRST_HOST, UP, Action, Moves, action_of, card_of, target_of
from .cards import (
    Card,
    CardSet,
    first_host,
    foundation_tops,
    has,
    next_up,
    safe_cards,
    twin,
    with_twins,
)
from .rules import apply_move, can_recycle, fits_first_host, fits_second_host, legal_moves
from .state import (
    UNLIMITED,
    State,
    card_on,
    covering_cards,
    is_in_talon,
    seen_indices,
    talon_cards,
    talon_index,
)

_EVERY_THIRD = 0o111111111  # the bits 0, 3, 6 and so on; times 0b111, every bit


@kernel
def reachable_indices(size: int, waste_size: int, draw: int, recycle: bool) -> int:
    """Return, as bits, the talon indices that drawing can bring to the top of the waste.

    With `recycle`, the next pass counts too. This is the K+ representation of Bjarnason et al.
    """
    stride = _EVERY_THIRD if draw == 3 else _EVERY_THIRD * 0b111
    # These are waste sizes, each one more than the index of the card that is then on top.
    sizes = stride << waste_size | 1 << size
    if recycle:
        sizes |= stride
    return sizes >> 1 & bits_below(size)


@kernel
def reachable_cards(state: State) -> CardSet:
    """Return the seen cards of the talon that drawing can bring to the top of the waste."""
    indices = reachable_indices(state.talon_size, state.waste_size, state.draw, can_recycle(state))
    return talon_cards(state, indices & seen_indices(state))


@kernel
def uncoverable_cards(state: State) -> CardSet:
    """Return the face-up cards that are on top of a column, or that a split can uncover."""
    return state.face_up & with_twins(state.tops) if state.split_runs else state.tops


@inlined_kernel
def planning_moves(state: State) -> Moves:
    """Return the legal planning moves, including those that would repeat a position."""
    from_talon = reachable_cards(state)
    if state.never_drawn:  # the next pass cannot be reached without drawing unseen cards
        from_talon &= talon_cards(state, _indices_this_pass(state) & seen_indices(state))
    movable = from_talon | state.heads
    if state.worry_back:
        movable |= foundation_tops(state.foundations) & ~safe_cards(state.foundations)
    to_first_host = movable & fits_first_host(state)
    return Moves(
        (from_talon | uncoverable_cards(state)) & next_up(state.foundations),
        to_first_host,
        movable & fits_second_host(state) & ~(to_first_host if state.split_runs else 0),
        state.never_drawn > 0,
    )


@kernel
def is_as_good_as_won(state: State) -> bool:
    """Return whether every card can simply go up: none is face down, and none is out of reach."""
    all_in_reach = state.talon_size == 0 or (state.draw == 1 and state.passes == UNLIMITED)
    return covering_cards(state) == 0 and all_in_reach


@kernel
def needs_opening_look(state: State) -> bool:
    """Return whether the stock has unseen cards that cost nothing to look at."""
    return state.never_drawn > 0 and state.passes == UNLIMITED


@kernel
def apply_opening_look(state: State) -> None:
    """Draw to the end of a stock that holds unseen cards."""
    state.waste_size, state.never_drawn = state.talon_size, 0


@kernel
def is_split(state: State, action: Action) -> bool:
    """Return whether a planning move sends up a card that others lie on."""
    return target_of(action) == UP and has(state.face_up & ~state.tops, card_of(action))


@kernel
def unloading_move(state: State, card: Card) -> Action:
    """Return the table move that carries the cards which lie on `card` over to its twin."""
    load = card_on(state, card)
    return action_of(load, FIRST_HOST + twin(card) - first_host(load))


@kernel
def next_finishing_move(state: State) -> Action:
    """Return the next table move in a game that is as good as won."""
    cards = legal_moves(state).up
    return action_of(lowest_bit(cards), UP) if cards else DRAW


@inlined_kernel
def apply_planning_move(state: State, action: Action) -> None:
    """Play a legal planning move, to the same effect as its table moves."""
    card = card_of(action)
    if action != DRAW and is_in_talon(state, card):
        state.recycles += needs_next_pass(state, action)
        state.waste_size = talon_index(state, card) + 1
    elif is_split(state, action):
        apply_move(state, unloading_move(state, card))
    apply_move(state, action)


@kernel
def needs_next_pass(state: State, action: Action) -> bool:
    """Return whether a planning move has to turn the waste over to reach its card."""
    card = card_of(action)
    if action == DRAW or not is_in_talon(state, card):
        return False
    return not has(_indices_this_pass(state), talon_index(state, card))


@kernel
def _indices_this_pass(state: State) -> int:
    return reachable_indices(state.talon_size, state.waste_size, state.draw, False)
