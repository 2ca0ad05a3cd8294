"""The relaxed game of `network/features.py` in JAX: how soon each seen card could move.

In each round of the relaxed game, every card that can move does so in every way at once, and gives
nothing up by it. No card is turned. The rounds go on until nothing new becomes possible.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from klondike_env.jax.cards import KINGS, CardSet, foundation_tops, next_up, twins
from .position import Position, cards_under, guests_of_either, reachable_cards

_EVERY_THIRD = 0o111111111  # bits 0, 3, 6 and so on


class Relaxation(NamedTuple):
    """What has become possible by some round. The sets only grow."""

    reachable: CardSet  # in the talon
    uncoverable: CardSet  # in columns, there from the start or played there
    fitting: CardSet
    foundations: CardSet

    @property
    def rising(self) -> CardSet:
        """The cards that are up, or can go up by this round."""
        return self.foundations | (self.reachable | self.uncoverable) & next_up(self.foundations)

    def moving(self, position: Position) -> CardSet:
        """The talon cards and the heads of runs that can leave their place by this round."""
        return (self.reachable | position.heads) & (self.fitting | self.rising)


class Rounds(NamedTuple):
    """For each card, the first round in which it can do each thing, if there is one."""

    fitting: Array
    reachable: Array
    rising: Array


_Carried = tuple[Relaxation, Relaxation, Rounds]  # two rounds in a row, and the counts so far


def relax(
    position: Position, recycle: Array, is_needed: Array
) -> tuple[Relaxation, Relaxation, Rounds]:
    """Play the relaxed game, and return its first round, its last, and when each card moved.

    Without `recycle` the relaxed game keeps to this pass through the stock. Unless `is_needed`, no
    round is played: under `vmap` a `cond` would not save that work, and a loop that ends does.
    """
    first = Relaxation(
        reachable_cards(position, recycle),
        position.uncoverable,
        position.fitting,
        position.foundations,
    )

    def has_changed(carried: _Carried) -> Array:
        before, relaxed, _ = carried
        return is_needed & (jnp.stack(before) != jnp.stack(relaxed)).any()

    def play(carried: _Carried) -> _Carried:
        _, relaxed, rounds = carried
        rounds = Rounds(
            rounds.fitting + ~relaxed.fitting,
            rounds.reachable + ~relaxed.reachable,
            rounds.rising + ~relaxed.rising,
        )
        return relaxed, _next_round(position, relaxed, recycle), rounds

    zeros = jnp.zeros_like(first.fitting, jnp.int8)
    start = jax.tree.map(jnp.zeros_like, first), first, Rounds(zeros, zeros, zeros)
    _, last, rounds = jax.lax.while_loop(has_changed, play, start)
    return first, last, rounds


def _next_round(position: Position, relaxed: Relaxation, recycle: Array) -> Relaxation:
    foundations, moving = relaxed.rising, relaxed.moving(position)
    worried = foundation_tops(position.foundations) & position.worry_back
    placed = (relaxed.reachable | worried) & relaxed.fitting
    uncoverable = relaxed.uncoverable | placed | cards_under(position, foundations)
    uncoverable |= twins(placed) & position.face_up & position.split_runs
    fitting = relaxed.fitting | guests_of_either(uncoverable)
    fitting |= KINGS & ~position.floor & (moving & position.floor).any()
    reachable = relaxed.reachable | _reachable_after(position, moving, recycle)
    return Relaxation(reachable, uncoverable, fitting, foundations)


def _reachable_after(position: Position, playable: CardSet, recycle: Array) -> CardSet:
    """The talon cards that playing some of `playable` can bring to the top.

    Playing a card uncovers the one before it, and shifts the later cards within their draws of
    three. After two such cards, any later card can come to the top. Bit k here is place k.
    """
    bits = position.talon << position.place
    played = (bits * playable).sum()
    first = played & -played
    second = (played ^ first) & -(played ^ first)
    after_first, after_second = -2 * first, -2 * second  # all the higher bits, or none for 0
    shifted = jnp.where(first & _EVERY_THIRD << 2, -1, _EVERY_THIRD << 1)
    drawn = _EVERY_THIRD | after_first & shifted | after_second
    return bits & (played >> 1 | drawn * recycle) != 0
