"""The rules of Klondike: which table moves are legal, and what they do.

A *table move* is one move as a person makes it: a draw, or one card or run moved.
"""

from ..compiler.jit import inlined_kernel, kernel
from ..compiler.records import Int8s
from .actions import CONCEDE, DRAW, FIRST_HOST, UP, Action, Moves, card_of, target_of, write_mask
from .cards import (
    ALL_CARDS,
    FIRST_TWINS,
    KING,
    KINGS,
    Card,
    CardSet,
    first_host,
    foundation_tops,
    guests,
    has,
    next_up,
    only,
    rank,
)
from .state import (
    UNLIMITED,
    State,
    has_gap,
    leftmost_gap,
    locate,
    move_run,
    pop_column,
    pop_waste,
    push_card,
    waste_top,
)


@kernel
def is_won(state: State) -> bool:
    """Return whether all 52 cards are on the foundations."""
    return state.foundations == ALL_CARDS


@kernel
def is_stock_empty(state: State) -> bool:
    """Return whether every card of the talon is in the waste."""
    return state.waste_size == state.talon_size


@kernel
def can_recycle(state: State) -> bool:
    """Return whether another pass through the stock may follow this one."""
    return state.passes == UNLIMITED or state.recycles + 1 < state.passes


@kernel
def can_draw(state: State) -> bool:
    """Return whether the stock has a card, or the waste may be turned over."""
    return not is_stock_empty(state) or (state.waste_size > 0 and can_recycle(state))


@kernel
def fits_first_host(state: State) -> CardSet:
    """Return the cards whose first host is on top of a column, wherever they are themselves.

    A king's first host is a gap. A king that is already at the base of a column may not move to
    one.
    """
    kings = KINGS & ~state.floor if has_gap(state) else 0
    return guests(state.tops & FIRST_TWINS) | kings


@kernel
def fits_second_host(state: State) -> CardSet:
    """Return the cards whose second host is on top of a column, wherever they are themselves."""
    return guests(state.tops & ~FIRST_TWINS)


@inlined_kernel
def legal_moves(state: State) -> Moves:
    """Return the legal table moves, including those that would repeat a position."""
    waste = only(waste_top(state)) if state.waste_size else 0
    from_columns = state.face_up if state.split_runs else state.heads
    from_foundations = foundation_tops(state.foundations) if state.worry_back else 0
    movable = waste | from_columns | from_foundations
    return Moves(
        (waste | state.tops) & next_up(state.foundations),
        movable & fits_first_host(state),
        movable & fits_second_host(state),
        can_draw(state),
    )


@inlined_kernel
def write_table_mask(state: State, moves: Moves, out: Int8s) -> None:
    """Write the action mask of `moves`, and offer conceding once limited passes have run out.

    Games with limited passes pay for each card that is up, so a player must be free to stop rather
    than be forced to take a card back down.
    """
    write_mask(moves, out)
    if state.passes != UNLIMITED and not moves.draw:
        out[CONCEDE] = True


@kernel
def host_of(action: Action) -> Card:
    """Return the card that a move to a column lands on. The move must not be a king's."""
    return first_host(card_of(action)) + target_of(action) - FIRST_HOST


@kernel
def destination(state: State, action: Action) -> int:
    """Return the column that a move to a column ends in."""
    if rank(card_of(action)) == KING:
        return leftmost_gap(state)
    return locate(state, host_of(action))[0]


@kernel
def waste_size_after_draw(state: State) -> int:
    """Return the size that the waste will have after a draw.

    A draw turns `state.draw` cards, or as many as are left. If the stock is empty, it turns the
    waste over instead.
    """
    return 0 if is_stock_empty(state) else min(state.waste_size + state.draw, state.talon_size)


@kernel
def apply_draw(state: State) -> None:
    """Draw from the stock, or turn the waste over if the stock is empty."""
    if is_stock_empty(state):
        state.recycles += 1
    state.waste_size = waste_size_after_draw(state)
    state.never_drawn = min(state.never_drawn, state.talon_size - state.waste_size)


@kernel
def apply_move(state: State, action: Action) -> None:
    """Play a legal table move."""
    if action == DRAW:
        apply_draw(state)
        return
    card = card_of(action)
    if target_of(action) == UP:
        _lift(state, card)
        state.foundations |= only(card)
    elif has(state.face_up, card):
        move_run(state, card, destination(state, action))
    else:
        _lift(state, card)
        push_card(state, destination(state, action), card)


@kernel
def _lift(state: State, card: Card) -> None:
    """Take one card off the top of its pile."""
    if has(state.face_up, card):
        pop_column(state, card)
    elif has(state.foundations, card):
        state.foundations &= ~only(card)
    else:
        pop_waste(state)
