"""Checks of what users pass in. Each error names the value and what would be valid."""

import operator
from collections.abc import Collection, Iterable
from typing import Any


def check_integer(name: str, value: Any, lowest: int, highest: int) -> int:
    """`value` as a Python int. NumPy's integers and 0-d arrays pass; bools and floats do not."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not lowest <= number <= highest:
        raise ValueError(f"{name} must be an integer from {lowest} to {highest}, not {value!r}")
    return number


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if getattr(value, "ndim", 0) or value not in list(choices):
        raise ValueError(f"{name} must be one of {_listed(choices)}, not {value!r}")


def check_names(kind: str, names: Iterable[str], valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise ValueError(unknown_name(kind, name, valid))


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    return f"unknown {kind} {name!r}: choose from {_listed(valid)}"


def _listed(choices: Iterable[Any]) -> str:
    return ", ".join(map(repr, choices))
