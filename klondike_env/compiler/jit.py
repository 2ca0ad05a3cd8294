"""The `@kernel` decorator: Numba's options, and a disk cache that cannot go stale."""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event, types
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_PROJECT_IMPORT = re.compile(r"^from (klondike_[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call. It releases the GIL, and cannot allocate.

    Without allocation there are no reference counts, which would otherwise cost more than
    most of these small functions do. Callers pass in the buffers to fill.
    """
    return _compiled(function, inline=False)


def inlined_kernel(function: Function) -> Function:
    """A kernel that is always copied into its callers, which runs faster and compiles slower."""
    return _compiled(function, inline=True)


def _compiled(function: Function, inline: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    entry = _Entry(function, targetoptions=_OPTIONS)
    entry.inline = inline
    return cast(Function, _cached(entry, "entry"))


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels call it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Constant arguments would each get a compilation of their own."""
        return super().get_call_template([types.unliteral(arg) for arg in args], kws)


class _Entry(CPUDispatcher):  # type: ignore[misc]
    """A kernel as Python calls it.

    The code that unpacks Python's arguments is slow to compile, and most kernels never need
    it. So other kernels are given a copy without that code.
    """

    inline = False  # whether that copy is forced into its callers

    @functools.cached_property
    def _callee(self) -> Any:
        options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": self.inline}
        return _cached(_Callee(self.py_func, targetoptions=options), "callee")

    @property
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads without setting up the compiler, which would double the time to the first step."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
        return None  # the cache could not be read


def _cached(dispatcher: Any, subfolder: str) -> Any:
    if folder := cache_folder(dispatcher.py_func.__module__):
        # Numba reads this setting once, as a cache is made; other code keeps its own.
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder / subfolder)
        try:
            dispatcher._cache = _QuickCache(dispatcher.py_func)
        finally:
            numba.config.CACHE_DIR = usual
    return dispatcher


@functools.cache
def cache_folder(module: str) -> Path | None:
    """Where the kernels of `module` are cached, or None if that place is not writable.

    Numba checks only a kernel's own file, though it bakes in the kernels and constants of
    others. So the folder is named by a digest of every source that the module draws on.
    """
    digest = hashlib.sha256(f"boundscheck={numba.config.BOUNDSCHECK}".encode())
    try:
        for name in sorted(_with_dependencies(module)):
            digest.update(_source(name).encode())
        folder = _cache_root() / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # the latter: no home directory
        return None
    return folder if os.access(folder, os.W_OK) else None


def _cache_root() -> Path:
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return (Path(base) if base else Path.home() / ".cache") / "klondike-env"


@functools.cache
def _source(module: str) -> str:
    return Path(getattr(sys.modules[module], "__file__", "")).read_text(encoding="utf-8")


def _with_dependencies(module: str) -> set[str]:
    """`module` and the project's modules that it imports, directly or not."""
    found, pending = set(), [module]
    while pending:
        name = pending.pop()
        if name in found or name not in sys.modules:
            continue
        found.add(name)
        for parent, names in _PROJECT_IMPORT.findall(_source(name)):
            pending += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    return found


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once in a process, when a kernel is not in the cache."""

    shown = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.shown and module.startswith("klondike_"):
            self.shown = True
            print("klondike-env: compiling for this machine, please wait...", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
