"""The player of games with many passes, which the networks for limited passes cannot count."""

from typing import Any

import numpy as np

from klondike_env import CONCEDE, DRAW, Bools, Floats, Int64s, Rules
from klondike_env.encoders.features import AT, OBSERVATION_SIZE
from ..inputs import InputCheck
from ..interface import BatchedAgent, Policy, RankedMove, batch_of_one

# A player that counts no passes uses several, so it does better only from this many on, by draw.
MANY_PASSES = {1: 6, 3: 7}
_LAST_PASSES = 3  # which it leaves to one that counts them


class SparePasses(BatchedAgent):
    """Plays to win, as if there were no limit, until few passes are left or it sees no way on.

    From there it plays for dollars.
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
        """The single game is both planners' own too, so that a ranking knows their plans."""
        self._unlimited.reset(seed)
        self._limited.reset(seed)
        self.single_game = self._joined(self._unlimited.single_game, self._limited.single_game, 1)

    def ranked_moves(self, observation: Floats, mask: Bools) -> list[RankedMove]:
        observations, masks = batch_of_one(observation, mask)
        (looks,), (wins,) = _stages(observations)
        if looks:
            return [RankedMove(DRAW, "draw")]
        ranking = self._unlimited.ranked_moves(_endless(observations)[0], masks[0]) if wins else []
        has_way_on = ranking and ranking[0].action != CONCEDE
        return ranking if has_way_on else self._limited.ranked_moves(observation, mask)

    def _joined(self, unlimited: Any, limited: Any, count: int) -> Policy:
        check = InputCheck(self, count)

        def policy(games: Int64s, observations: Floats, masks: Bools) -> Int64s:
            with check.lock:
                games, observations, masks = check(games, observations, masks)
            looks, rows = _stages(observations)
            actions = np.where(looks, DRAW, CONCEDE)
            actions[rows] = unlimited(games[rows], _endless(observations[rows]), masks[rows])
            rows = actions == CONCEDE
            actions[rows] = limited(games[rows], observations[rows], masks[rows])
            return actions

        return policy


def _endless(observations: Floats) -> Floats:
    return np.where(np.arange(OBSERVATION_SIZE) == AT.passes_left, 0, observations)


def _stages(observations: Floats) -> tuple[Bools, Bools]:
    """Of the games with passes to spare: those that have yet to see the stock, and the others."""
    has_spare = observations[:, AT.passes_left] < 1 / (_LAST_PASSES + 0.5)
    has_unseen = observations[:, AT.never_drawn] > 0
    return has_spare & has_unseen, has_spare & ~has_unseen
