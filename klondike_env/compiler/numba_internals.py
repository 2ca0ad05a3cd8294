"""The code that depends on Numba's private classes. Check it at each release of Numba.

It provides three things that `numba.njit` does not:

- A kernel is compiled once for all constant arguments, rather than once for each value.
- A kernel that only other kernels call gets no wrapper for Python, which is slow to compile.
- The cache survives a half-written file or a full disk.
"""

import contextlib
import functools
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import types
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from . import cache

HAS_WIDE_REGISTERS = "+avx512f" in get_host_cpu_features()

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # allocating is an error, and no references are counted
}


def dispatcher(function: Callable[..., Any], inline: bool) -> Any:
    """Wrap `function`, so that it is compiled on its first call with each set of types."""
    if numba.config.DISABLE_JIT:
        return function
    entry = _cached(_Entry(function, targetoptions=_OPTIONS))
    entry.inline = inline
    return entry


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels call it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Treat constants as ordinary values, or each would get a compilation of its own."""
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
        return _cached(_Callee(self.py_func, targetoptions=options))

    @property
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_


def _cached(kernel: Any) -> Any:
    if cache.folder_for(kernel.py_func):
        kernel._cache = _Cache(kernel.py_func, kernel.targetoptions)
    return kernel


class _Cache(NullCache):  # type: ignore[misc]
    """Numba's interface to our cache. A failure to load is a miss, and one to save is ignored."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._variant = (function.__code__.co_firstlineno, sorted(options.items()))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # This is the only part of the compiler's slow set-up that loaded code needs.
        rtsys.initialize(context)
        with contextlib.suppress(Exception):
            saved_for, parts = pickle.loads(cache.read_entry(self._path(signature, context)))
            if saved_for == signature:  # different types may print alike
                return CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if (
            result.library.has_dynamic_globals
        ):  # it holds addresses that are valid only in this process
            return
        with contextlib.suppress(Exception):
            content = serialize.dumps((signature, result._reduce()))
            cache.write_entry(self._path(signature, result.target_context), content)

    def _path(self, signature: Any, context: Any) -> Path:
        folder = cache.folder_for(self._function)
        if folder is None:
            raise LookupError("a source has been reloaded")
        processor = context.codegen().magic_tuple()
        versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
        settings = (numba.config.BOUNDSCHECK, numba.config.OPT)
        key = cache.digest(self._variant, signature, processor, versions, settings)
        return folder / f"{self._function.__name__}-{key}.nbc"
