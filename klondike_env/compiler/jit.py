"""The `@kernel` decorator."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.core import event

from .cache import is_our_module
from .numba_internals import dispatcher

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on its first call. It releases the GIL, and cannot allocate.

    Callers pass in the buffers to fill. Its arguments are not checked, nor are its indices.
    """
    return cast(Function, dispatcher(function, inline=False))


def inlined_kernel(function: Function) -> Function:
    """A kernel that is always copied into its callers, which runs faster and compiles slower."""
    return cast(Function, dispatcher(function, inline=True))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once in a process, when a kernel is not in the cache."""

    shown = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.shown and is_our_module(module):
            self.shown = True
            print("klondike-env: compiling for this machine, please wait...", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
