"""The player of games with a large but limited number of passes.

A network for limited passes cannot tell seven passes from seventy, and makes poor use of many. So
the player for unlimited passes plays first, and hands over near the end.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from klondike_env import CONCEDE, DRAW, Bools, Floats, Int64s, Rules
from klondike_env.encoders.features import AT
from ..inputs import InputCheck
from ..interface import BatchedAgent, Policy, RankedMove, batch_of_one

# The fewest passes for which this pays. The player for unlimited passes spends several passes, so
# with fewer it does worse.
_MANY_PASSES = 9
LAST_PASSES = 5  # the passes that are left to the player for limited passes


def has_many_passes(rules: Rules) -> bool:
    """Return whether passes are limited, but so many that the game starts as if they were not."""
    return (rules.passes or 0) >= _MANY_PASSES


def with_spare_passes(player_for: Callable[[Rules], BatchedAgent], rules: Rules) -> BatchedAgent:
    """Return the player for `rules`, led by the one for unlimited passes if there are many."""
    if not has_many_passes(rules):
        return player_for(rules)
    return SparePasses(player_for(rules.replace(passes=None)), player_for(rules))


class SparePasses(BatchedAgent):
    """Plays to win as if passes were unlimited, and then plays for Vegas dollars.

    It switches when only a few passes are left, or when the first player would concede.
    """

    plays = "planning"
    observation = "features"

    def __init__(self, unlimited: BatchedAgent, limited: BatchedAgent) -> None:
        self._unlimited, self._limited = unlimited, limited
        self.name, self.draw, self.batch_size = limited.name, limited.draw, limited.batch_size

    def check_rules(self, rules: Rules) -> None:
        self._limited.check_rules(rules)

    def weights_digest(self) -> str:
        return f"{self._unlimited.weights_digest()}{self._limited.weights_digest()}"

    def start(self, seeds: Int64s) -> Policy:
        return self._joined(self._unlimited.start(seeds), self._limited.start(seeds), len(seeds))

    def reset(self, seed: int = 0) -> None:
        """Begin the single game of both players too, so that their rankings know their plans."""
        self._unlimited.reset(seed)
        self._limited.reset(seed)
        self.single_game = self._joined(self._unlimited.single_game, self._limited.single_game, 1)

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        observations, masks = batch_of_one(observation, mask)
        (looks,), (wins,) = _stages(observations)
        if looks:
            return [RankedMove(DRAW, "draw")]
        (endless,), (endless_mask,) = _endless(observations, masks)
        ranking = self._unlimited.ranked_moves(endless, endless_mask) if wins else []
        can_continue = ranking and ranking[0].action != CONCEDE
        return ranking if can_continue else self._limited.ranked_moves(observation, mask)

    def _joined(self, unlimited: Any, limited: Any, count: int) -> Policy:
        check = InputCheck(self, count)

        def policy(games: Int64s, observations: Floats, masks: Bools) -> Int64s:
            with check.lock:
                games, observations, masks = check(games, observations, masks)
            looks, rows = _stages(observations)
            actions = np.where(looks, DRAW, CONCEDE)
            actions[rows] = unlimited(games[rows], *_endless(observations[rows], masks[rows]))
            rows = actions == CONCEDE
            actions[rows] = limited(games[rows], observations[rows], masks[rows])
            return actions

        return policy


def _endless(observations: Floats, masks: Bools) -> tuple[Floats, Bools]:
    """Return the observations and the masks as they would be with unlimited passes.

    There, conceding is offered only when nothing else is, so a policy has never learned to shun it.
    """
    observations, masks = observations.copy(), masks.copy()
    observations[:, AT.passes_left] = 0
    masks[:, CONCEDE] = ~masks[:, :CONCEDE].any(axis=1)
    return observations, masks


def _stages(observations: Floats) -> tuple[Bools, Bools]:
    """Mark the games with passes to spare: those still to see the stock, and those that have."""
    has_spare = observations[:, AT.passes_left] < 1 / (LAST_PASSES + 0.5)
    has_unseen = observations[:, AT.never_drawn] > 0
    return has_spare & has_unseen, has_spare & ~has_unseen
