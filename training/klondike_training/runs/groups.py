"""A group: a folder with a training run for each seed of one method, as in `runs/ppo/0`."""

from collections import Counter
from pathlib import Path

from klondike_training.runs.folder import RUN_FILE

_MOST_SEEDS = 1000


def seed_folders(folder: Path) -> list[Path]:
    """In the order of their seeds. There are none unless `folder` is a group."""
    if not folder.is_dir() or (folder / RUN_FILE).exists():
        return []
    seeds = (each for each in folder.iterdir() if _is_seed(each.name) and each.is_dir())
    return sorted(seeds, key=lambda each: int(each.name))


def parse_seeds(text: str) -> list[int]:
    """From a list such as `0,1,2`."""
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > _MOST_SEEDS or not all(_is_seed(part) for part in parts):
        raise ValueError(
            f"--seeds takes up to {_MOST_SEEDS:,} whole numbers, as in 0,1,2, not {text!r:.60}"
        )
    ((commonest, uses),) = Counter(map(int, parts)).most_common(1)
    if uses > 1:
        raise ValueError(f"--seeds lists {commonest} more than once")
    return list(map(int, parts))


def _is_seed(name: str) -> bool:
    return name.isascii() and name.isdecimal() and len(name) <= 20
