"""Groups of training runs, and the test of whether runs are seeds of one method.

A *group* is a folder that holds one training run for each seed, as in `runs/ppo/0` and
`runs/ppo/1`. A run's *recipe* is everything in its `run.json` that decides what it learns. Runs are
seeds of one method if their recipes differ in nothing but the seed.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock

from klondike_env.checks import InputError
from .folder import LOCK_FILE, RUN_FILE, check_empty, read_run

Recipe: TypeAlias = Mapping[str, Any]

# For each setting that can name a file, the field of `run.json` with a digest of what it held.
DIGEST_FIELDS = {
    "deals": "deal_digest",
    "teacher": "teacher_digest",
    "start_from": "start_digest",
    "network": "network_digest",
}

_MOST_SEEDS = 1000
_RECIPE_FIELDS = ["method", "rules", "steps", "planning", "observation", "repeats", "illegal"]
_RECIPE_FIELDS += ["max_episode_steps", "patience", "metric"]


def seed_difference(folders: Iterable[Path]) -> str | None:
    """Return None if these training runs are seeds of one method, or else say how two differ.

    Folders without a `run.json` are passed over. The text reads like
    `runs/a/0 has learning_rate = 0.001, but runs/a/1 has 0.01`.
    """
    started = (folder for folder in folders if (folder / RUN_FILE).exists())
    return recipe_difference({str(each): recipe_of(read_run(each, "train")) for each in started})


def recipe_of(info: Mapping[str, Any]) -> Recipe:
    """Return the recipe in a training run's `run.json`, as a flat dict that JSON can hold."""
    fields = (*_RECIPE_FIELDS, *DIGEST_FIELDS.values())
    recipe = dict(info.get("settings", {}))
    recipe |= {name: info[name] for name in fields if info.get(name) is not None}
    recipe.pop("shards", None)  # it follows the number of cores, and does not change the algorithm
    return {"method": recipe.pop("method", None), **recipe.pop("rules", {}), **recipe}


def recipe_difference(recipes: Mapping[str, Recipe]) -> str | None:
    """Do what `seed_difference` does, for recipes that are given by the names of their runs."""
    for (first, ours), (second, theirs) in combinations(recipes.items(), 2):
        for name in {**ours, **theirs}:
            if name == "seed" or name in DIGEST_FIELDS.values() or _agree(name, ours, theirs):
                continue
            one, other = json.dumps(ours.get(name)), json.dumps(theirs.get(name))
            if one == other:
                return f"{first} and {second} both have {name} = {one}, but that file had changed"
            return f"{first} has {name} = {one}, but {second} has {other}"
    return None


def _agree(name: str, ours: Recipe, theirs: Recipe) -> bool:
    """Return whether two recipes agree in one setting. A file counts by what it held."""
    digest = DIGEST_FIELDS.get(name)
    if digest and digest in ours and digest in theirs:  # earlier releases stored fewer digests
        return bool(ours[digest] == theirs[digest])
    one, other = ours.get(name), theirs.get(name)
    if isinstance(one, str) and isinstance(other, str) and ours["method"] == "own":
        # A user's loop may record all its arguments, with a name such as out="runs/mine/0".
        seeds = str(ours.get("seed")), str(theirs.get("seed"))
        words = re.split(r"(\d+)", one), re.split(r"(\d+)", other)
        pairs = zip(*words, strict=False)
        return len(words[0]) == len(words[1]) and all(a == b or (a, b) == seeds for a, b in pairs)
    return bool(one == other) or json.dumps(one) == json.dumps(other)  # NaN differs from itself


def seed_folders(folder: Path) -> list[Path]:
    """Return a group's folders in the order of their seeds, or none if `folder` is no group."""
    if not folder.is_dir() or (folder / RUN_FILE).exists():
        return []
    seeds = (each for each in folder.iterdir() if _is_seed(each.name) and each.is_dir())
    return sorted(seeds, key=lambda each: int(each.name))


def started_seeds(group: Path) -> list[Path]:
    """Return those of a group's folders that hold a run."""
    return [folder for folder in seed_folders(group) if (folder / RUN_FILE).exists()]


def check_group(group: Path, seeds: Collection[int], resume: bool) -> None:
    """Refuse a folder that cannot take these seeds, before the first of them is trained."""
    if (group / RUN_FILE).exists():
        raise InputError(f"{group} holds a single run; choose another --out for --seeds")
    if group.is_dir() and not seed_folders(group):
        check_empty(group)
    for folder in started_seeds(group):
        if int(folder.name) in seeds and not resume:
            raise InputError(
                f"{folder} already holds a run; continue it with --resume, or choose another --out"
            )


@contextmanager
def joining_group(folder: Path, info: Mapping[str, Any]) -> Iterator[None]:
    """Refuse a new run in `GROUP/SEED` whose recipe differs from that of the group's other seeds.

    `info` is what its `run.json` will hold. The block creates the run, while a lock keeps another
    command from adding a seed at the same moment.
    """
    if folder.name != str(info["settings"]["seed"]) or (folder / RUN_FILE).exists():
        yield
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock := folder.parent / LOCK_FILE), ExitStack() as stack:
        if os.name != "nt":  # on Windows, filelock removes the file itself
            stack.callback(lock.unlink, missing_ok=True)
        for other in started_seeds(folder.parent):
            recipes = {
                str(other): recipe_of(read_run(other, "train")),
                str(folder): recipe_of(info),
            }
            if difference := recipe_difference(recipes):
                raise InputError(f"the seeds of a group must share their settings: {difference}")
        yield


def parse_seeds(text: str) -> list[int]:
    """Return the seeds in a list such as `0,1,2`."""
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > _MOST_SEEDS or not all(_is_seed(part) for part in parts):
        raise InputError(
            f"--seeds takes up to {_MOST_SEEDS:,} whole numbers, as in 0,1,2, not {text!r:.60}"
        )
    ((commonest, uses),) = Counter(map(int, parts)).most_common(1)
    if uses > 1:
        raise InputError(f"--seeds lists {commonest} more than once")
    return list(map(int, parts))


def _is_seed(name: str) -> bool:
    return name.isascii() and name.isdecimal() and len(name) <= 20
