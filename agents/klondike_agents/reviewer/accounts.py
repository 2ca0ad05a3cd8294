"""Where a player's points went: its gap to the reviewer, divided among its moves.

The reviewer is the `value` agent, and its *line* is what it would play up to the next card to show.

Adding up the costs of single moves would flatter the reviewer, since each cost takes the reviewer's
word for what its own line is worth. The accounts are kept in another way, which cannot have that
bias. Each move is charged the estimate before it, less the estimate after it, plus the luck of any
card that it showed. Those charges telescope: over a game they add up to the first estimate, less
the result with its luck taken out. The same sum for the reviewer's own game on that deal is then
subtracted. What remains is the difference of two luck-adjusted results, whose mean is the true gap
whatever errors the estimates have.

A move that follows the reviewer's line loses nothing against the reviewer. Its charge is only a
correction to earlier estimates, so it goes to the last move that left the line.
"""

from typing import NamedTuple

import numpy as np

from .estimator import Estimates
from .following import Followed
from .kinds import KIND_OF_ENDING, KINDS, STAGES


class Account(NamedTuple):
    """One game's gap to the reviewer, divided in two ways that have the same sum."""

    by_kind: Estimates
    by_stage: Estimates


def account_of(game: Followed, end: float, reviewer_total: float, counts_luck: bool) -> Account:
    """Divide a game's gap to the reviewer among the kinds of move and among the stages.

    Args:
        game: The player's game.
        end: Its result or, if it has not ended, the last estimate.
        reviewer_total: The sum of the charges in the reviewer's own game from the same start.
        counts_luck: Whether the luck of the cards is taken out.
    """
    # A game of n moves has n + 1 estimates. The last charge is for the way that it ended.
    charges = -np.diff(game.estimates, append=end)
    charges[:-1] += game.luck * counts_luck
    ending = KIND_OF_ENDING.get(game.end_reason or "")
    ends_early = ending is not None and len(game.lines[-1]) > 0
    (departures,) = np.append(game.departs, ends_early).nonzero()
    if not len(departures):
        return Account(np.zeros(len(KINDS)), np.zeros(len(STAGES)))
    amounts = np.add.reduceat(charges, departures)
    # Up to the first departure the two games are the same, so those charges cancel. The rest of the
    # reviewer's total belongs to no one move, and is shared by all.
    amounts += (charges[: departures[0]].sum() - reviewer_total) / len(departures)
    kinds = np.append(game.kinds, ending or 0)
    return Account(
        np.asarray(np.bincount(kinds[departures], amounts, len(KINDS)), float),
        np.asarray(np.bincount(game.stages[departures], amounts, len(STAGES)), float),
    )
