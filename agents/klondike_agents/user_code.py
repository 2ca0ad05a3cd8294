"""Users' code: finding it from `module:object` or `file.py:object`, and telling it from ours."""

import importlib
import importlib.util
import pkgutil
import sys
from pathlib import Path
from typing import Any

_OUR_PACKAGES = ("klondike_env", "klondike_agents", "klondike_training")


def is_our_module(name: str) -> bool:
    return name.partition(".")[0] in _OUR_PACKAGES


def find_user_object(source: str) -> Any:
    try:
        return pkgutil.resolve_name(_make_importable(source))
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot load {source}: {type(error).__name__}: {error}") from error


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
