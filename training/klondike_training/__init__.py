"""Training, evaluation, reports and the `klondike` command."""

from contextlib import nullcontext
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .evaluation.demonstrations import Demonstrations as Demonstrations
    from .evaluation.demonstrations import demonstrations as demonstrations
    from .evaluation.results import Results as Results
    from .evaluation.results import load_results as load_results
    from .evaluation.results import print_results as print_results
    from .evaluation.run import evaluate as evaluate
    from .replays.replays import Replay as Replay
    from .replays.replays import replay as replay
    from .report.page import write_report as write_report
    from .report.plots import plot_cards_left as plot_cards_left
    from .report.plots import plot_differences as plot_differences
    from .report.plots import plot_endings as plot_endings
    from .report.plots import plot_learning_curves as plot_learning_curves
    from .report.plots import plot_scores as plot_scores
    from .report.plots import plot_win_rates as plot_win_rates
    from .reviews.findings import Review as Review
    from .reviews.reviewing import review as review
    from .solving import solve_deals as solve_deals
    from .terminal.advice import Advice as Advice
    from .terminal.advice import hint as hint
    from .terminal.terminal_game import play as play
    from .tracking.callbacks import ValidationCallback as ValidationCallback
    from .tracking.run import Run as Run
    from .train.card_policy import CardPolicy as CardPolicy
    from .train.ppo import train_ppo as train_ppo
    from .train.value import train_value as train_value


# Each is imported on first use, so that `klondike --help` needs neither Numba nor torch.
_MODULES = {
    "Demonstrations": "evaluation.demonstrations",
    "demonstrations": "evaluation.demonstrations",
    **dict.fromkeys(("Results", "load_results", "print_results"), "evaluation.results"),
    "evaluate": "evaluation.run",
    "Replay": "replays.replays",
    "replay": "replays.replays",
    "write_report": "report.page",
    **dict.fromkeys(("plot_cards_left", "plot_differences", "plot_endings"), "report.plots"),
    **dict.fromkeys(("plot_learning_curves", "plot_scores", "plot_win_rates"), "report.plots"),
    "Review": "reviews.findings",
    "review": "reviews.reviewing",
    "solve_deals": "solving",
    "Advice": "terminal.advice",
    "hint": "terminal.advice",
    "play": "terminal.terminal_game",
    "ValidationCallback": "tracking.callbacks",
    "Run": "tracking.run",
    "CardPolicy": "train.card_policy",
    "train_ppo": "train.ppo",
    "train_value": "train.value",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from klondike_env.checks import needs_extra

    with needs_extra("train") if _MODULES[name].startswith(("train", "track")) else nullcontext():
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
