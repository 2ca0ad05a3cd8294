"""Keywords of public functions: one that is left out, and one that is unknown."""

import functools
import inspect
from collections.abc import Callable, Collection
from enum import Enum
from typing import Final, ParamSpec, TypeVar

from klondike_env.checks import unknown_name

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Unset(Enum):
    """The default of a keyword that changes nothing unless it is given, even as None."""

    UNSET = "UNSET"

    def __repr__(self) -> str:
        return self.name


UNSET: Final = Unset.UNSET


class UnknownKeywordError(TypeError, ValueError):
    """A TypeError as everywhere in Python, and a ValueError like any other bad argument of ours."""


def checks_keywords(
    kind: str, choices: Collection[str] | None = None
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Make a function answer an unknown keyword with an `UnknownKeywordError`.

    The message calls it an unknown `kind`, and lists `choices`, or the keyword-only parameters.
    """

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        known = inspect.signature(function).parameters
        listed = choices or [name for name, each in known.items() if each.kind is each.KEYWORD_ONLY]

        @functools.wraps(function)
        def checked(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            for name in kwargs:
                if name not in known:
                    raise UnknownKeywordError(
                        f"{function.__qualname__}() got an unexpected keyword argument {name!r} "
                        f"({unknown_name(kind, name, listed)})"
                    )
            return function(*args, **kwargs)

        return checked

    return decorate
