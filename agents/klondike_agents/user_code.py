"""Users' code: finding it from `module:object` or `file.py:object`, and sending it to a worker."""

import importlib
import importlib.util
import pkgutil
import sys
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from klondike_env.checks import InputError

_one_pickler = threading.Lock()


def find_user_object(source: str) -> Any:
    try:
        return pkgutil.resolve_name(_make_importable(source))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {source}: {type(error).__name__}: {error}") from error


def _make_importable(source: str) -> str:
    """Put the module's folder on the path: an installed command lacks even the current one."""
    module, name = source.rsplit(":", 1)
    file = Path(module).resolve(strict=True) if module.endswith(".py") else None
    folder = str(file.parent if file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    if file:
        module = file.stem
        found = importlib.util.find_spec(module)
        if found and Path(found.origin or "").resolve() != file:
            raise ImportError(f"{module} is already the name of {found.origin}; rename the file")
    return f"{module}:{name}"


def file_of_code(source: str) -> str | None:
    """The file of a `module:object` that has been loaded."""
    module = source.rsplit(":", 1)[0]
    return module if module.endswith(".py") else getattr(sys.modules.get(module), "__file__", None)


@dataclass(frozen=True)
class WithCode:
    """Pickles as `value`, with the code of a user's class, for a worker that cannot import it."""

    value: Any
    definition: Any

    def __call__(self) -> Any:
        return self.value()

    def __reduce__(self) -> tuple[Any, ...]:
        with _one_pickler, ExitStack() as stack:
            # A scheduler, which passes it on, lacks the module, and so pickles by value anyway.
            if module := sys.modules.get(self.definition.__module__):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return cloudpickle.loads, (cloudpickle.dumps(self.value),)
