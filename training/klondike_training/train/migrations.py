"""Converts the checkpoints and SB3 zips that earlier releases stored, as they are read.

A zip names `klondike_training.train.card_policy.CardPolicy`, so that class must keep its place.
"""

import sys
from collections.abc import Mapping
from typing import Any

import torch

from klondike_agents.network.migrations import upgrade_small

# Releases 0.1.0 and 0.2.0 had a trainer that searched. It played with the weights under this
# prefix.
_AVERAGE = "average.module."


def upgrade_checkpoint(
    weights: dict[str, Any], states: dict[int, Any], model: Any, optimizer: Any
) -> tuple[dict[str, Any], dict[int, Any]]:
    """Return the model's tensors and the optimizer's state for each parameter, in today's form."""
    if f"{_AVERAGE}pool" in weights:
        note = "The search trainer is gone: the afterstate trainer goes on from this run's weights."
        print(note, file=sys.stderr)
        weights, states = _under(_AVERAGE, weights), {}
    if any("momentum" in each for each in states.values()):
        parameters = _ordered(optimizer)
    else:  # a checkpoint of plain Adam lists its states in the model's order
        parameters = list(model.parameters())
    if _is_version_1(weights, model):
        weights, states = _padded(weights), _padded_states(states, model, parameters)
    known = {parameters[index]: state for index, state in states.items()}
    for matrices in known.keys() & getattr(optimizer, "inner", ()):
        if "exp_avg" in (state := known[matrices]):  # our own PPO loop once used plain Adam
            known[matrices] = {"momentum": state["exp_avg"], "step": state["step"]}
    return weights, {at: known[x] for at, x in enumerate(_ordered(optimizer)) if x in known}


def _ordered(optimizer: Any) -> list[Any]:
    return [each for group in optimizer.param_groups for each in group["params"]]


def stored_layers(keywords: dict[str, Any]) -> int | None:
    """Remove and return `rounds`, the old name for `layers`, from a zip's `policy_kwargs`."""
    layers: int | None = keywords.pop("rounds", None)
    return layers


def upgrade_policy(state: Mapping[str, Any], network: Any) -> Mapping[str, Any]:
    """Return a `CardPolicy`'s tensors with the version of its features, which old zips lack."""
    if "network_version" in state:
        return state
    weights = _under("network.", state)
    version = 1 if _is_version_1(weights, network) else 2
    padded = _padded(weights) if version == 1 else weights
    return {"network_version": torch.tensor(version)} | {f"network.{n}": padded[n] for n in padded}


def upgrade_optimizer(network: Any, optimizer: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """Return the stored state of a `CardPolicy`'s optimizer, padded to fit today's network."""
    (ours, *_), (its, *_) = optimizer.state_dict()["param_groups"], stored["param_groups"]
    if len(its["params"]) != len(ours["params"]) - 1 or not hasattr(network, "message_biases"):
        return stored
    states = _padded_states(stored["state"], network, _ordered(optimizer))
    return {"state": states, "param_groups": [its | {"params": ours["params"]}]}


def _under(prefix: str, tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}


def _is_version_1(weights: Mapping[str, Any], model: Any) -> bool:
    return type(model).__name__ == "SmallNetwork" and "summary_weights" not in weights


def _padded(weights: Mapping[str, Any]) -> dict[str, Any]:
    arrays = upgrade_small({name: tensor.numpy(force=True) for name, tensor in weights.items()})
    return {name: weights["pool"].new_tensor(array) for name, array in arrays.items()}


def _padded_states(states: dict[int, Any], model: Any, parameters: list[Any]) -> dict[int, Any]:
    """Pad the optimizer's moments with zeros, and renumber them around `summary_weights`."""
    kept = [index for index, each in enumerate(parameters) if each is not model.summary_weights]
    for index, state in states.items():
        for name, moment in state.items():
            if getattr(moment, "ndim", 0):
                state[name] = moment.new_zeros(parameters[kept[index]].shape)
                state[name][: len(moment)] = moment
    return {kept[index]: state for index, state in states.items()}
