"""The networks that have names, and how to find a user's own."""

import pkgutil
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from klondike_agents.user_code import find_user_object
from klondike_env.extras import needs_extra


@dataclass(frozen=True)
class Architecture:
    """Each is named as `module:Class`, and imported only when it is needed."""

    definition: str  # the `nn.Module`, which is all that training and play need
    sizes: dict[str, int]  # its keywords, with their defaults
    compiled: str | None = None  # the forward pass without torch, which lets it ship


ARCHITECTURES = {
    "small": Architecture(
        "klondike_agents.network.pytorch.small:SmallNetwork",
        {"layers": 2},
        "klondike_agents.network.small:CompiledSmall",
    ),
    "wide": Architecture(
        "klondike_agents.network.pytorch.wide:WideNetwork",
        {"layers": 4, "width": 128},
        "klondike_agents.network.wide:CompiledWide",
    ),
}


def compiled_class(architecture: str) -> Any:
    """The class that runs the architecture without torch, or None."""
    named = ARCHITECTURES.get(architecture)
    return pkgutil.resolve_name(named.compiled) if named and named.compiled else None


def find_definition(network: Any) -> Any:
    """The class, or the instance, for a name or a `file.py:Class` that the user gave."""
    if not isinstance(network, str):
        return network
    if network in ARCHITECTURES:
        with needs_extra("train"):
            return pkgutil.resolve_name(ARCHITECTURES[network].definition)
    if ":" not in network:
        names = ", ".join(ARCHITECTURES)
        raise ValueError(f"unknown network {network!r}; expected {names}, or file.py:Class")
    return find_user_object(network)


def architecture_of(definition: Any) -> str:
    """What weights record of a class or an instance: its name with us, or `module:Class`."""
    kind = definition if isinstance(definition, type) else type(definition)
    reference = f"{kind.__module__}:{kind.__qualname__}"
    names = {each.definition: name for name, each in ARCHITECTURES.items()}
    return names.get(reference, reference)


def is_at_hand(architecture: str) -> bool:
    """Whether an architecture that a file names is ours, imported, or in the working folder.

    Nothing else is imported unless the user names it, so that weights cannot run foreign code.
    """
    if architecture in ARCHITECTURES:
        return True
    module, _, name = architecture.partition(":")
    if not (name.isidentifier() and all(map(str.isidentifier, module.split(".")))):
        return False
    if module in sys.modules:
        return name in vars(sys.modules[module])
    file = Path(f"{module}.py")
    return file.is_file() and bool(re.search(rf"^class {name}\b".encode(), file.read_bytes(), re.M))
