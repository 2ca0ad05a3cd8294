"""The players that weights make: the shipped ones, and those of a training run."""

from pathlib import Path
from typing import Any

from klondike_agents.interface import BatchedAgent
from klondike_agents.learned.planner import DEFAULT_EFFORT, MOST_EFFORT, Planner
from klondike_agents.learned.policy import PolicyPlayer
from klondike_agents.learned.shipped import policy_weights, released_weights, value_weights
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
    return Planner(value_weights(rules), effort)


def load_weights(path: Path, effort: int = 0, network: Any = None) -> BatchedAgent:
    """A policy plays as `ppo` does. A value plays as `value`, or with `effort` as `lookahead`.

    `network` is the class, an instance or the `file.py:Class` of a user's own network.
    """
    weights = Weights.read(path)
    if effort and weights.kind == "policy":
        raise ValueError(f"{path} holds a policy, which does not search, so it has no effort")
    return player_of(weights, effort, network)


def player_of(weights: Weights, effort: int = 0, network: Any = None) -> BatchedAgent:
    if weights.kind == "policy":
        return PolicyPlayer(weights, network)
    return Planner(weights, effort, network)
