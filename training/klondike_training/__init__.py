"""Training, evaluation, reports and the `klondike` command."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from klondike_training.evaluation.printing import print_results
    from klondike_training.evaluation.results import Results, load_results
    from klondike_training.evaluation.run import evaluate
    from klondike_training.solving.run import solve_deals
    from klondike_training.train.callbacks import ValidationCallback
    from klondike_training.train.card_policy import CardPolicy
    from klondike_training.train.ppo import train_ppo
    from klondike_training.train.value import train_value

__all__ = [
    "CardPolicy",
    "Results",
    "ValidationCallback",
    "evaluate",
    "load_results",
    "print_results",
    "solve_deals",
    "train_ppo",
    "train_value",
]

# Each is imported on first use, so that `klondike --help` needs neither Numba nor torch.
_MODULES = {
    "Results": "evaluation.results",
    "evaluate": "evaluation.run",
    "load_results": "evaluation.results",
    "solve_deals": "solving.run",
    "CardPolicy": "train.card_policy",
    "ValidationCallback": "train.callbacks",
    "train_ppo": "train.ppo",
    "train_value": "train.value",
    "print_results": "evaluation.printing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
