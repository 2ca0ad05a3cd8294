"""The planning moves of a compact position, and what they do.

Where runs can be split, a move to a column is always listed as one to the first host, and
`planning_action` names it for the table.
"""

from klondike_agents.search.position import (
    EITHER_TWIN,
    ENDLESS,
    Layout,
    Position,
    add_to_talon,
    count_talon,
    fitting_cards,
    heads,
    plain_waste_size,
    reachable_cards,
    talon_index,
    uncoverable_cards,
)
from klondike_env.compiler.bits import count_bits, lowest_bit, without_lowest_bit
from klondike_env.compiler.jit import kernel
from klondike_env.engine.actions import (
    DRAW,
    FIRST_HOST,
    SECOND_HOST,
    UP,
    Action,
    Moves,
    action_of,
    card_of,
    target_of,
)
from klondike_env.engine.cards import (
    FIRST_TWINS,
    KING,
    KINGS,
    Card,
    foundation_tops,
    guests,
    has,
    next_up,
    only,
    rank,
    safe_cards,
)
from klondike_env.engine.planning import reachable_indices
from klondike_env.engine.rules import fits_first_host
from klondike_env.engine.state import State


@kernel
def list_moves(position: Position, layout: Layout) -> Moves:
    """For a position that is not turning. Drawing is a move while the stock has unseen cards."""
    can_draw = position.never_drawn > 0
    from_talon = reachable_cards(position, layout, position.recycles_left != 0 and not can_draw)
    movable = from_talon | heads(position)
    if layout.worry_back:
        movable |= foundation_tops(position.foundations) & ~safe_cards(position.foundations)
    tops = uncoverable_cards(position)
    up = (from_talon | tops) & next_up(position.foundations)
    fitting = movable & fitting_cards(position)
    if position.on_second_host == EITHER_TWIN:
        return Moves(up, fitting, 0, can_draw)
    to_first_host = fitting & (guests(tops & FIRST_TWINS) | KINGS)
    return Moves(up, to_first_host, fitting & guests(tops & ~FIRST_TWINS), can_draw)


@kernel
def count_moves(moves: Moves) -> int:
    to_columns = count_bits(moves.to_first_host) + count_bits(moves.to_second_host)
    return count_bits(moves.up) + to_columns + int(moves.draw)


@kernel
def take_move(moves: Moves) -> tuple[Action, Moves]:
    """The first of some moves, and the others."""
    up, first, second, draw = moves
    if up:
        return action_of(lowest_bit(up), UP), Moves(without_lowest_bit(up), first, second, draw)
    if first:
        others = Moves(0, without_lowest_bit(first), second, draw)
        return action_of(lowest_bit(first), FIRST_HOST), others
    if second:
        others = Moves(0, 0, without_lowest_bit(second), draw)
        return action_of(lowest_bit(second), SECOND_HOST), others
    return DRAW, Moves(0, 0, 0, False)


@kernel
def play(position: Position, layout: Layout, action: Action) -> Position:
    """The position after a legal move."""
    if action == DRAW:
        return _draw(position, layout)
    return move_card(position, layout, card_of(action), target_of(action))


@kernel
def move_card(position: Position, layout: Layout, card: Card, target: int) -> Position:
    moved = only(card)
    face_up, covering, floor, foundations, talon, waste, turning, unseen, recycles, second = (
        position
    )
    if talon & moved:
        talon ^= moved
        waste, recycles = _draw_to(position, layout, card)
    elif covering & moved:
        covering ^= moved
        turning = int(layout.depth[card])
    floor &= ~moved
    if target == UP:
        face_up &= ~moved
        foundations |= moved
    else:
        face_up |= moved
        foundations &= ~moved
        if rank(card) == KING:
            floor |= moved
    if second != EITHER_TWIN:
        second = second | moved if target == SECOND_HOST else second & ~moved
    return Position(
        face_up, covering, floor, foundations, talon, waste, turning, unseen, recycles, second
    )


@kernel
def _draw_to(position: Position, layout: Layout, card: Card) -> tuple[int, int]:
    """The waste's size and the recycles left, once `card` has been drawn and played."""
    index = talon_index(position, layout, card)
    if position.recycles_left == ENDLESS:
        plain = plain_waste_size(layout, position.talon ^ only(card), index)
        return index if position.never_drawn else plain, ENDLESS
    this_pass = reachable_indices(count_talon(position), position.waste_size, layout.draw, False)
    return index, position.recycles_left - (not has(this_pass, index))


@kernel
def _draw(position: Position, layout: Layout) -> Position:
    face_up, covering, floor, foundations, talon, waste, _, unseen, recycles, second = position
    waste = min(waste + layout.draw, count_talon(position))
    turning = min(count_bits(talon) - waste, 0)
    return Position(
        face_up, covering, floor, foundations, talon, waste, turning, unseen, recycles, second
    )


@kernel
def turn(position: Position, layout: Layout, card: Card) -> Position:
    """The position after the next card to turn proves to be `card`. Notes its place in `layout`.

    A draw of three unseen cards takes three turns.
    """
    face_up, covering, floor, foundations, talon, waste, turning, unseen, recycles, second = (
        position
    )
    if turning < 0:
        talon, turning, unseen = add_to_talon(talon, card, layout), turning + 1, unseen - 1
    else:
        layout.depth[card] = turning - 1
        if turning > 1:
            covering |= only(card)
        else:
            floor |= only(card)
        face_up, turning = face_up | only(card), 0
    return Position(
        face_up, covering, floor, foundations, talon, waste, turning, unseen, recycles, second
    )


@kernel
def planning_action(state: State, move: Action) -> Action:
    """The planning move on `state` that a move of its position stands for."""
    if move == DRAW or target_of(move) == UP or not state.split_runs:
        return move
    card = card_of(move)
    return action_of(card, FIRST_HOST if has(fits_first_host(state), card) else SECOND_HOST)
