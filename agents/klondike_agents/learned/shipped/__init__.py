"""The weights that come with the package, and which of them play under which rules."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from klondike_env.rules import Rules
from ...network.weights import Weights

SHIPPED = Path(__file__).parent


def policy_weights(rules: Rules) -> Weights:
    """Return the policy network that was trained on the nearest rules, set to play `rules`."""
    return _suited("ppo", rules)[0]


def value_weights(rules: Rules) -> Weights:
    """Return the value network that was trained on the nearest rules, set to play `rules`."""
    return _suited("value", rules)[0]


def second_opinion_weights(rules: Rules) -> Weights | None:
    """Return the second network of the ensemble for `rules`, or None if none is shipped."""
    return next(iter(_suited("opinion", rules)), None)


def _suited(role: str, rules: Rules) -> list[Weights]:
    """Return the weights for this draw and limit on passes, best first, set to play `rules`.

    A network for just this limit comes before one for any limit. The rule on splitting runs breaks
    ties, and the rule on worrying back changes too few moves to matter.
    """
    suited = [
        each
        for each in _all(role)
        if each.rules.draw == rules.draw and each.knows_limit(rules.passes)
    ]
    suited.sort(key=lambda each: (each.any_pass_limit, each.rules.split_runs != rules.split_runs))
    return [replace(each, rules=rules, any_pass_limit=False) for each in suited]


@cache
def _all(role: str) -> list[Weights]:
    return [Weights.read(path) for path in sorted(SHIPPED.glob(f"{role}-*.safetensors"))]
