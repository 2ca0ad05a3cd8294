"""Each game's luck, kept beside the rows, and results with the luck taken out."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from klondike_agents.learned.luck import Judge
from klondike_env import Rules, parse_move
from klondike_env.checks import InputError
from ..runs.deal_lists import Deal
from ..runs.folder import write_atomically
from ..runs.progress import progress_bar
from ..runs.workers import open_workers
from .statistics import Values

FORMAT_VERSION = 1
_GAMES_A_TASK = 50
_FOLDS = 10


def check_unchosen(deals: Iterable[Deal], places: Iterable[int]) -> None:
    """Refuse deals that are no range. `places` has each one's index in their list."""
    pairs = zip(deals, places, strict=True)
    starts = {None if isinstance(deal, str) else deal - place for deal, place in pairs}
    if len(starts) > 1 or None in starts:
        raise InputError(
            "luck-adjusted figures need a named set or a range of deals: a list may have been "
            "chosen by its cards, and the figure would then be for all deals, not for those"
        )


def luck_of(games: pd.DataFrame, rules: Rules, folder: Path | None) -> Values:
    """For each row. What is not yet in the folder's file is worked out, and added to it."""
    deals, digest = games["deal"].tolist(), Judge(rules).digest
    check_unchosen(deals, games["deal_index"].tolist())
    played = list(zip(deals, games["moves"], strict=True))
    keys = [hashlib.blake2b(repr(game).encode(), digest_size=8).hexdigest() for game in played]
    file = folder and folder / f"luck-{digest}.json"
    known = _read(file) if file else {}
    new = [pair for pair in dict(zip(keys, played, strict=True)).items() if pair[0] not in known]
    tasks = (new[start : start + _GAMES_A_TASK] for start in range(0, len(new), _GAMES_A_TASK))
    with open_workers() as workers, progress_bar("judging luck", len(new), show=bool(file)) as show:
        for judged in workers.stream(partial(_judge, rules), tasks):
            known.update(judged)
            show(len(judged))
    if file and new:
        with suppress(OSError):  # it only saves time, and the folder may be another's
            write_atomically(file, json.dumps({"format": FORMAT_VERSION, "luck": known}).encode())
    return np.array([known[key] for key in keys])


def _read(file: Path) -> dict[str, float]:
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
    judge = Judge(rules)
    for key, (deal, moves) in games:
        send((key, judge.luck(deal, list(map(parse_move, moves.split())))))


def without_luck(results: Values, luck: Values) -> Values:
    """Luck is a control variate, whose coefficient for each game comes from other games.

    So the mean stays as it is. Where the luck explains nothing, so do the results.
    """
    adjusted, folds = results.copy(), np.arange(len(results)) % _FOLDS
    for fold in range(_FOLDS if len(results) >= 2 * _FOLDS else 0):
        inside = folds == fold
        adjusted[inside] -= _coefficient(results[~inside], luck[~inside]) * luck[inside]
    return adjusted if adjusted.var() < results.var() else results


def _coefficient(results: Values, luck: Values) -> float:
    """By least squares, shrunk to nothing where it is within its own error."""
    (variance, covariance), (_, luck_variance) = np.cov(results, luck)
    if covariance <= 0:
        return 0.0
    explained = covariance**2 / (variance * luck_variance)
    shrinking = 1 - (1 - explained) / (explained * (len(results) - 2))
    return float(max(shrinking, 0) * covariance / luck_variance)
