"""From weights to something that runs them."""

from collections.abc import Callable
from typing import Any, TypeAlias

from klondike_agents.network.architectures import compiled_class, find_definition, is_at_hand
from klondike_agents.network.weights import Weights
from klondike_env.compiler.records import Floats, Records
from klondike_env.extras import needs_extra

# An array of `Features` -> values `[batch]` and logits `[batch, actions]`. For one thread.
Network: TypeAlias = Callable[[Records], tuple[Floats, Floats]]


def build_network(weights: Weights, definition: Any = None) -> Network:
    """`definition` is the user's class, instance or `file.py:Class`, if the weights need one."""
    compiled = compiled_class(weights.architecture)
    if compiled and definition is None:
        network: Network = compiled(weights.arrays)
        return network
    if definition is None and not is_at_hand(weights.architecture):
        raise ValueError(
            f"these weights are for the network {weights.architecture}, which is neither imported "
            "nor in this folder; name it with the option network=FILE.py:CLASS"
        )
    with needs_extra("train"):
        from klondike_agents.network.pytorch.running import ModuleNetwork, build_module

    found = find_definition(weights.architecture if definition is None else definition)
    sizes = weights.sizes if isinstance(found, type) else {}
    module = build_module(found, weights.kind == "policy", weights.network_version, sizes)
    return ModuleNetwork(module, weights.arrays)
