"""Compiled code on disk, named by all that it was made from, so that it cannot go stale.

Paths and dates are no part of a name: installations with the same sources share their code. Each
entry is one file, which appears whole or not at all, so processes need no lock.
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
    """Where a kernel's entries belong, or None if its sources cannot vouch for its code.

    That is so for a closure, after a reload, and outside the project, whose imports alone are
    followed. Each source is read once, so ask as soon as the kernel is defined.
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
    """Raises if the file is damaged, which gzip's checksum shows before its code can run."""
    content = gzip.decompress(path.read_bytes())
    with suppress(OSError):  # it may be another user's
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
    """Drop the folders that nothing has used for a month, as when their sources are gone."""
    for folder in root.glob("klondike_*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(folder)


def _root() -> Path:
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return (Path(base) if base else Path.home() / ".cache").absolute() / "klondike-env"


@functools.cache
def _sources_digest(module: str) -> str:
    """Of all that `module` draws on: a kernel bakes in other files' kernels and constants."""
    return digest(*((name, _source(name)) for name in sorted(_with_dependencies(module))))


@functools.cache
def _source(module: str) -> str:
    return Path(getattr(sys.modules[module], "__file__", None) or "").read_text(encoding="utf-8")


def _is_reloaded(module: str) -> bool:
    spec = getattr(sys.modules.get(module), "__spec__", None)  # a new one for each load
    return _first_specs.setdefault(module, spec) is not spec


@functools.cache
def _with_dependencies(module: str) -> set[str]:
    """`module` and the project's modules that it imports, directly or not."""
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
