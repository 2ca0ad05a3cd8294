"""A run folder: `run.json` and the results beside it, written by one command at a time.

A *group* is a folder with a training run for each seed of one method, as in `runs/ppo/0`.
"""

import hashlib
import json
import os
import platform
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock, Timeout

from ..migrations import upgrade_run

FORMAT_VERSION = 1
RUN_FILE = "run.json"

StrPath: TypeAlias = str | os.PathLike[str]

_LOCK_FILE = ".lock"
_DRAFT_SUFFIX = ".draft"
_PACKAGES = ("klondike-env", "gymnasium", "numba", "numpy", "sb3-contrib", "torch")


@dataclass
class HeldFolder:
    """A folder that this process holds, and the contents of its `run.json`."""

    path: Path
    info: dict[str, Any]
    resumed: bool

    def update(self, **fields: Any) -> None:
        """Add or replace fields of `run.json`."""
        self.info |= fields
        write_atomically(self.path / RUN_FILE, (json.dumps(self.info, indent=2) + "\n").encode())


@contextmanager
def open_run(
    out: StrPath, command: str, settings: Mapping[str, Any], *, resume: bool = False, **fields: Any
) -> Iterator[HeldFolder]:
    """Hold the folder `out` for a run, which is marked finished if the block ends normally.

    A resumed run stays as it was marked, until its holder has accepted what the folder contains.

    `settings` are the JSON values that decide the results; they become fields of `run.json`.
    A folder that is in use or not empty is refused, unless `resume` is set and it holds a run
    with the same settings. Resuming where nothing was started begins a new run, which also gets
    the `fields`.
    """
    path = Path(out)
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file; a run needs a folder")
    path.mkdir(parents=True, exist_ok=True)
    if not (path / RUN_FILE).exists():
        check_empty(path)
    with _locked(path):
        run = _take_over(path, command, json.loads(json.dumps(dict(settings))), resume)
        if not run.resumed:
            run.update(finished=False, **fields)
        yield run
        run.update(finished=True)


def read_run(folder: StrPath, command: str | None = None) -> dict[str, Any]:
    """The contents of a folder's `run.json`, which must come from `command` if that is given."""
    file = Path(folder) / RUN_FILE
    if not file.is_file():
        raise ValueError(f"{folder} is not a run folder: there is no {file}")
    try:
        info = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        raise ValueError(f"{file} is truncated or is not JSON") from None
    if not (isinstance(info, dict) and type(info.get("format")) is int and "command" in info):
        raise ValueError(f"{file} was not written by klondike")
    if info["format"] > FORMAT_VERSION:
        raise ValueError(
            f"{file} has format {info['format']}, but this version reads up to "
            f"{FORMAT_VERSION}; upgrade klondike-env"
        )
    if command not in (None, info["command"]):
        raise ValueError(
            f"{folder} holds a run of `klondike {info['command']}`, not of `klondike {command}`"
        )
    return upgrade_run(info, Path(folder))


def fresh_folder(name: str) -> Path:
    """Create `runs/NAME-1`, or the first of `runs/NAME-2`, ... that does not exist."""
    for number in count(1):
        path = Path("runs", f"{name}-{number}")
        path.parent.mkdir(exist_ok=True)
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    return path


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file, so that a crash or a full disk leaves the old one or the new one."""
    draft = path.with_name(f".{path.name}{_DRAFT_SUFFIX}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def file_digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The operating system drops the lock when its holder dies, so it cannot go stale."""
    lock = FileLock(path / _LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"{path} is in use by another command or an open Run; "
            "wait for it, close it, or choose another folder"
        ) from None
    try:
        yield
    finally:
        lock.release()


def check_empty(path: Path) -> None:
    """Hidden files do not count: ours may be left from a start that was cut short."""
    if any(not file.name.startswith(".") for file in path.iterdir()):
        raise ValueError(f"{path} holds other files; choose a new or empty folder")


def _take_over(path: Path, command: str, settings: dict[str, Any], resume: bool) -> HeldFolder:
    if not (path / RUN_FILE).exists():
        info = {"format": FORMAT_VERSION, "command": command, **settings, **_provenance(path)}
        return HeldFolder(path, info, resumed=False)
    info = read_run(path, command)
    if not resume:
        raise ValueError(
            f"{path} already holds a run; continue it with --resume (resume=True), "
            "or choose another folder"
        )
    for name, value in settings.items():
        if difference := first_difference(name, info.get(name), value):
            raise ValueError(f"cannot resume {path}: it was started with {difference}")
    return HeldFolder(path, info, resumed=True)


def first_difference(name: str, before: Any, now: Any) -> str | None:
    """The first place where two settings differ, in words."""
    if isinstance(before, dict) and isinstance(now, dict) and before.keys() == now.keys():
        found = (first_difference(f"{name}.{key}", before[key], now[key]) for key in now)
        return next(filter(None, found), None)
    if before == now or json.dumps(before) == json.dumps(now):  # NaN differs from itself
        return None
    if isinstance(before, dict) and isinstance(now, dict):
        before, now = list(before), list(now)
    return f"{name} = {json.dumps(before)}, not {json.dumps(now)}"


def _provenance(path: Path) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        for installed in metadata.distributions(name=package):
            versions.setdefault(package, installed.version)
    found = {"started": datetime.now(UTC).isoformat(timespec="seconds"), "versions": versions}
    with suppress(ValueError):  # no relative path leads to another drive
        found["started_in"] = Path(os.path.relpath(Path.cwd(), path.resolve())).as_posix()
    return found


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
        raise ValueError(f"{group} holds a single run; choose another --out for --seeds")
    if group.is_dir() and not seed_folders(group):
        check_empty(group)
    for folder in started_seeds(group):
        if int(folder.name) in seeds and not resume:
            raise ValueError(
                f"{folder} already holds a run; continue it with --resume, or choose another --out"
            )


@contextmanager
def joining_group(folder: Path, method: str, settings: dict[str, Any]) -> Iterator[None]:
    """For the block that founds a run: a new `NAME/SEED` must have the other seeds' settings."""
    if folder.name != str(settings["seed"]) or (folder / RUN_FILE).exists():
        yield
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock := folder.parent / _LOCK_FILE), ExitStack() as stack:
        if os.name != "nt":  # where the library removes it: a group holds only its seeds
            stack.callback(lock.unlink, missing_ok=True)
        for other in started_seeds(folder.parent):
            info = read_run(other, "train")
            its = {"method": info.get("method"), "steps": info.get("steps"), **info["settings"]}
            for name, value in {"method": method, **settings}.items():
                difference = first_difference(name, its.get(name), value)
                if difference and name not in ("seed", "shards"):  # which go by the machine
                    raise ValueError(
                        f"the seeds of a group share their settings, but {other} has {difference}"
                    )
        yield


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
