"""The rows of a batch of games: each game's outcome, its time, and its illegal answers."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from klondike_env.encoders.registry import sees_every_card
from klondike_env.envs.options import Options
from klondike_env.envs.recorded import RecordedBatch
from ..runs.clocks import shared_seconds, thread_seconds
from ..runs.deal_lists import Deal
from ..runs.rows import Row

_MOST_TEXTS, _LONGEST_TEXT = 3, 500  # of the illegal answers that a row keeps


def game_seed(seed: int, deal: Deal) -> int:
    """Return an agent's seed for one game.

    The seed is a hash, so that the agent is not told the deal's number. It has 32 bits, which every
    random generator accepts.
    """
    return int.from_bytes(hashlib.blake2b(f"{seed} {deal}".encode(), digest_size=4).digest())


class Scorer:
    """Makes the rows of a batch, whose games share its time in proportion to their steps.

    The time is the playing thread's CPU time. With `counts_waiting` it is the thread's share of
    the wall-clock time if that is more, as when a user's agent waits for JAX, a GPU or a server.
    """

    def __init__(
        self,
        batch: RecordedBatch,
        deals: Sequence[Deal],
        seed: int,
        options: Options,
        counts_waiting: bool,
    ) -> None:
        self.batch, self.deals, self._shared = batch, deals, asdict(options.rules)
        if sees_every_card(options.observation):
            self._shared["sees_every_card"] = True
        self.seeds = [game_seed(seed, deal) for deal in deals]
        self._texts: dict[int, list[str]] = defaultdict(list)
        self._clocks = [thread_seconds, shared_seconds] if counts_waiting else [thread_seconds]
        self._readings = np.array([clock() for clock in self._clocks])
        self._seconds, self._steps = np.zeros(len(deals)), np.zeros(len(deals), np.int64)

    def keep_illegal(self, game: int, answer: object) -> None:
        """Note an illegal answer for the game's row, which keeps the start of the first few."""
        if len(texts := self._texts[game]) < _MOST_TEXTS:
            texts.append(str(answer)[:_LONGEST_TEXT])

    def new_rows(self) -> dict[int, Row]:
        """Return the rows of the games that ended since the last call, by their deals' indices."""
        steps = self.batch.step_counts() - self._steps
        if total := steps.sum():
            self._readings, before = np.array([clock() for clock in self._clocks]), self._readings
            self._seconds += (self._readings - before).max() * steps / total
            self._steps += steps
        return {
            game: {
                **self._shared,
                "deal": self.deals[game],
                "seed": self.seeds[game],
                "seconds": round(float(self._seconds[game]), 7),
                "illegal_texts": self._texts.pop(game, []),
                **outcome,
            }
            for game, outcome in self.batch.new_outcomes()
        }
