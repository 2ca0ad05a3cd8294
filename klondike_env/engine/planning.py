"""Planning moves: the same game with the chores removed, and how each is played at the table."""

from klondike_env.engine.actions import (
    DRAW,
    FIRST_HOST,
    UP,
    Action,
    Moves,
    action_of,
    card_of,
    target_of,
)
from klondike_env.engine.bits import lowest_bit
from klondike_env.engine.cards import (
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
from klondike_env.engine.jit import inlined_kernel, kernel
from klondike_env.engine.rules import (
    apply_move,
    can_recycle,
    fits_first_host,
    fits_second_host,
    legal_moves,
)
from klondike_env.engine.table import (
    Table,
    card_on,
    covering_cards,
    is_in_talon,
    seen_indices,
    talon_cards,
    talon_index,
    waste_top,
)

_EVERY_THIRD = 0o111111111


@kernel
def reachable_indices(size: int, waste_size: int, draw: int, recycle: bool) -> int:
    """The talon indices that drawing can bring to the top, as bits (K+, Bjarnason et al.)."""
    stride = _EVERY_THIRD if draw == 3 else _EVERY_THIRD * 0b111
    # These are waste sizes, each one more than the index of the card that is then on top.
    sizes = stride << waste_size | 1 << size
    if recycle:
        sizes |= stride
    return sizes >> 1 & (1 << size) - 1


@kernel
def reachable_cards(table: Table) -> CardSet:
    """The talon cards, of those seen, that drawing can bring to the top."""
    indices = reachable_indices(table.talon_size, table.waste_size, table.draw, can_recycle(table))
    return talon_cards(table, indices & seen_indices(table))


@kernel
def uncoverable_cards(table: Table) -> CardSet:
    """The face-up cards that are on top, or whose load can move to their twin."""
    return table.face_up & with_twins(table.tops) if table.split_runs else table.tops


@inlined_kernel
def planning_moves(table: Table) -> Moves:
    from_talon = reachable_cards(table)
    movable = from_talon | table.heads
    if table.worry_back:
        movable |= foundation_tops(table.foundations) & ~safe_cards(table.foundations)
    to_first_host = movable & fits_first_host(table)
    return Moves(
        (from_talon | uncoverable_cards(table)) & next_up(table.foundations),
        to_first_host,
        movable & fits_second_host(table) & ~to_first_host,
        False,
    )


@kernel
def is_as_good_as_won(table: Table) -> bool:
    """Whether only chores remain: nothing is face down, and no card is out of reach."""
    return covering_cards(table) == 0 and (table.draw == 1 or table.talon_size == 0)


@kernel
def apply_opening_look(table: Table) -> None:
    """Draw through the stock of a game that has just been dealt."""
    table.waste_size, table.never_drawn = table.talon_size, 0


@kernel
def is_split(table: Table, action: Action) -> bool:
    """Whether a planning move sends up a card that others lie on."""
    return target_of(action) == UP and has(table.face_up & ~table.tops, card_of(action))


@kernel
def unloading_move(table: Table, card: Card) -> Action:
    """The table move that carries the cards on `card` to its twin."""
    load = card_on(table, card)
    return action_of(load, FIRST_HOST + twin(card) - first_host(load))


@kernel
def next_table_move(table: Table, action: Action) -> Action:
    """The next table move on the way to a planning move: a chore, or at last `action` itself."""
    card = card_of(action)
    if is_in_talon(table, card) and waste_top(table) != card:
        return DRAW
    return unloading_move(table, card) if is_split(table, action) else action


@kernel
def next_finishing_move(table: Table) -> Action:
    """The next table move in a game that is as good as won."""
    cards = legal_moves(table).up
    return action_of(lowest_bit(cards), UP) if cards else DRAW


@inlined_kernel
def apply_planning_move(table: Table, action: Action) -> None:
    """Play a legal planning move, to the same effect as its table moves."""
    card = card_of(action)
    if is_in_talon(table, card):
        _draw_to(table, talon_index(table, card) + 1)
    elif is_split(table, action):
        apply_move(table, unloading_move(table, card))
    apply_move(table, action)


@kernel
def _draw_to(table: Table, waste_size: int) -> None:
    this_pass = reachable_indices(table.talon_size, table.waste_size, table.draw, False)
    if not has(this_pass, waste_size - 1):
        table.recycles += 1
    table.waste_size = waste_size
