"""Helpers for calling kernels from Python: a call with less overhead, and a lock that pickles."""

import pkgutil
import threading
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

import numba
from numba.extending import is_jitted

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Specialised(Generic[Parameters, Result]):
    """Calls a kernel without Numba's check of each argument's type, which makes short calls faster.

    Use it only where the caller makes all the arguments itself. Every call must have the types of
    the first, down to each array's dtype, dimensions and layout; other types corrupt memory. The
    kernel must be defined at the top level of a module, so that a copy or a pickle can find it
    again. A plain Python function is simply called.
    """

    def __init__(self, kernel: Callable[Parameters, Result]) -> None:
        self._kernel = kernel

    def call(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        """Call the kernel. The first call replaces this method with the compiled code."""
        kernel: Any = self._kernel
        code = kernel.compile(tuple(map(numba.typeof, arguments))) if is_jitted(kernel) else kernel
        vars(self)["call"] = code
        return self.call(*arguments, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle by name. Compiled code cannot be pickled, and a pickled kernel loses its cache."""
        if not is_jitted(self._kernel):
            return Specialised, (self._kernel,)
        return _named, (f"{self._kernel.__module__}:{self._kernel.__name__}",)


def _named(name: str) -> Specialised[..., Any]:
    return Specialised(pkgutil.resolve_name(name))


class Lock(type(threading.RLock())):  # type: ignore[misc]
    """A reentrant lock that can be copied or pickled. The copy is a new lock that nobody holds."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()
