"""Weights files: safetensors, with what they play and how they were made in the metadata."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from klondike_agents.network.architectures import compiled_class
from klondike_agents.network.features import NETWORK_VERSION, SETS_AND_FACTS
from klondike_env.checks import check_choice
from klondike_env.compiler.records import Floats
from klondike_env.encoders.features import OBSERVATION_VERSION
from klondike_env.rules import Rules

FORMAT_VERSION = 2

# The tensors' names in format 1, and in the checkpoints and SB3 models written beside it.
TENSOR_ALIASES = {
    "rank_rows": "rank_embeddings",
    "set_rows": "set_embeddings",
    "fact_rows": "fact_embeddings",
    "exchange": "message_weights",
    "exchange_bias": "message_biases",
    "pool_fact_rows": "pool_fact_embeddings",
    "value_row": "value_head",
    "policy_rows": "policy_head",
}

_TEXTS = ("kind", "env_id", "architecture", "objective")
_JSON = ("rules", "sizes", "network_version", "origin")

Objective: TypeAlias = Literal["win", "standard", "vegas"]


@dataclass(frozen=True)
class Weights:
    """A card network: a `policy` from `klondike train ppo`, or a `value` for search."""

    kind: Literal["policy", "value"]
    env_id: str
    rules: Rules
    arrays: dict[str, Floats]
    architecture: str  # a name in `ARCHITECTURES`, or a user's `module:Class`
    sizes: dict[str, int]  # the keywords that it was built with
    network_version: int = NETWORK_VERSION
    objective: Objective = "win"
    origin: dict[str, Any] = field(default_factory=dict)  # the command, seed, steps and seconds

    @classmethod
    def read(cls, path: Path) -> Self:
        arrays, metadata = read_tensors(path)
        try:
            if metadata["format"] == "1":
                arrays, metadata = _from_format_1(arrays, metadata)
            _check_versions(metadata)
            fields: dict[str, Any] = {name: metadata[name] for name in _TEXTS}
            fields |= {name: json.loads(metadata[name]) for name in _JSON}
            fields["rules"] = Rules(**fields["rules"])
            weights = cls(arrays=arrays, **fields)
            weights._check()
            return weights
        except (KeyError, TypeError):
            raise ValueError(f"{path} does not hold weights from `klondike train`") from None
        except ValueError as error:
            raise ValueError(f"cannot load {path}: {error}") from None

    def to_bytes(self) -> bytes:
        fields: dict[str, Any] = vars(self) | {"rules": asdict(self.rules)}
        metadata = {"format": str(FORMAT_VERSION), "observation_version": str(OBSERVATION_VERSION)}
        metadata |= {name: fields[name] for name in _TEXTS}
        metadata |= {name: json.dumps(fields[name]) for name in _JSON}
        return safetensors.numpy.save(self.arrays, metadata)

    @property
    def moves(self) -> Literal["planning", "table"]:
        return "planning" if self.env_id.startswith("KlondikePlanning") else "table"

    def check_rules(self, rules: Rules, holder: str) -> None:
        """Refuse rules other than those of the training."""
        for name, trained in asdict(self.rules).items():
            if (asked := getattr(rules, name)) != trained:
                raise ValueError(f"{holder} was trained for {name}={trained}, not {name}={asked}")

    def _check(self) -> None:
        check_choice("kind", self.kind, ("policy", "value"))
        check_choice("objective", self.objective, get_args(Objective))
        if compiled := compiled_class(self.architecture):
            expected = compiled.shapes(self.kind == "policy", self.network_version, **self.sizes)
            if {name: array.shape for name, array in self.arrays.items()} != expected:
                raise ValueError(f"its arrays are not those of a {self.kind} network")
        if not all(np.isfinite(array).all() for array in self.arrays.values()):
            raise ValueError("some of its weights are not finite numbers")


def read_tensors(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """The arrays and the metadata of any safetensors file."""
    try:
        with safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (SafetensorError, TypeError):
        raise ValueError(f"{path} is truncated or is not a safetensors file of ours") from None


def _from_format_1(
    arrays: dict[str, Floats], metadata: dict[str, str]
) -> tuple[dict[str, Floats], dict[str, str]]:
    """That format held the small network, under other tensor names, and trained for wins."""
    arrays = {TENSOR_ALIASES.get(name, name): array for name, array in arrays.items()}
    sizes = json.dumps({"layers": len(arrays["message_weights"])})
    added = {"format": "2", "architecture": "small", "sizes": sizes, "objective": "win"}
    return arrays, metadata | added


def _check_versions(metadata: dict[str, str]) -> None:
    readable = {
        "format": (1, FORMAT_VERSION),
        "observation_version": (OBSERVATION_VERSION,),
        "network_version": tuple(SETS_AND_FACTS),
    }
    for name, versions in readable.items():
        if metadata[name] not in map(str, versions):
            raise ValueError(
                f"it has {name} {metadata[name]}; this release reads up to {max(versions)}"
            )
