"""Calling kernels from Python: without Numba's look at each argument, and one thread at a time."""

import pkgutil
import threading
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

import numba
from numba.extending import is_jitted

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Specialised(Generic[Parameters, Result]):
    """A kernel, for a caller that makes all the arguments itself.

    Every call must have the types of the first, down to each array's dtype, dimensions and layout.
    Others corrupt memory. It must be defined at the top of a module, where a copy or a pickle
    finds it again. A plain function is called as it is.
    """

    def __init__(self, kernel: Callable[Parameters, Result]) -> None:
        self._kernel = kernel

    def call(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        """This body runs once, and leaves the compiled code in its place."""
        kernel: Any = self._kernel
        code = kernel.compile(tuple(map(numba.typeof, arguments))) if is_jitted(kernel) else kernel
        vars(self)["call"] = code
        return self.call(*arguments, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        """By name: compiled code has no pickle, and a kernel's own would lose its cache."""
        if not is_jitted(self._kernel):
            return Specialised, (self._kernel,)
        return _named, (f"{self._kernel.__module__}:{self._kernel.__name__}",)


def _named(name: str) -> Specialised[..., Any]:
    return Specialised(pkgutil.resolve_name(name))


class Lock(type(threading.RLock())):  # type: ignore[misc]
    """Reentrant. A copy, or a pickle, is a new lock that nobody holds."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()
