"""Finding a user's code from `module:object` or `file.py:object`, and sending it to a worker."""

import importlib
import importlib.util
import sys
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import cloudpickle

from klondike_env.checks import InputError

_one_pickler = threading.Lock()


class CrashError(ValueError):
    """An agent or a user's module raised an exception, which is this error's `__cause__`.

    This is not an `InputError`, so the `klondike` command shows the traceback that locates the bug.
    """


def find_user_object(source: str) -> Any:
    """Import and return the object that `module:object` or `file.py:object` names."""
    place, name = source.rsplit(":", 1)
    module_name = _make_importable(place)
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        is_missing = isinstance(error, ModuleNotFoundError)
        kind = InputError if is_missing else CrashError
        raise kind(f"cannot load {source}: {type(error).__name__}: {error}") from error
    try:
        return attrgetter(name)(module)
    except AttributeError as error:
        raise InputError(f"cannot load {source}: {error}") from None


def _make_importable(place: str) -> str:
    """Put a module's folder on the path, and return the module's name.

    An installed command does not even have the working folder on its path.
    """
    file = Path(place).resolve() if place.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"cannot load {place}: there is no such file")
    folder = str(file.parent if file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    if file is None:
        return place
    if "." in file.stem:
        raise InputError(f"cannot load {place}: a module's name has no dot; rename the file")
    found = importlib.util.find_spec(file.stem)
    if found and Path(found.origin or "").resolve() != file:
        raise InputError(
            f"cannot load {place}: {file.stem} is already the name of {found.origin}; "
            "rename the file"
        )
    return file.stem


def file_of_code(source: str) -> str | None:
    """Return the file of a `module:object` that has been imported, or None."""
    module = source.rsplit(":", 1)[0]
    return module if module.endswith(".py") else getattr(sys.modules.get(module), "__file__", None)


@dataclass(frozen=True)
class WithCode:
    """Wraps `value` so that its pickle includes the code of a user's module.

    That is the module which holds `definition`, so a worker need not be able to import it.
    Unpickling gives `value` itself.
    """

    value: Any
    definition: Any

    def __call__(self) -> Any:
        return self.value()

    def __reduce__(self) -> tuple[Any, ...]:
        with _one_pickler, ExitStack() as stack:
            # A scheduler that passes this on does not have the module, so it pickles by value
            # anyway.
            if module := sys.modules.get(self.definition.__module__):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return cloudpickle.loads, (cloudpickle.dumps(self.value),)
