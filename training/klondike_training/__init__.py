"""Training, evaluation, reports and the `klondike` command."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from klondike_training.evaluation.printing import print_results
    from klondike_training.evaluation.results import Results, load_results
    from klondike_training.evaluation.run import evaluate

__all__ = [
    "Results",
    "evaluate",
    "load_results",
    "print_results",
]

# Each is imported on first use, so that `klondike --help` needs neither Numba nor torch.
_MODULES = {
    "Results": "evaluation.results",
    "evaluate": "evaluation.run",
    "load_results": "evaluation.results",
    "print_results": "evaluation.printing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
