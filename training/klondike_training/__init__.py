"""Training, evaluation, reports and the `klondike` command."""

import sys
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from klondike_training.evaluation.demonstrations import Demonstrations, demonstrations
    from klondike_training.evaluation.results import Results, load_results, print_results
    from klondike_training.evaluation.run import evaluate
    from klondike_training.play.advice import Advice, hint
    from klondike_training.play.terminal_game import play
    from klondike_training.replay.replays import Replay, replay
    from klondike_training.report.page import write_report
    from klondike_training.report.plots import (
        plot_cards_left,
        plot_differences,
        plot_endings,
        plot_learning_curves,
        plot_scores,
        plot_win_rates,
    )
    from klondike_training.solving.run import solve_deals
    from klondike_training.train.callbacks import ValidationCallback
    from klondike_training.train.card_policy import CardPolicy
    from klondike_training.train.ppo import train_ppo
    from klondike_training.train.run import Run
    from klondike_training.train.value import train_value

__all__ = [
    "Advice",
    "CardPolicy",
    "Demonstrations",
    "Replay",
    "Results",
    "Run",
    "ValidationCallback",
    "demonstrations",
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
    "Demonstrations": "evaluation.demonstrations",
    "demonstrations": "evaluation.demonstrations",
    "Results": "evaluation.results",
    "evaluate": "evaluation.run",
    "load_results": "evaluation.results",
    "solve_deals": "solving.run",
    "Run": "train.run",
    "CardPolicy": "train.card_policy",
    "ValidationCallback": "train.callbacks",
    "train_ppo": "train.ppo",
    "train_value": "train.value",
    "print_results": "evaluation.results",
    "Advice": "play.advice",
    "hint": "play.advice",
    "plot_cards_left": "report.plots",
    "plot_differences": "report.plots",
    "plot_endings": "report.plots",
    "plot_learning_curves": "report.plots",
    "plot_scores": "report.plots",
    "plot_win_rates": "report.plots",
    "Replay": "replay.replays",
    "replay": "replay.replays",
    "write_report": "report.page",
    "play": "play.terminal_game",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from klondike_env.extras import needs_extra

    with needs_extra("train") if _MODULES[name].startswith("train.") else nullcontext():
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """Importing the folder `play` or `replay` must not replace the function of that name."""
        if not (name in _MODULES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
