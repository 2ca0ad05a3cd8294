"""Expected returns, on one scale from 0 to 1 both for wins and for Vegas dollars.

When the objective is to win, the expected return is the probability of winning. When it is dollars,
the return is counted from some earlier position: of the cards that were not yet on the foundations
there, it is the share that ends up on them. So losing, or stopping at that earlier position,
returns 0, and winning returns 1.

A value network outputs the logit of the expected return, counted from the position that it sees.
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
    """What a return measures, and from which position it is counted."""

    for_dollars: bool
    banked: int  # for dollars: the cards that were up at the earlier position


@kernel
def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@kernel
def logit_of(expected: float) -> float:
    return math.log(max(expected, _TINY) / max(1 - expected, _TINY))


@kernel
def objective_at(position: Position, for_dollars: bool) -> Objective:
    """Return the objective whose returns are counted from `position`."""
    return Objective(for_dollars, count_bits(position.foundations) if for_dollars else 0)


@kernel
def return_of_stopping(position: Position, objective: Objective) -> float:
    """Return what a player gets by stopping at `position`. If it plays to win, that is 0."""
    if not objective.for_dollars:
        return 0.0
    return (count_bits(position.foundations) - objective.banked) / max(CARDS - objective.banked, 1)


@kernel
def return_logit(position: Position, value: float, objective: Objective) -> float:
    """Convert the network's `value` of a position to the logit of its return under `objective`.

    The result includes the cards that have gone up since the objective's earlier position.
    """
    certain = return_of_stopping(position, objective)
    return logit_of(certain + (1 - certain) * sigmoid(value)) if certain else value
