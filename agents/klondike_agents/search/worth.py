"""What a position is worth, on one scale for wins and for Vegas dollars.

A network's value is a logit. For wins it is that of the chance of winning. For dollars it is that
of the share of the cards still down that will go up. A *worth* is the chance of winning, or the
share that goes up of the cards that were down at some earlier position. So stopping there, like
losing, is worth 0, and a win is worth 1.
"""

import math
from typing import NamedTuple

from klondike_env.compiler.bits import count_bits
from klondike_env.compiler.jit import kernel
from klondike_env.engine.cards import CARDS
from ..compact import Position

WIN_LOGIT = 100.0
_TINY = 1e-12


class Objective(NamedTuple):
    for_dollars: bool
    banked: int  # for dollars: the cards that were up at the earlier position


@kernel
def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@kernel
def logit_of(worth: float) -> float:
    return math.log(max(worth, _TINY) / max(1 - worth, _TINY))


@kernel
def objective_at(position: Position, for_dollars: bool) -> Objective:
    return Objective(for_dollars, count_bits(position.foundations) if for_dollars else 0)


@kernel
def worth_of_stopping(position: Position, objective: Objective) -> float:
    if not objective.for_dollars:
        return 0.0
    return (count_bits(position.foundations) - objective.banked) / max(CARDS - objective.banked, 1)


@kernel
def worth_logit(position: Position, value: float, objective: Objective) -> float:
    """The logit of the worth of a position to which the network gave `value`."""
    certain = worth_of_stopping(position, objective)
    return logit_of(certain + (1 - certain) * sigmoid(value)) if certain else value
