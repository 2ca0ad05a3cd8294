"""The luck of an evaluation's games, the file that caches it, and results with luck taken out.

`klondike_agents.learned.luck` defines a game's luck.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from klondike_agents.learned.luck import LuckEstimator
from klondike_env import Rules, parse_move
from klondike_env.checks import InputError
from ..runs.deal_lists import Deal
from ..runs.folder import write_atomically
from ..runs.progress import progress_bar
from ..runs.rows import Row
from ..runs.workers import open_workers
from .statistics import Values

FORMAT_VERSION = 1
_GAMES_A_TASK = 50
_FOLDS = 10


def check_unchosen(deals: Iterable[Deal], places: Iterable[int]) -> None:
    """Refuse deals that are not a range of numbers. `places` has their indices in the deal list."""
    pairs = zip(deals, places, strict=True)
    starts = {None if isinstance(deal, str) else deal - place for deal, place in pairs}
    if len(starts) > 1 or None in starts:
        raise InputError(
            "luck-adjusted figures need a named set or a range of deals: a list may have been "
            "chosen by its cards, and the figure would then be for all deals, not for those"
        )


def luck_of(
    rows: Iterable[Row],
    counts: Mapping[str, int],
    rules: Rules,
    folder: Path | None,
    jobs: int | None,
) -> dict[str, Values]:
    """Return the luck of each agent's games on the first `counts[agent]` deals, in their order.

    Luck that the folder's cache lacks is computed on `jobs` threads, and added to the cache. The
    rows are streamed, since their moves take much memory.
    """
    file = folder and folder / f"luck-{LuckEstimator(rules).digest}.json"
    known = _read(file) if file else {}
    cached, skipped = len(known), 0
    keys = {agent: np.empty(count, "S16") for agent, count in counts.items()}

    def unjudged() -> Iterator[tuple[str, tuple[int, str]]]:
        nonlocal skipped
        for row in rows:
            if row["deal_index"] < counts[row["agent"]]:
                game = row["deal"], row["moves"]
                key = hashlib.blake2b(repr(game).encode(), digest_size=8).hexdigest()
                keys[row["agent"]][row["deal_index"]] = key
                if key in known:
                    skipped += 1
                else:
                    yield key, game

    with (
        open_workers(jobs) as workers,
        progress_bar("judging luck", sum(counts.values()), show=bool(file)) as advance,
    ):
        games = unjudged()
        tasks = iter(lambda: list(islice(games, _GAMES_A_TASK)), [])
        for judged in workers.stream(partial(_judge, rules), tasks):
            known.update(judged)
            advance(len(judged) + skipped)
            skipped = 0
    if file and len(known) > cached:
        with suppress(OSError):  # the cache only saves time, and the folder may be read-only
            write_atomically(file, json.dumps({"format": FORMAT_VERSION, "luck": known}).encode())
    return {agent: np.array([known[key.decode()] for key in each]) for agent, each in keys.items()}


def _read(file: Path) -> dict[str, float]:
    """Return the cached luck by game. A cache that is missing or damaged counts as empty."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads(file.read_bytes())
        if stored["format"] == FORMAT_VERSION:
            return {key: float(luck) for key, luck in stored["luck"].items() if abs(luck) < 100}
    return {}


def _judge(
    rules: Rules,
    games: Sequence[tuple[str, tuple[int, str]]],
    send: Callable[[tuple[str, float]], None],
) -> None:
    judge = LuckEstimator(rules)
    for key, (deal, moves) in games:
        send((key, judge.luck(deal, list(map(parse_move, moves.split())))))


def without_luck(results: Values, luck: Values) -> Values:
    """Return the games' results with their luck subtracted, as a control variate.

    Each game's coefficient is fitted on other games (cross-fitting), which keeps the mean unbiased.
    If the luck would not reduce the variance, the results come back as they are.
    """
    adjusted, folds = results.copy(), np.arange(len(results)) % _FOLDS
    for fold in range(_FOLDS if len(results) >= 2 * _FOLDS else 0):
        inside = folds == fold
        adjusted[inside] -= _coefficient(results[~inside], luck[~inside]) * luck[inside]
    return adjusted if adjusted.var() < results.var() else results


def _coefficient(results: Values, luck: Values) -> float:
    """Return the least-squares slope of results on luck, shrunk to 0 where it may be noise."""
    results, luck = results - results.mean(), luck - luck.mean()
    # np.cov would have BLAS start a thread on every core.
    variance, luck_variance = np.mean(results**2), np.mean(luck**2)
    covariance = np.mean(results * luck)
    if covariance <= 0:
        return 0.0
    explained = covariance**2 / (variance * luck_variance)
    shrinking = 1 - (1 - explained) / (explained * (len(results) - 2))
    return float(max(shrinking, 0) * covariance / luck_variance)
