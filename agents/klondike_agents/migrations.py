"""Weights as earlier releases stored them, put in today's terms when they are read.

Format 1 held only the small network, under other tensor names. Network version 1 lacks the sum in
each layer and the embeddings for limited passes, which become zeros. It was also told of every
game as if it had the default rules, so its policies keep those features.
"""

from collections.abc import Callable

import numpy as np

from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Records
from klondike_env.encoders.decoding import read_views
from .compact import EITHER_TWIN, ENDLESS, Layout, Position, plain_waste_size, read_state
from .network.features import Features, describe_table, features_of, write_features
from .network.small import CompiledSmall

_TENSOR_NAMES = {
    "rank_rows": "rank_embeddings",
    "set_rows": "set_embeddings",
    "fact_rows": "fact_embeddings",
    "exchange": "message_weights",
    "exchange_bias": "message_biases",
    "pool_fact_rows": "pool_fact_embeddings",
    "value_row": "value_head",
    "policy_rows": "policy_head",
}


def upgrade_weights(
    arrays: dict[str, Floats], metadata: dict[str, str]
) -> tuple[dict[str, Floats], dict[str, str]]:
    if metadata["format"] == "1":
        metadata |= {"format": "2", "architecture": "small", "sizes": "{}", "objective": "win"}
    is_padded = (metadata.get("architecture"), metadata.get("network_version")) == ("small", "1")
    return upgrade_small(arrays) if is_padded else arrays, metadata


def upgrade_small(arrays: dict[str, Floats]) -> dict[str, Floats]:
    """The small network's tensors, which give the same outputs as they did."""
    arrays = {_TENSOR_NAMES.get(name, name): array for name, array in arrays.items()}
    arrays.setdefault("summary_weights", np.zeros_like(arrays["message_weights"]))
    for name, shape in CompiledSmall.shapes(False, len(arrays["message_weights"])).items():
        if name.endswith("embeddings"):
            arrays[name] = np.pad(arrays[name], [(0, shape[0] - len(arrays[name])), (0, 0)])
    return arrays


def features_for(network_version: int) -> Callable[[Floats], Records]:
    """The `features_of` that a policy was trained with."""
    return _features_of_version_1 if network_version == 1 else features_of


def _features_of_version_1(observations: Floats) -> Records:
    out = Features.array(len(observations))
    _describe_as_default(read_views(observations), Layout.array(1), out)
    return out


@kernel
def _describe_as_default(views: Records, layouts: Records, out: Records) -> None:
    for row in range(len(out)):
        position = read_state(views[row], layouts[0])
        face_up, covering, floor, foundations, talon, waste, turning = position[:7]
        waste = plain_waste_size(layouts[0], talon, waste)
        default = Position(
            face_up, covering, floor, foundations, talon, waste, turning, 0, ENDLESS, EITHER_TWIN
        )
        write_features(default, layouts[0], out[row])
        describe_table(views[row], position, out[row])
