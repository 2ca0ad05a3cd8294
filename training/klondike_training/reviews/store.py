"""Keeps the reviews of an evaluation's games, so that no game is reviewed twice.

They are rows of `review-DIGEST.jsonl`, beside `games.jsonl`. The digest names the reviewer's
version and weights, so a release with another reviewer starts a file of its own. A row is found by
a hash of its game. The file only saves time: a row that cannot be read is reviewed again.
"""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias
from weakref import WeakKeyDictionary

from filelock import FileLock

from klondike_agents.reviewer.kinds import KINDS, STAGES
from klondike_agents.reviewer.reviewer import KIND_LETTERS, CostlyMove, GameReview, reviewer_digest
from ..evaluation.results import Results
from ..runs.rows import Row, RowWriter

FORMAT_VERSION = 1
_LOCK_FILE = ".review.lock"

Reviews: TypeAlias = dict[str, GameReview]

# The reviews of results that have no folder, for as long as those results exist.
_IN_MEMORY: WeakKeyDictionary[Results, dict[bool, Reviews]] = WeakKeyDictionary()


class Store:
    """The reviews of one evaluation at one depth. Without `results`, nothing is kept.

    Attributes:
        reviews: The reviews that are known, by the key of their game.
        file: Where they are kept, if the evaluation has a folder.
    """

    def __init__(self, results: Results | None = None, deep: bool = False) -> None:
        self.reviews: Reviews = {}
        self.file: Path | None = None
        if results and results.folder:
            name = f"review-{reviewer_digest(results.rules)}{'-deep' * deep}.jsonl"
            self.file = results.folder / name
            self.reviews = _read(self.file)
        elif results:
            self.reviews = _IN_MEMORY.setdefault(results, {}).setdefault(deep, {})

    @contextmanager
    def adding(self) -> Iterator[Callable[[Reviews], None]]:
        """Yield a function that adds reviews. If the file cannot be written, a warning says so."""
        with ExitStack() as stack:
            writer = None
            try:
                if self.file:
                    lock = FileLock(self.file.with_name(_LOCK_FILE))
                    stack.enter_context(lock.acquire(blocking=False))
                    writer = stack.enter_context(RowWriter(self.file))
            except OSError as error:  # a lock that is taken raises a TimeoutError, which is one too
                reason = error.strerror or "another review is writing it"
                logging.getLogger(__name__).warning("Cannot add to %s: %s.", self.file, reason)

            def add(reviews: Reviews) -> None:
                self.reviews.update(reviews)
                if writer:
                    writer.append(_as_row(key, review) for key, review in reviews.items())

            yield add


def _as_row(key: str, review: GameReview) -> Row:
    return {"format": FORMAT_VERSION, "game": key, **review._asdict()}


def _read(file: Path) -> Reviews:
    reviews = {}
    with suppress(OSError), file.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                row = json.loads(line)
                if row["format"] == FORMAT_VERSION:
                    reviews[row["game"]] = _from_row(row)
    return reviews


def _from_row(row: Row) -> GameReview:
    """Return the review in a row. Raises ValueError, LookupError or TypeError if it is damaged."""
    review = GameReview(
        str(row["kinds"]),
        [CostlyMove(int(index), str(best), float(cost)) for index, best, cost in row["costly"]],
        float(row["start"]),
        float(row["end"]),
        float(row["forfeited"]),
        list(map(float, row["by_kind"])),
        list(map(float, row["by_stage"])),
    )
    if (len(review.by_kind), len(review.by_stage)) != (len(KINDS), len(STAGES)):
        raise ValueError("the row has other kinds or stages")
    if any(review.kinds[move.move_index] not in KIND_LETTERS for move in review.costly):
        raise ValueError("a costly move has no kind")
    return review
