"""Weights files, and the architectures that they name: one of ours, or a user's own class."""

import hashlib
import json
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from klondike_env.checks import InputError, check_choice, needs_extra
from klondike_env.compiler.records import Floats, Records
from klondike_env.encoders.features import OBSERVATION_VERSION
from klondike_env.rules import Rules, check_same_rules
from ..user_code import find_user_object
from .features import NETWORK_VERSION
from .migrations import told_up_to_three_passes, upgrade_weights


@dataclass(frozen=True)
class _Named:
    """One of our architectures. Its classes are named as `module:Class`, and imported on demand."""

    definition: str  # the `nn.Module`, which is enough to train it and to play with it
    sizes: dict[str, int]  # the module's keywords, with their defaults
    compiled: str | None = None  # the forward pass in Numba, which plays without PyTorch


ARCHITECTURES = {
    "small": _Named(
        "klondike_agents.network.pytorch.modules:SmallNetwork",
        {"layers": 2},
        "klondike_agents.network.small:CompiledSmall",
    ),
    "wide": _Named(
        "klondike_agents.network.pytorch.modules:WideNetwork",
        {"layers": 4, "width": 128},
        "klondike_agents.network.wide:CompiledWide",
    ),
}


def compiled_class(architecture: str) -> Any:
    """Return the class that runs the architecture without PyTorch, or None if there is none."""
    named = ARCHITECTURES.get(architecture)
    return pkgutil.resolve_name(named.compiled) if named and named.compiled else None


def sizes_of(architecture: str, arrays: dict[str, Floats]) -> dict[str, int]:
    """Return the keywords that built one of our networks, or none for a user's network."""
    if architecture not in ARCHITECTURES:
        return {}
    layers, width, _ = arrays["message_weights"].shape
    sizes = {"layers": layers, "width": width}
    return {name: sizes[name] for name in ARCHITECTURES[architecture].sizes}


def find_definition(network: Any) -> Any:
    """Return the class that a name or a `file.py:Class` stands for. Anything else is kept as is."""
    if not isinstance(network, str):
        return network
    if network in ARCHITECTURES:
        with needs_extra("train"):
            return pkgutil.resolve_name(ARCHITECTURES[network].definition)
    if ":" not in network:
        names = ", ".join(ARCHITECTURES)
        raise InputError(f"unknown network {network!r}; expected {names}, or file.py:Class")
    return find_user_object(network)


def architecture_of(definition: Any) -> str:
    """Return what a file records of a class or an instance: our name for it, or `module:Class`."""
    kind = definition if isinstance(definition, type) else type(definition)
    reference = f"{kind.__module__}:{kind.__qualname__}"
    names = {each.definition: name for name, each in ARCHITECTURES.items()}
    return names.get(reference, reference)


