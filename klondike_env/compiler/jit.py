"""The `@kernel` decorator, which compiles a function with Numba."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.core import event

from .cache import is_our_module
from .numba_internals import dispatcher

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function with Numba when it is first called.

    A kernel releases the GIL. It cannot allocate memory, so callers pass in the buffers to fill.
    Neither its arguments nor its indices are checked.

    Args:
        function: A function that Numba's nopython mode can compile.

    Returns:
        A function that both Python and other kernels can call.

    Example:
        ```python
        @kernel
        def cards_up(state: State) -> int:
            return count_bits(state.foundations)
        ```
    """
    return cast(Function, dispatcher(function, inline=False))


def inlined_kernel(function: Function) -> Function:
    """Like `kernel`, but copy the code into each caller. It runs faster and compiles slower."""
    return cast(Function, dispatcher(function, inline=True))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Prints one notice in each process, to explain the wait when a kernel is not in the cache."""

    shown = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.shown and is_our_module(module):
            self.shown = True
            print("klondike-env: compiling for this machine, please wait...", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
