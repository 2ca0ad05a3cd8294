"""Checks of what users pass in. Each error names the value and says what would be valid."""

import inspect
import json
import operator
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from dataclasses import MISSING, fields
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_Function = TypeVar("_Function", bound=Callable[..., Any])

_SHORT = reprlib.Repr()
_SHORT.maxlevel = 2
_SHORT.maxstring = _SHORT.maxother = 80


class InputError(ValueError):
    """A mistake in an argument, an option or a file, as opposed to a bug.

    The message names the cause, so the `klondike` command prints it without a traceback.

    Example:
        >>> from klondike_env import Rules
        >>> try:
        ...     Rules(draw=2)
        ... except InputError as error:
        ...     print(error)
        draw must be one of 1, 3, not 2
    """


def quoted(value: object) -> str:
    """Return `repr(value)` for use in a message, shortened if it is long."""
    return _SHORT.repr(value)


def check_integer(name: str, value: Any, lowest: int, highest: int) -> int:
    """Return `value` as a Python int, or raise unless it is from `lowest` to `highest`.

    NumPy's integers and 0-d arrays are accepted. Bools and floats are not.
    """
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not lowest <= number <= highest:
        raise InputError(
            f"{name} must be an integer from {lowest} to {highest}, not {quoted(value)}"
        )
    return number


def at_most(most: int, items: Iterable[_Item], message: str) -> Iterator[_Item]:
    """Yield the items, but raise an InputError with `message` if there are more than `most`.

    If `items` has a length, the error comes before the first item.
    """
    # The length of a range can be too large for `len`.
    counted = items[: most + 1] if isinstance(items, range) else items
    if isinstance(counted, Sized) and len(counted) > most:
        raise InputError(message)
    for count, item in enumerate(items):
        if count == most:
            raise InputError(message)
        yield item


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise an InputError unless `value` is one of `choices`."""
    if getattr(value, "ndim", 0) or value not in list(choices):
        raise InputError(f"{name} must be one of {_listed(choices)}, not {quoted(value)}")


def check_names(kind: str, names: Iterable[str], valid: Collection[str]) -> None:
    """Raise an InputError for the first of `names` that is not in `valid`."""
    for name in names:
        if name not in valid:
            raise InputError(f"unknown {kind} {quoted(name)}: choose from {_listed(valid)}")


def _listed(choices: Iterable[Any]) -> str:
    return ", ".join(map(repr, choices))


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into an error that says to install `klondike-env[extra]`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(
            f'{error.name} is not installed; run: pip install "klondike-env[{extra}]"'
        ) from error


def parse_options(options: Iterable[str]) -> dict[str, Any]:
    """Parse texts such as `effort=4` into a dict.

    Each value is read as a number, as JSON, or as `true`, `false` or `none`. Otherwise it is text.
    """
    values: dict[str, Any] = {}
    for option in options:
        name, equals, text = option.partition("=")
        if not equals:
            raise InputError(f"an option is NAME=VALUE, not {quoted(option)}")
        if values.setdefault(name, value := _parse_value(text)) not in [value]:
            raise InputError(f"{quoted(name)} is given two values")
    return values


def _parse_value(text: str) -> Any:
    for parse in (int, float, json.loads):
        with suppress(ValueError):
            return parse(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def with_keywords(*kinds: Any) -> Callable[[_Function], _Function]:
    """Make a decorator that spells out a function's `**keywords` in its signature.

    The keywords are the fields, with defaults, of the dataclasses in `kinds`. This is only for
    `help` and for completion: calls are not affected.
    """

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        listed = [
            inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
            for kind in kinds
            for each in fields(kind)
            if each.default is not MISSING
        ]
        function.__signature__ = signature.replace(parameters=[*own, *listed])
        return function

    return decorate
