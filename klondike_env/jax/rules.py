"""Which moves are legal and what they do, at the table and in the planning game.

`rules` is known when a function is traced, so an option that is off costs nothing.
"""

from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from ..encoders.cards import FOUNDATION
from ..engine.actions import DRAW, FIRST_HOST, TARGETS, UP
from ..engine.cards import KING, SUITS
from ..rules import Rules
from .cards import CARD, KINGS, CardSet, foundation_tops, guests, next_up, safe_cards, twins
from .position import COLUMN, TALON, Position

_Tree = TypeVar("_Tree")


class Moves(NamedTuple):
    """A set of moves: the cards that can go to each target, and whether drawing is among them."""

    up: CardSet
    to_first_host: CardSet
    to_second_host: CardSet
    draw: Array

    @property
    def moves_a_card(self) -> Array:
        return (self.up | self.to_first_host | self.to_second_host).any()


def choose(condition: Array, one: _Tree, other: _Tree) -> _Tree:
    """Return `one` if the condition holds and otherwise `other`, for whole pytrees."""
    chosen: _Tree = jax.tree.map(lambda x, y: jnp.where(condition, x, y), one, other)
    return chosen


def is_stock_empty(position: Position) -> Array:
    return position.waste_size == position.talon_size


def can_recycle(position: Position, rules: Rules) -> Array | bool:
    """Whether another pass through the stock may follow this one."""
    return rules.passes is None or position.recycles + 1 < rules.passes


def fitting_cards(position: Position) -> tuple[CardSet, CardSet]:
    """The cards whose first host tops a column, and those whose second host does.

    A king's first host is an empty column.
    """
    first, second = guests(position.tops)
    on_floor = position.face_up & (position.place == 1)
    return first | KINGS & ~on_floor & (position.heights == 0).any(), second


def table_moves(position: Position, rules: Rules) -> Moves:
    """The legal table moves."""
    movable = position.waste_top | (position.face_up if rules.split_runs else position.heads)
    if rules.worry_back:
        movable |= foundation_tops(position.foundations)
    first, second = fitting_cards(position)
    return Moves(
        (position.waste_top | position.tops) & next_up(position.foundations),
        movable & first,
        movable & second,
        ~is_stock_empty(position) | (position.waste_size > 0) & can_recycle(position, rules),
    )


def apply_table_move(position: Position, action: Array, rules: Rules) -> Position:
    """Play a legal table move."""
    moved = _move_card(position, *jnp.divmod(action, TARGETS))
    return choose(action == DRAW, _draw(position, rules), moved)


def _draw(position: Position, rules: Rules) -> Position:
    """A draw turns `draw` cards or what is left; on an empty stock it turns the waste over."""
    recycles, size = is_stock_empty(position), position.talon_size
    waste_size = jnp.where(recycles, 0, jnp.minimum(position.waste_size + rules.draw, size))
    return position._replace(
        waste_size=waste_size,
        never_drawn=jnp.minimum(position.never_drawn, size - waste_size),
        recycles=position.recycles + recycles,
    )


def _move_card(position: Position, card: Array, target: Array) -> Position:
    """Move a card and the cards on it, and turn over a face-down card that this uncovers."""
    pile, place, foundations, face_up, heads, tops, heights, face_down, *_ = position
    source, row, is_it, stays_down = pile[card], place[card], card == CARD, target != UP
    destination = jnp.where(stays_down, _column_for(position, card, target), FOUNDATION)
    base = jnp.where(destination == COLUMN, heights, 0).max()
    from_column, from_talon = source < FOUNDATION, source == TALON

    beyond = (pile == source) & (place > row)
    run = is_it | beyond & from_column
    uncovered = (pile == source) & (place == row - 1) & from_column
    turned = uncovered & ~face_up
    covered = tops & (pile == destination)
    carried = jnp.where(source == COLUMN, heights - row, 0).max()
    heights = jnp.where(source == COLUMN, row - 1, heights)
    return position._replace(
        pile=jnp.where(run, destination, pile),
        place=jnp.where(run, (base + 1 + place - row) * stays_down, place - (beyond & from_talon)),
        foundations=jnp.where(is_it, ~stays_down, foundations),
        face_up=jnp.where(is_it, stays_down, face_up | turned),
        heads=jnp.where(is_it, stays_down & (base == 0), heads | turned),
        tops=jnp.where(is_it, stays_down & (carried == 0), tops & ~covered | uncovered),
        heights=jnp.where(destination == COLUMN, base + 1 + carried, heights),
        face_down=jnp.minimum(face_down, jnp.maximum(heights - 1, 0)),
        talon_size=position.talon_size - from_talon,
        waste_size=position.waste_size - from_talon,
    )


