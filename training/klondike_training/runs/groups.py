"""A *group* is a folder with a training run for each seed of one method, as in `runs/ppo/0`."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from klondike_env.checks import InputError
from .folder import LOCK_FILE, RUN_FILE, check_empty, first_difference, read_run

_MOST_SEEDS = 1000


def seed_folders(folder: Path) -> list[Path]:
    """In the order of their seeds. There are none unless `folder` is a group."""
    if not folder.is_dir() or (folder / RUN_FILE).exists():
        return []
    seeds = (each for each in folder.iterdir() if _is_seed(each.name) and each.is_dir())
    return sorted(seeds, key=lambda each: int(each.name))


def started_seeds(group: Path) -> list[Path]:
    return [folder for folder in seed_folders(group) if (folder / RUN_FILE).exists()]


def check_group(group: Path, seeds: Collection[int], resume: bool) -> None:
    """What `--seeds` checks before it trains the first of them."""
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
def joining_group(folder: Path, method: str, settings: dict[str, Any]) -> Iterator[None]:
    """For the block that founds a run: a new `NAME/SEED` must have the other seeds' settings."""
    if folder.name != str(settings["seed"]) or (folder / RUN_FILE).exists():
        yield
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock := folder.parent / LOCK_FILE), ExitStack() as stack:
        if os.name != "nt":  # where the library removes it: a group holds only its seeds
            stack.callback(lock.unlink, missing_ok=True)
        for other in started_seeds(folder.parent):
            info = read_run(other, "train")
            its = {"method": info.get("method"), "steps": info.get("steps"), **info["settings"]}
            for name, value in {"method": method, **settings}.items():
                difference = first_difference(name, its.get(name), value)
                if difference and name not in ("seed", "shards"):  # which go by the machine
                    raise InputError(
                        f"the seeds of a group share their settings, but {other} has {difference}"
                    )
        yield


def parse_seeds(text: str) -> list[int]:
    """From a list such as `0,1,2`."""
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
