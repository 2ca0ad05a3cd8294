"""The players that weights make: the shipped ones, and those of a training run."""

from pathlib import Path
from typing import Any

from klondike_agents.interface import BatchedAgent
from klondike_agents.learned.effort import DEFAULT_EFFORT, MOST_EFFORT
from klondike_agents.learned.planner import Planner
from klondike_agents.learned.policy import PolicyPlayer
from klondike_agents.learned.shipped import (
    policy_weights,
    released_weights,
    second_opinion_weights,
    value_weights,
)
from klondike_agents.network.weights import Weights
from klondike_env.checks import check_integer
from klondike_env.rules import Rules


def ppo(draw: int, release: str | None = None) -> BatchedAgent:
    if release is not None:
        return PolicyPlayer(released_weights(release, "ppo", draw))
    return PolicyPlayer(policy_weights(draw))


def value(
    draw: int, passes: int | None, worry_back: bool, split_runs: bool, release: str | None = None
) -> BatchedAgent:
    return _planner(Rules(draw, passes, worry_back, split_runs), 0, release)


def lookahead(
    draw: int,
    passes: int | None,
    worry_back: bool,
    split_runs: bool,
    effort: int = DEFAULT_EFFORT,
    release: str | None = None,
) -> BatchedAgent:
    check_integer("effort", effort, 1, MOST_EFFORT)
    return _planner(Rules(draw, passes, worry_back, split_runs), effort, release)


def _planner(rules: Rules, effort: int, release: str | None) -> BatchedAgent:
    if release is not None:
        return Planner(released_weights(release, "value", rules.draw), effort)
    second = second_opinion_weights(rules) if effort else None
    return Planner(value_weights(rules), effort, second=second)


def load_weights(
    path: Path, effort: int = 0, network: Any = None, second_opinion: str | Path | None = None
) -> BatchedAgent:
    """A policy plays as `ppo` does. A value plays as `value`, or with `effort` as `lookahead`.

    `network` is the class, an instance or the `file.py:Class` of a user's own network.
    `second_opinion` is the file of another value, for `lookahead` to consult.
    """
    weights = Weights.read(path)
    if effort and weights.kind == "policy":
        raise ValueError(f"{path} holds a policy, which does not search, so it has no effort")
    if second_opinion is None:
        return player_of(weights, effort, network)
    if not effort:
        raise ValueError("only a value with an effort of 1 or more takes a second_opinion")
    return Planner(weights, effort, network, _read_second_opinion(Path(second_opinion), weights))


def _read_second_opinion(path: Path, first: Weights) -> Weights:
    if not path.is_file():
        raise ValueError(f"second_opinion must name a weights file, and there is none at {path}")
    second = Weights.read(path)
    second.check_rules(first.rules, str(path))
    if (second.kind, second.objective) != ("value", first.objective):
        raise ValueError(f"{path} does not hold a value with the objective {first.objective!r}")
    return second


def player_of(weights: Weights, effort: int = 0, network: Any = None) -> BatchedAgent:
    if weights.kind == "policy":
        return PolicyPlayer(weights, network)
    return Planner(weights, effort, network)