def is_at_hand(architecture: str) -> bool:
    """Return whether an architecture is ours, already imported, or in the working folder.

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


FORMAT_VERSION = 3

_TEXTS = ("kind", "env_id", "architecture", "objective")
_JSON = ("rules", "sizes", "network_version", "any_pass_limit", "origin")

# A forward pass, from an array of `Features` to values `[batch]` and logits `[batch, actions]`.
# Only one thread may call it.
Network: TypeAlias = Callable[[Records], tuple[Floats, Floats]]
Goal: TypeAlias = Literal["win", "standard", "vegas"]


@dataclass(frozen=True)
class Weights:
    """The contents of a weights file: a policy, or a value network for the search."""

    kind: Literal["policy", "value"]
    env_id: str
    rules: Rules
    arrays: dict[str, Floats]
    architecture: str  # a name in `ARCHITECTURES`, or a user's `module:Class`
    sizes: dict[str, int]  # the keywords that it was built with
    network_version: int = NETWORK_VERSION
    objective: Goal = "win"
    any_pass_limit: bool = False  # trained on a mix of limits, of which `rules` names one
    origin: dict[str, Any] = field(default_factory=dict)  # the command, seed, steps and seconds

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the weights in a file of this or any earlier release."""
        arrays, metadata = read_tensors(path)
        try:
            arrays, metadata = upgrade_weights(arrays, metadata)
            _check_versions(metadata)
            fields: dict[str, Any] = {name: metadata[name] for name in _TEXTS}
            fields |= {name: json.loads(metadata[name]) for name in _JSON}
            fields["rules"] = Rules(**fields["rules"])
            fields["sizes"] = fields["sizes"] or sizes_of(fields["architecture"], arrays)
            weights = cls(arrays=arrays, **fields)
            weights.check()
            return weights
        except (KeyError, TypeError):
            raise InputError(f"{path} does not hold weights from `klondike train`") from None
        except ValueError as error:
            raise InputError(f"cannot load {path}: {error}") from None

    def to_bytes(self) -> bytes:
        """Return the contents of a safetensors file with these weights."""
        fields: dict[str, Any] = vars(self) | {"rules": asdict(self.rules)}
        metadata = {"format": str(FORMAT_VERSION), "observation_version": str(OBSERVATION_VERSION)}
        metadata |= {name: fields[name] for name in _TEXTS}
        metadata |= {name: json.dumps(fields[name]) for name in _JSON}
        return safetensors.numpy.save(self.arrays, metadata)

    def digest(self) -> str:
        return digest_arrays(self.arrays[name] for name in sorted(self.arrays))

    @property
    def moves(self) -> Literal["planning", "table"]:
        return "planning" if self.env_id.startswith("KlondikePlanning") else "table"

    def knows_limit(self, passes: int | None) -> bool:
        """Return whether the weights were trained for this limit on passes. None is no limit."""
        return passes is not None if self.any_pass_limit else passes == self.rules.passes

    def check_rules(self, rules: Rules, holder: str) -> None:
        """Refuse rules other than those of the training. The message calls the weights `holder`."""
        passes = rules.passes if self.knows_limit(rules.passes) else self.rules.passes
        check_same_rules(self.rules.replace(passes=passes), rules, f"{holder} was trained for")

    @property
    def miscounts_passes(self) -> bool:
        """Whether its games have more passes than its version of the features could count."""
        return self.network_version < 3 and (self.rules.passes or 0) > 3

    def as_trained(self, forward: Network) -> Network:
        """Return a forward pass of these weights, made to get the features that they learned on."""
        return told_up_to_three_passes(forward) if self.miscounts_passes else forward

    def own_definition(self, given: Any = None) -> Any:
        """Return the class or the instance of a user's network, and None for one of ours.

        `given` names it as a class, an instance or a `file.py:Class`. That is needed if the class
        is neither imported nor in the working folder.
        """
        if given is None and self.architecture in ARCHITECTURES:
            return None
        if given is None and not is_at_hand(self.architecture):
            raise InputError(
                f"these weights are for the network {self.architecture}, which is neither imported "
                "nor in this folder; name it with the option network=FILE.py:CLASS"
            )
        return find_definition(self.architecture if given is None else given)

    def network(self, definition: Any = None) -> Network:
        """Return a forward pass for one thread. It is in Numba, unless a `definition` is given."""
        if definition is None and (compiled := compiled_class(self.architecture)):
            return self.as_trained(compiled(self.arrays))
        with needs_extra("train"):
            from .pytorch.running import ModuleNetwork

        return self.as_trained(ModuleNetwork(self.module(definition)))

    def module(self, definition: Any = None) -> Any:
        """Return a new `nn.Module` with these weights."""
        from .pytorch.running import build_module, load_arrays

        found = find_definition(self.architecture if definition is None else definition)
        sizes = self.sizes if isinstance(found, type) else {}
        return load_arrays(build_module(found, self.kind == "policy", sizes), self.arrays)

    def check(self) -> None:
        """Raise an `InputError` unless the arrays are finite and fit the architecture."""
        check_choice("kind", self.kind, ("policy", "value"))
        check_choice("objective", self.objective, get_args(Goal))
        if compiled := compiled_class(self.architecture):
            expected = compiled.shapes(self.kind == "policy", **self.sizes)
            if {name: array.shape for name, array in self.arrays.items()} != expected:
                raise InputError(f"its arrays are not those of a {self.kind} network")
        if not all(np.isfinite(array).all() for array in self.arrays.values()):
            raise InputError("some of its weights are not finite numbers")


def read_tensors(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the arrays and the metadata of any safetensors file."""
    try:
        with safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (SafetensorError, TypeError):
        raise InputError(f"{path} is truncated or is not a safetensors file of ours") from None


def _check_versions(metadata: dict[str, str]) -> None:
    readable = {
        "format": (FORMAT_VERSION,),
        "observation_version": (OBSERVATION_VERSION,),
        "network_version": range(1, NETWORK_VERSION + 1),
    }
    for name, versions in readable.items():
        if metadata[name] not in map(str, versions):
            raise InputError(
                f"it has {name} {metadata[name]}; this release reads up to {max(versions)}"
            )


def digest_arrays(arrays: Iterable[NDArray[Any]]) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]
