"""Checkpoints and SB3 zips as earlier releases stored them, put in today's terms on reading.

A zip names `klondike_training.train.card_policy.CardPolicy`, which must therefore stay there.
"""

import sys
from collections.abc import Mapping
from typing import Any

_AVERAGE = "average.module."  # the weights that the search trainer played with, in its checkpoints


def upgrade_checkpoint(
    weights: dict[str, Any], states: dict[int, Any], model: Any, optimizer: Any
) -> tuple[dict[str, Any], dict[int, Any]]:
    """The model's tensors, and the optimizer's states by parameter."""
    if f"{_AVERAGE}pool" in weights:
        note = "The search trainer is gone: the afterstate trainer goes on from this run's weights."
        print(note, file=sys.stderr)
        weights, states = _under(_AVERAGE, weights), {}
    if any("momentum" in each for each in states.values()):
        parameters = _ordered(optimizer)
    else:  # those of Adam alone are in the model's order
        parameters = list(model.parameters())
    if _is_version_1(weights, model):
        weights, states = _padded(weights), _padded_states(states, model, parameters)
    known = {parameters[index]: state for index, state in states.items()}
    for matrices in known.keys() & getattr(optimizer, "inner", ()):
        if "exp_avg" in (state := known[matrices]):  # our own PPO had no Muon
            known[matrices] = {"momentum": state["exp_avg"], "step": state["step"]}
    return weights, {at: known[x] for at, x in enumerate(_ordered(optimizer)) if x in known}


def _ordered(optimizer: Any) -> list[Any]:
    return [each for group in optimizer.param_groups for each in group["params"]]


def stored_layers(keywords: dict[str, Any]) -> int | None:
    """Takes the layers out of the `policy_kwargs` of a zip that has them under their old name."""
    layers: int | None = keywords.pop("rounds", None)
    return layers


def upgrade_policy(state: Mapping[str, Any], network: Any) -> Mapping[str, Any]:
    """The tensors of a `CardPolicy`, which did not say which features it was trained with."""
    import torch

    if "network_version" in state:
        return state
    weights = _under("network.", state)
    version = 1 if _is_version_1(weights, network) else 2
    padded = _padded(weights) if version == 1 else weights
    return {"network_version": torch.tensor(version)} | {f"network.{n}": padded[n] for n in padded}


def upgrade_optimizer(network: Any, optimizer: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """That of a `CardPolicy`."""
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
    from klondike_agents.migrations import upgrade_small

    arrays = upgrade_small({name: tensor.numpy(force=True) for name, tensor in weights.items()})
    return {name: weights["pool"].new_tensor(array) for name, array in arrays.items()}


def _padded_states(states: dict[int, Any], model: Any, parameters: list[Any]) -> dict[int, Any]:
    kept = [index for index, each in enumerate(parameters) if each is not model.summary_weights]
    for index, state in states.items():
        for name, moment in state.items():
            if getattr(moment, "ndim", 0):
                state[name] = moment.new_zeros(parameters[kept[index]].shape)
                state[name][: len(moment)] = moment
    return {kept[index]: state for index, state in states.items()}
