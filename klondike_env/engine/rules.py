"""The rules of Klondike at the table: which moves are legal, and what they do."""

from klondike_env.engine.actions import DRAW, FIRST_HOST, UP, Action, Moves, card_of, target_of
from klondike_env.engine.cards import (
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
from klondike_env.engine.jit import inlined_kernel, kernel
from klondike_env.engine.table import (
    UNLIMITED,
    Table,
    card_at,
    cut_column,
    has_gap,
    leftmost_gap,
    locate,
    pop_waste,
    push_card,
    waste_top,
)


@kernel
def is_won(table: Table) -> bool:
    return table.foundations == ALL_CARDS


@kernel
def is_stock_empty(table: Table) -> bool:
    return table.waste_size == table.talon_size


@kernel
def can_recycle(table: Table) -> bool:
    """Whether a pass through the stock may follow this one."""
    return table.passes == UNLIMITED or table.recycles + 1 < table.passes


@kernel
def can_draw(table: Table) -> bool:
    return not is_stock_empty(table) or (table.waste_size > 0 and can_recycle(table))


@kernel
def fits_first_host(table: Table) -> CardSet:
    """Columns build down in alternating colours; a king that is not on the floor fills a gap."""
    kings = KINGS & ~table.floor if has_gap(table) else 0
    return guests(table.tops & FIRST_TWINS) | kings


@kernel
def fits_second_host(table: Table) -> CardSet:
    return guests(table.tops & ~FIRST_TWINS)


@inlined_kernel
def legal_moves(table: Table) -> Moves:
    waste = only(waste_top(table)) if table.waste_size else 0
    from_columns = table.face_up if table.split_runs else table.heads
    from_foundations = foundation_tops(table.foundations) if table.worry_back else 0
    movable = waste | from_columns | from_foundations
    return Moves(
        (waste | table.tops) & next_up(table.foundations),
        movable & fits_first_host(table),
        movable & fits_second_host(table),
        can_draw(table),
    )


@kernel
def host_of(action: Action) -> Card:
    """The card that a move to a column lands on, unless it moves a king."""
    return first_host(card_of(action)) + target_of(action) - FIRST_HOST


@kernel
def destination(table: Table, action: Action) -> int:
    """The column that a move to a column ends in."""
    if rank(card_of(action)) == KING:
        return leftmost_gap(table)
    return locate(table, host_of(action))[0]


@kernel
def waste_size_after_draw(table: Table) -> int:
    """A draw turns `draw` cards or what is left; on an empty stock it turns the waste over."""
    return 0 if is_stock_empty(table) else min(table.waste_size + table.draw, table.talon_size)


@kernel
def apply_draw(table: Table) -> None:
    if is_stock_empty(table):
        table.recycles += 1
    table.waste_size = waste_size_after_draw(table)
    table.never_drawn = min(table.never_drawn, table.talon_size - table.waste_size)


@kernel
def apply_move(table: Table, action: Action) -> None:
    """Play a legal move."""
    if action == DRAW:
        apply_draw(table)
        return
    card = card_of(action)
    if target_of(action) == UP:
        _lift(table, card)
        table.foundations |= only(card)
    elif has(table.face_up, card):
        _move_run(table, card, destination(table, action))
    else:
        _lift(table, card)
        push_card(table, destination(table, action), card)


@kernel
def _lift(table: Table, card: Card) -> None:
    """Take one card off the top of its pile."""
    if has(table.face_up, card):
        column, row = locate(table, card)
        cut_column(table, column, row)
    elif has(table.foundations, card):
        table.foundations &= ~only(card)
    else:
        pop_waste(table)


@kernel
def _move_run(table: Table, card: Card, to_column: int) -> None:
    column, row = locate(table, card)
    height = int(table.heights[column])
    cut_column(table, column, row)  # the cards stay readable where they were
    for lifted in range(row, height):
        push_card(table, to_column, card_at(table, column, lifted))
