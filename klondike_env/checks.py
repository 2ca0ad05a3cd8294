"""Checks of what users pass in. Each error names the value and what would be valid."""

import operator
import reprlib
from collections.abc import Collection, Iterable, Iterator, Sized
from typing import Any, TypeVar

_Item = TypeVar("_Item")

_SHORT = reprlib.Repr()
_SHORT.maxlevel = 2
_SHORT.maxstring = _SHORT.maxother = 80


def quoted(value: object) -> str:
    """`repr(value)` for a message, shortened where it is long."""
    return _SHORT.repr(value)


def check_integer(name: str, value: Any, lowest: int, highest: int) -> int:
    """`value` as a Python int. NumPy's integers and 0-d arrays pass; bools and floats do not."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not lowest <= number <= highest:
        raise ValueError(
            f"{name} must be an integer from {lowest} to {highest}, not {quoted(value)}"
        )
    return number


def at_most(most: int, items: Iterable[_Item], message: str) -> Iterator[_Item]:
    """The items, with a ValueError for one too many: before the first, if they have a length."""
    # The length of a range can be too large for `len`.
    counted = items[: most + 1] if isinstance(items, range) else items
    if isinstance(counted, Sized) and len(counted) > most:
        raise ValueError(message)
    for count, item in enumerate(items):
        if count == most:
            raise ValueError(message)
        yield item


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if getattr(value, "ndim", 0) or value not in list(choices):
        raise ValueError(f"{name} must be one of {_listed(choices)}, not {quoted(value)}")


def check_names(kind: str, names: Iterable[str], valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise ValueError(unknown_name(kind, name, valid))


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    return f"unknown {kind} {quoted(name)}: choose from {_listed(valid)}"


def _listed(choices: Iterable[Any]) -> str:
    return ", ".join(map(repr, choices))