def _column_for(position: Position, card: Array, target: Array) -> Array:
    """The column in which a move to a host ends."""
    leftmost_gap = jnp.where(position.heights == 0, COLUMN, FOUNDATION).min()
    host = _first_host(card) + target - FIRST_HOST
    return jnp.where(card // SUITS == KING, leftmost_gap, position.pile[host])


def _first_host(card: Array) -> Array:
    return ((card + SUITS) ^ 2) & ~1


def reachable_cards(position: Position, rules: Rules) -> CardSet:
    """The talon cards, of those seen, that drawing can bring to the top of the waste."""
    return _reachable_cards(position, can_recycle(position, rules), rules)


def _reachable_cards(position: Position, recycle: Array | bool, rules: Rules) -> CardSet:
    next_pass = _is_whole_draws(position.place, rules) & recycle
    return position.seen_talon & (_comes_this_pass(position, position.place, rules) | next_pass)


def _comes_this_pass(position: Position, place: Array, rules: Rules) -> Array:
    """Whether drawing brings a place of the talon to the top before the waste is turned over."""
    ahead = place - position.waste_size
    return (ahead >= 0) & _is_whole_draws(ahead, rules) | (place == position.talon_size)


def _is_whole_draws(cards: Array, rules: Rules) -> Array:
    """Whether `cards % draw == 0`. It avoids a division: modulo 256, 171 is the inverse of 3."""
    return cards.astype(jnp.uint8) * 171 <= 255 // 3 if rules.draw == 3 else jnp.bool_(True)


def uncoverable_cards(position: Position, rules: Rules) -> CardSet:
    """The face-up cards that top a column, or would if the cards on them moved to their twin."""
    tops = position.tops
    return tops | position.face_up & twins(tops) if rules.split_runs else tops


def planning_moves(position: Position, rules: Rules) -> Moves:
    """The legal planning moves. Drawing is one only while the stock has unseen cards."""
    can_draw = (position.never_drawn > 0) & (rules.passes is not None)
    # The way to the next pass leads through any unseen cards.
    from_talon = _reachable_cards(position, can_recycle(position, rules) & ~can_draw, rules)
    movable, foundations = from_talon | position.heads, position.foundations
    if rules.worry_back:
        movable |= foundation_tops(foundations) & ~safe_cards(foundations)
    first, second = fitting_cards(position)
    up = (from_talon | uncoverable_cards(position, rules)) & next_up(foundations)
    return Moves(up, movable & first, movable & second & ~(first & rules.split_runs), can_draw)


def take_opening_look(position: Position, rules: Rules) -> Position:
    """Draw to the end of a stock with unseen cards, if passes are unlimited and so cost nothing."""
    if rules.passes is not None:
        return position
    waste_size = jnp.where(position.never_drawn > 0, position.talon_size, position.waste_size)
    return position._replace(waste_size=waste_size, never_drawn=jnp.int8(0))


def apply_planning_move(position: Position, action: Array, rules: Rules) -> Position:
    """Play a legal planning move: the draws or the split that it implies, then the move itself."""
    moved = _plan_card(position, *jnp.divmod(action, TARGETS), rules)
    return moved if rules.passes is None else choose(action == DRAW, _draw(position, rules), moved)


def _plan_card(position: Position, card: Array, target: Array, rules: Rules) -> Position:
    pile, place = position.pile[card], position.place[card]
    drawn = position._replace(
        waste_size=place, recycles=position.recycles + ~_comes_this_pass(position, place, rules)
    )
    is_split = (target == UP) & (position.face_up & ~position.tops)[card]
    load = jnp.where((position.pile == pile) & (position.place == place + 1), CARD, 0).max()
    to_twin = FIRST_HOST + (card & 1 ^ 1)

    def move(position: Position, step: tuple[Array, Array, Array]) -> tuple[Position, None]:
        is_needed, card, target = step
        return choose(is_needed, _move_card(position, card, target), position), None

    # The two moves are a loop, or XLA would compute the first again for each use of the second.
    steps = jnp.array([is_split, True]), jnp.array([load, card]), jnp.array([to_twin, target])
    return jax.lax.scan(move, choose(pile == TALON, drawn, position), steps)[0]


def is_as_good_as_won(position: Position, rules: Rules) -> Array:
    """Whether every card can simply go up: nothing is face down, and no card is out of reach."""
    return (position.face_down == 0).all() & ((position.talon_size == 0) | _is_talon_free(rules))


def _is_talon_free(rules: Rules) -> bool:
    """Whether any talon card can be played at any time."""
    return rules.draw == 1 and rules.passes is None


def finish(position: Position, is_won: Array, rules: Rules) -> Position:
    """Send every card up if `is_won`, which needs a position that is as good as won."""

    def play(position: Position) -> Position:
        up = table_moves(position, rules).up
        return apply_table_move(position, jnp.where(up.any(), TARGETS * up.argmax(), DRAW), rules)

    if _is_talon_free(rules):  # move by move, only to count how often the waste is turned over
        position = jax.lax.while_loop(lambda each: is_won & (each.talon_size > 0), play, position)
    cleared = jax.tree.map(jnp.zeros_like, position)._replace(
        pile=jnp.full_like(position.pile, FOUNDATION),
        foundations=jnp.ones_like(position.foundations),
        recycles=position.recycles,
    )
    return choose(is_won, cleared, position)
