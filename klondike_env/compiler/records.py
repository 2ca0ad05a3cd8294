"""Plain structs for kernels, declared like dataclasses and stored as NumPy records."""

import functools
from typing import Annotated, Any, Self, TypeAlias, cast, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Int8s: TypeAlias = NDArray[np.int8]
"""A NumPy array of int8, such as the mask in `info`."""
Bytes: TypeAlias = NDArray[np.uint8]
Int16s: TypeAlias = NDArray[np.int16]
Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
"""A NumPy array of int64, such as a batch of actions."""
Floats: TypeAlias = NDArray[np.float32]
"""A NumPy array of float32, such as a `"features"` observation."""
Bools: TypeAlias = NDArray[np.bool_]
"""A NumPy array of bools, such as the mask that an agent gets."""
Records: TypeAlias = NDArray[Any]
"""A NumPy array of records, as `Record.array` makes it."""


class Record:
    """The base class that declares a struct, which kernels receive by reference.

    A field is an `int`, `float` or `bool`, another record, or an array with its shape, as in
    `Annotated[Int8s, 7, 19]`. The class is never instantiated: it gives NumPy a dtype, and mypy the
    fields.

    Example:
        >>> class Counts(Record):
        ...     games: int
        ...     by_column: Annotated[Int64s, 7]
        >>> Counts.new().by_column.shape
        (7,)
    """

    @classmethod
    def array(cls, length: int) -> Records:
        """Return an array of `length` records, filled with zeros."""
        return np.zeros(length, _record_dtype(cast(Any, cls)))

    @classmethod
    def new(cls) -> Self:
        """Return one record, filled with zeros."""
        return cast(Self, cls.array(1)[0])


@functools.cache
def _record_dtype(record: Any) -> np.dtype[Any]:
    """Return a dtype whose fields can be read as attributes.

    NumPy forgets the alignment of such a dtype, so nested records use the plain `_dtype`.
    """
    return np.dtype((np.record, _dtype(record)))


@functools.cache
def _dtype(hint: Any) -> np.dtype[Any]:
    if get_origin(hint) is Annotated:
        array, *shape = get_args(hint)
        (item,) = get_args(get_args(array)[-1]) or get_args(array)
        return np.dtype((item, tuple(shape)))
    if issubclass(hint, Record):
        fields = get_type_hints(hint, include_extras=True)
        return np.dtype([(name, _dtype(field)) for name, field in fields.items()], align=True)
    return np.dtype(np.int64 if hint is int else hint)
