"""The fields of a row in `games.jsonl`, and how that file is read into a DataFrame."""

import operator
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from klondike_env.checks import InputError, quoted
from ..runs.migrations import uncounted_answers
from ..runs.rows import Row, read_rows

GAMES_FILE = "games.jsonl"
_ROWS_AT_ONCE = 4096

COLUMNS: dict[str, tuple[type, ...]] = {
    "agent": (str,),
    "deal": (int, str),
    "won": (bool,),
    "end_reason": (str,),
    "seconds": (float, int),
    "move_count": (int,),
    "face_down": (int,),
    "on_foundations": (int,),
    "score": (int,),
    "vegas_score": (int,),
    "draw": (int,),
    "passes": (int, NoneType),
    "worry_back": (bool,),
    "split_runs": (bool,),
    "answers": (int, NoneType),
    "illegal_answers": (int, NoneType),
    "deal_index": (int,),
    "spec": (str, NoneType),
    "seed": (int,),
    "illegal_texts": (list,),
    "moves": (str,),
}
LARGE_COLUMNS = ("illegal_texts", "moves")


def read_games(folder: Path, info: dict[str, Any]) -> Iterator[Row]:
    """Stream the rows of the run that `info` describes, and refuse any that does not fit it."""
    path = folder / GAMES_FILE
    played = {label: bytearray(info["deal_count"]) for label in info["agents"]}
    values_of, rules_of = operator.itemgetter(*COLUMNS), operator.itemgetter(*info["rules"])
    rules = rules_of(info["rules"])
    valid_types = set()
    uncounted = uncounted_answers(info)
    for number, stored in read_rows(path, COLUMNS.keys() - uncounted):
        row = uncounted | stored
        types = tuple(map(type, values_of(row)))
        if types not in valid_types:
            _check_types(row, f"{path}, line {number}")
            valid_types.add(types)
        if row["won"] != (row["end_reason"] == "won"):
            raise InputError(
                f"{path}, line {number}: won is {row['won']}, "
                f"but end_reason is {quoted(row['end_reason'])}"
            )
        deals, index = played.get(row["agent"], bytearray()), row["deal_index"]
        if not 0 <= index < len(deals) or rules_of(row) != rules:
            raise InputError(f"{path}, line {number}: the game is not from the run in {folder}")
        if deals[index]:
            raise InputError(f"{path}, line {number}: a second game on deal {quoted(row['deal'])}")
        deals[index] = True
        yield row


def as_frame(rows: Iterator[Row], columns: list[str], agents: list[str]) -> pd.DataFrame:
    """Return the rows sorted by agent and deal index. To save memory, they are read in chunks."""
    parts = {name: [_as_array(name, [])] for name in columns}
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        for name in columns:
            parts[name].append(_as_array(name, some))
    places = pd.Index(agents).get_indexer(np.concatenate(parts["agent"]))
    order = np.lexsort((np.concatenate(parts["deal_index"]), places))
    series = {}
    for name in columns:
        values = pd.Series(np.concatenate(parts.pop(name))[order], dtype=_dtype(name), copy=False)
        if name in ("answers", "illegal_answers"):  # rows of release 0.1.0 lack these
            values = values.astype("Int64")
        series[name] = values if name in ("passes", "spec") else values.infer_objects()
    return pd.DataFrame(series, copy=False)


def _as_array(name: str, rows: list[Row]) -> NDArray[Any]:
    values = [row[name] for row in rows]
    if name in ("agent", "spec", "end_reason"):  # equal strings share one object
        texts: dict[Any, Any] = {}
        values = list(map(texts.setdefault, values, values))
    return np.fromiter(values, _dtype(name), len(values))


def _dtype(name: str) -> type:
    """Return a column's type. In object columns None stays None, and no deal number is rounded."""
    types = COLUMNS[name]
    return object if {str, list, NoneType} & set(types) else types[0]


def _check_types(row: Row, place: str) -> None:
    for name, types in COLUMNS.items():
        if type(row[name]) not in types:
            raise InputError(f"{place}: {name} cannot be {quoted(row[name])}")
