"""The message for an optional dependency that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtraError(ImportError):
    """Names the command that installs what is missing."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports that only `klondike-env[extra]` provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{error.name} is not installed; run: pip install "klondike-env[{extra}]"'
        ) from error
