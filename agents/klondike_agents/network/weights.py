"""Weights files: safetensors, with what they play and how they were made in the metadata."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from klondike_agents.network.features import NETWORK_VERSION
from klondike_agents.network.small import MOST_LAYERS, weight_shapes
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

_VERSIONS = {
    "format": FORMAT_VERSION,
    "observation_version": OBSERVATION_VERSION,
    "network_version": NETWORK_VERSION,
}


@dataclass(frozen=True)
class Weights:
    """A card network: a `policy` from `klondike train ppo`, or a `value` for search."""

    kind: Literal["policy", "value"]
    env_id: str
    rules: Rules
    arrays: dict[str, Floats]
    origin: dict[str, Any] = field(default_factory=dict)  # the command, seed, steps and seconds

    @classmethod
    def read(cls, path: Path) -> Self:
        arrays, metadata = read_tensors(path)
        if metadata.get("format") == "1":
            arrays = {TENSOR_ALIASES.get(name, name): array for name, array in arrays.items()}
            metadata["format"] = "2"
        try:
            for name, version in _VERSIONS.items():
                if metadata[name] != str(version):
                    raise ValueError(
                        f"it has {name} {metadata[name]}; this release reads {version}"
                    )
            kind: Any = metadata["kind"]
            _check_arrays(kind, arrays)
            rules = Rules(**json.loads(metadata["rules"]))
            return cls(kind, metadata["env_id"], rules, arrays, json.loads(metadata["origin"]))
        except (KeyError, TypeError):
            raise ValueError(f"{path} does not hold weights from `klondike train`") from None
        except ValueError as error:
            raise ValueError(f"cannot load {path}: {error}") from None

    def to_bytes(self) -> bytes:
        metadata = {name: str(version) for name, version in _VERSIONS.items()} | {
            "kind": self.kind,
            "env_id": self.env_id,
            "rules": json.dumps(asdict(self.rules)),
            "origin": json.dumps(self.origin),
        }
        return safetensors.numpy.save(self.arrays, metadata)

    @property
    def layers(self) -> int:
        return len(self.arrays["message_weights"])

    @property
    def moves(self) -> Literal["planning", "table"]:
        return "planning" if self.env_id.startswith("KlondikePlanning") else "table"

    def check_rules(self, rules: Rules, holder: str) -> None:
        """Refuse rules other than those of the training."""
        for name, trained in asdict(self.rules).items():
            if (asked := getattr(rules, name)) != trained:
                raise ValueError(f"{holder} was trained for {name}={trained}, not {name}={asked}")


def read_tensors(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """The arrays and the metadata of any safetensors file."""
    try:
        with safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (SafetensorError, TypeError):
        raise ValueError(f"{path} is truncated or is not a safetensors file of ours") from None


def _check_arrays(kind: str, arrays: dict[str, Floats]) -> None:
    layers = len(arrays["message_weights"])
    shapes = {name: array.shape for name, array in arrays.items()}
    fits = kind in ("policy", "value") and shapes == weight_shapes(layers, kind == "policy")
    if not fits or layers > MOST_LAYERS:
        raise ValueError(f"its arrays are not those of a {kind} network")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("some of its weights are not finite numbers")
