"""`games.jsonl`: what a row holds, and reading only rows that belong to their run."""

import operator
from collections.abc import Iterator
from pathlib import Path
from types import NoneType
from typing import Any

from klondike_training.runs.rows import Row, read_rows

GAMES_FILE = "games.jsonl"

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
    "deal_index": (int,),
    "spec": (str, NoneType),
    "seed": (int,),
    "moves": (str,),
}


def read_games(folder: Path, info: dict[str, Any]) -> Iterator[Row]:
    """Stream the rows of the run that `info` describes, and refuse any that is not its own."""
    path = folder / GAMES_FILE
    played = {label: bytearray(info["deal_count"]) for label in info["agents"]}
    values_of, rules_of = operator.itemgetter(*COLUMNS), operator.itemgetter(*info["rules"])
    rules = rules_of(info["rules"])
    valid_types = set()
    for number, row in enumerate(read_rows(path, COLUMNS), start=1):
        types = tuple(map(type, values_of(row)))
        if types not in valid_types:
            _check_types(row, f"{path}, line {number}")
            valid_types.add(types)
        deals, index = played.get(row["agent"], bytearray()), row["deal_index"]
        if not 0 <= index < len(deals) or rules_of(row) != rules:
            raise ValueError(f"{path}, line {number}: the game is not from the run in {folder}")
        if deals[index]:
            raise ValueError(f"{path}, line {number}: a second game on deal {row['deal']}")
        deals[index] = True
        yield row


def _check_types(row: Row, place: str) -> None:
    for name, types in COLUMNS.items():
        if type(row[name]) not in types:
            raise ValueError(f"{place}: {name} cannot be {row[name]!r:.40}")
