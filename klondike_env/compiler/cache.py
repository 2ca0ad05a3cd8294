"""The cache of compiled kernels on disk.

An entry's name is a hash of everything that it was compiled from, so an entry cannot go stale.
Paths and dates are not part of the name, so installations with the same sources share their
entries. Each entry is one file that is written atomically, so processes need no lock.
"""

import functools
import gzip
import hashlib
import os
import re
import shutil
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

_PACKAGES = ("klondike_env", "klondike_agents", "klondike_training")
_PROJECT_IMPORT = re.compile(r"^from ((?:klondike_|\.)[\w.]*) import (\([^)]*\)|.*)", re.M)
_KEPT_SECONDS = 30 * 24 * 3600
_first_specs: dict[str, object] = {}


def is_our_module(name: str) -> bool:
    """Whether a module belongs to one of this project's three packages."""
    return name.partition(".")[0] in _PACKAGES


def folder_for(function: Callable[..., Any]) -> Path | None:
    """Return the folder for a kernel's entries, or None if the kernel must not be cached.

    A kernel is cached only if the source files determine its code. That fails for a closure, after
    a module has been reloaded, and outside this project, since only our own imports are followed.
    Each source is read just once, so call this as soon as the kernel is defined.
    """
    module = function.__module__ or ""
    if not is_our_module(module) or "<locals>" in function.__qualname__:
        return None
    try:
        if any(map(_is_reloaded, _with_dependencies(module))):
            return None
        return _root() / f"{module}-{_sources_digest(module)}"
    except (OSError, RuntimeError):  # no sources, or no home directory
        return None


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def read_entry(path: Path) -> bytes:
    """Return an entry's content. If the file is damaged, gzip's checksum makes this raise."""
    content = gzip.decompress(path.read_bytes())
    # The folder's date tells `_prune` that it is in use. Setting it fails if another user owns it.
    with suppress(OSError):
        os.utime(path.parent)
    return content


def write_entry(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(gzip.compress(content, compresslevel=1))
        partial.replace(path)
        _prune(path.parent.parent)
    finally:
        partial.unlink(missing_ok=True)


@functools.cache
def _prune(root: Path) -> None:
    """Delete the folders that have not been used for a month, such as those of old sources."""
    for folder in root.glob("klondike_*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(folder)


def _root() -> Path:
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return (Path(base) if base else Path.home() / ".cache").absolute() / "klondike-env"


@functools.cache
def _sources_digest(module: str) -> str:
    """Hash `module` and all that it imports, since a kernel includes other files' code."""
    return digest(*((name, _source(name)) for name in sorted(_with_dependencies(module))))


@functools.cache
def _source(module: str) -> str:
    return Path(getattr(sys.modules[module], "__file__", None) or "").read_text(encoding="utf-8")


def _is_reloaded(module: str) -> bool:
    spec = getattr(sys.modules.get(module), "__spec__", None)  # a new one for each load
    return _first_specs.setdefault(module, spec) is not spec


@functools.cache
def _with_dependencies(module: str) -> set[str]:
    """Return `module` and the project's modules that it imports, directly or not."""
    found, pending = set(), [module]
    while pending:
        name = pending.pop()
        if name in found or name not in sys.modules:
            continue
        found.add(name)
        for written, names in _PROJECT_IMPORT.findall(_source(name)):
            parent = resolve_name(written, sys.modules[name].__package__)
            pending += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    return found
