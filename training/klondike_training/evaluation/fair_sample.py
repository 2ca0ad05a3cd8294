"""Which games of an unfinished evaluation may be counted.

Games are played side by side, and the short ones, which are mostly losses, end first. So the games
that have ended at some moment are a biased sample. The order of the deal list has nothing to do
with the results, so an agent's figures count its games up to the first deal that it has not
finished. That is the longest *complete prefix* of the list.
"""

import numpy as np
from numpy.typing import ArrayLike

from klondike_env import Int64s
from ..runs.rows import Row


def complete_prefix(deal_indices: ArrayLike) -> int:
    """Return how many deals from the start of the list are all among these increasing indices."""
    indices = np.asarray(deal_indices)
    return int((indices == np.arange(len(indices))).sum())


class Tally:
    """One agent's wins on the complete prefix, kept up to date as games end in any order."""

    def __init__(self, deal_count: int) -> None:
        self._ended, self._won = bytearray(deal_count + 1), bytearray(deal_count)
        self.games = self.wins = 0

    def add(self, row: Row) -> None:
        """Take in a game that has ended."""
        self._ended[row["deal_index"]], self._won[row["deal_index"]] = True, row["won"]
        while self._ended[self.games]:
            self.wins += self._won[self.games]
            self.games += 1

    def missing(self) -> Int64s:
        """Return the indices of the deals whose games have not ended."""
        return np.flatnonzero(~np.frombuffer(self._ended, np.bool_)[:-1])

    def in_words(self, label: str) -> str:
        """Return the note for a progress bar, which is empty until the first deal is finished."""
        if not self.games:
            return ""
        return f"{label} has won {self.wins:,} of the first {self.games:,} deals"
