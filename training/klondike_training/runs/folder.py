"""Run folders. Each has a `run.json` beside its results, and one command writes it at a time."""

import hashlib
import json
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock, Timeout

from klondike_env.checks import InputError
from .migrations import upgrade_run

FORMAT_VERSION = 1
RUN_FILE = "run.json"

StrPath: TypeAlias = str | os.PathLike[str]

LOCK_FILE = ".lock"
_DRAFT_SUFFIX = ".draft"
_PACKAGES = ("klondike-env", "gymnasium", "numba", "numpy", "sb3-contrib", "torch")


@dataclass
class HeldFolder:
    """A folder that this process has locked, and the contents of its `run.json`."""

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
    """Lock the folder `out` for a run, which is marked finished if the block ends normally.

    A folder that is in use or not empty is refused, unless `resume` is set and it holds a run with
    the same settings. A resumed run keeps its `finished` field until the caller updates it, so a
    resume that the caller refuses changes nothing.

    Args:
        command: The kind of run, such as `"evaluate"`.
        settings: The JSON values that decide the results. They become fields of `run.json`.
        resume: Whether to continue the run in `out`. If there is none, a new one begins.
        fields: More fields for a new run's `run.json`, which a resume does not compare.
    """
    path = Path(out)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; a run needs a folder")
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
    """Return a folder's `run.json` in today's format. It must be from `command`, if given."""
    file = Path(folder) / RUN_FILE
    if not file.is_file():
        raise InputError(f"{folder} is not a run folder: there is no {file}")
    try:
        info = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        raise InputError(f"{file} is truncated or is not JSON") from None
    if not (isinstance(info, dict) and type(info.get("format")) is int and "command" in info):
        raise InputError(f"{file} was not written by klondike")
    if info["format"] > FORMAT_VERSION:
        raise InputError(
            f"{file} has format {info['format']}, but this version reads up to "
            f"{FORMAT_VERSION}; upgrade klondike-env"
        )
    if command not in (None, info["command"]):
        raise InputError(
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
    """Return a short hash of a file's contents."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Lock a folder. The system drops the lock when its holder dies, so it cannot go stale."""
    lock = FileLock(path / LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{path} is in use by another command or an open Run; "
            "wait for it, close it, or choose another folder"
        ) from None
    try:
        yield
    finally:
        lock.release()


def check_empty(path: Path) -> None:
    """Refuse a folder with files in it. Hidden ones may be ours, from an interrupted start."""
    if any(not file.name.startswith(".") for file in path.iterdir()):
        raise InputError(f"{path} holds other files; choose a new or empty folder")


def _take_over(path: Path, command: str, settings: dict[str, Any], resume: bool) -> HeldFolder:
    if not (path / RUN_FILE).exists():
        info = {"format": FORMAT_VERSION, "command": command, **settings, **_provenance(path)}
        return HeldFolder(path, info, resumed=False)
    info = read_run(path, command)
    if not resume:
        raise InputError(
            f"{path} already holds a run; continue it with --resume (resume=True), "
            "or choose another folder"
        )
    for name, value in settings.items():
        if difference := first_difference(name, info.get(name), value):
            raise InputError(f"cannot resume {path}: it was started with {difference}")
    return HeldFolder(path, info, resumed=True)


def first_difference(name: str, before: Any, now: Any) -> str | None:
    """Describe the first place where two values of a setting differ, or return None."""
    if isinstance(before, dict) and isinstance(now, dict) and before.keys() == now.keys():
        found = (first_difference(f"{name}.{key}", before[key], now[key]) for key in now)
        return next(filter(None, found), None)
    if before == now or json.dumps(before) == json.dumps(now):  # NaN differs from itself
        return None
    if isinstance(before, dict) and isinstance(now, dict):
        before, now = list(before), list(now)
    return f"{name} = {json.dumps(before)}, not {json.dumps(now)}"


def _provenance(path: Path) -> dict[str, Any]:
    """Return when a run starts, with which package versions, and from which working folder."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        for installed in metadata.distributions(name=package):
            versions.setdefault(package, installed.version)
    found = {"started": datetime.now(UTC).isoformat(timespec="seconds"), "versions": versions}
    with suppress(ValueError):  # no relative path leads to another drive
        found["started_in"] = Path(os.path.relpath(Path.cwd(), path.resolve())).as_posix()
    return found
