"""The pool of a training run: the deals that `--deals` kept it to.

`run.json` names the pool as the user did. Unless the pool is a range, the run's folder also gets a
copy of its numbers, because the user's file may change or move.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from klondike_env.checks import InputError
from .deal_lists import digest_deals, parse_numbers
from .folder import read_run, write_atomically

POOL_FILE = "pool.txt"


def keep_pool(folder: Path, pool: Sequence[int]) -> None:
    """Write the copy of a pool into its run's folder, if it needs one and has none."""
    if not isinstance(pool, range) and not (folder / POOL_FILE).exists():
        write_atomically(folder / POOL_FILE, "".join(f"{deal}\n" for deal in pool).encode())


def training_pool(folder: Path) -> Sequence[int] | None:
    """Return the deal numbers that the training run in `folder` was kept to.

    The sequence is empty for a run without a pool, which includes any run of a user's own loop. The
    result is None if the run had a pool that can no longer be known: the folder has no copy, and
    the file that it names has changed or gone.
    """
    info = read_run(folder, "train")
    if "deal_digest" not in info:
        return ()
    spec = info["settings"]["deals"]
    for source in (folder / POOL_FILE, spec, folder / info.get("started_in", ".") / spec):
        with suppress(InputError, OSError):
            pool = _read_copy(source) if source == folder / POOL_FILE else parse_numbers(source)
            if digest_deals(pool) == info["deal_digest"]:
                return pool
    return None


def _read_copy(file: Path) -> list[int]:
    return [int(word) for word in file.read_bytes().split() if word.isdigit()]
