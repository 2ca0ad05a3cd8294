"""Training, evaluation, reports and the `klondike` command."""

from contextlib import nullcontext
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
    from klondike_training.viewing.advice import Advice, hint
    from klondike_training.viewing.plots import (
        plot_cards_left,
        plot_differences,
        plot_endings,
        plot_learning_curves,
        plot_scores,
        plot_win_rates,
    )
    from klondike_training.viewing.replays import Replay, replay
    from klondike_training.viewing.report import write_report
    from klondike_training.viewing.terminal_game import play

__all__ = [
    "Advice",
    "CardPolicy",
    "Replay",
    "Results",
    "ValidationCallback",
    "evaluate",
    "hint",
    "load_results",
    "play",
    "plot_cards_left",
    "plot_differences",
    "plot_endings",
    "plot_learning_curves",
    "plot_scores",
    "plot_win_rates",
    "print_results",
    "replay",
    "solve_deals",
    "train_ppo",
    "train_value",
    "write_report",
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
    "Advice": "viewing.advice",
    "hint": "viewing.advice",
    "plot_cards_left": "viewing.plots",
    "plot_differences": "viewing.plots",
    "plot_endings": "viewing.plots",
    "plot_learning_curves": "viewing.plots",
    "plot_scores": "viewing.plots",
    "plot_win_rates": "viewing.plots",
    "Replay": "viewing.replays",
    "replay": "viewing.replays",
    "write_report": "viewing.report",
    "play": "viewing.terminal_game",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from klondike_env.extras import needs_extra

    with needs_extra("train") if _MODULES[name].startswith("train.") else nullcontext():
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
