"""The weights that come with the package, and which of them play under which rules."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from klondike_env.rules import Rules
from ...network.weights import Weights

SHIPPED = Path(__file__).parent


def policy_weights(draw: int) -> Weights:
    """Return the shipped policy network for a draw."""
    return Weights.read(SHIPPED / f"ppo-draw{draw}.safetensors")


def value_weights(rules: Rules) -> Weights:
    """Return the value network that was trained on the nearest rules, set to play `rules`."""
    return replace(_nearest_value(rules), rules=rules)


def second_opinion_weights(rules: Rules) -> Weights | None:
    """Return the second network of the ensemble for `rules`, or None if none is shipped.

    It was trained on the same rules as `value_weights(rules)`.
    """
    trained = _nearest_value(rules).rules
    return next((each for each in _all("opinion") if each.rules == trained), None)


def _nearest_value(rules: Rules) -> Weights:
    return min(_all("value"), key=lambda each: _distance(each.rules, rules))


@cache
def _all(role: str) -> list[Weights]:
    return [Weights.read(path) for path in sorted(SHIPPED.glob(f"{role}-*.safetensors"))]


def _distance(trained: Rules, asked: Rules) -> tuple[bool, ...]:
    """Return the differences between two rule sets, with the one that matters most first."""
    return (
        trained.draw != asked.draw,
        (trained.passes is None) != (asked.passes is None),
        (trained.passes == 1) != (asked.passes == 1),
        trained.split_runs != asked.split_runs,
    )
