"""Converts the weights that earlier releases stored, as they are read.

File format 1 held only the small network, under other tensor names. Network version 1 lacks each
layer's summary weights and the embeddings for limited passes, which are filled with zeros. Its
features also described every game as if it had the default rules, so a policy of that version still
gets those features. Up to version 2, a network was told "three" for any greater number of passes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from klondike_env.compiler.jit import kernel
from klondike_env.compiler.records import Floats, Records
from klondike_env.encoders.decoding import read_views
from ..compact import EITHER_TWIN, ENDLESS, Layout, Position, plain_waste_size, read_state
from .features import PASS_CODES, PASSES_LEFT, Features, describe_table, features_of, write_features
from .small import CompiledSmall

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
    """Return the arrays and the metadata of a weights file, in today's format."""
    if metadata["format"] == "1":
        metadata |= {"format": "2", "architecture": "small", "sizes": "{}", "objective": "win"}
    if metadata["format"] == "2":
        metadata |= {"format": "3", "any_pass_limit": "false"}
    is_padded = (metadata.get("architecture"), metadata.get("network_version")) == ("small", "1")
    return upgrade_small(arrays) if is_padded else arrays, metadata


def upgrade_small(arrays: dict[str, Floats]) -> dict[str, Floats]:
    """Return a small network of version 1 under today's names and shapes, with the same outputs."""
    arrays = {_TENSOR_NAMES.get(name, name): array for name, array in arrays.items()}
    arrays.setdefault("summary_weights", np.zeros_like(arrays["message_weights"]))
    for name, shape in CompiledSmall.shapes(False, len(arrays["message_weights"])).items():
        if name.endswith("embeddings"):
            arrays[name] = np.pad(arrays[name], [(0, shape[0] - len(arrays[name])), (0, 0)])
    return arrays


def features_for(network_version: int) -> Callable[[Floats], Records]:
    """Return the function that computes the features which a policy was trained with."""
    describe = _features_of_version_1 if network_version == 1 else features_of
    if network_version >= 3:
        return describe
    return lambda observations: _up_to_three_passes(describe(observations))


def told_up_to_three_passes(network: Callable[[Records], Any]) -> Callable[[Records], Any]:
    """Return the forward pass of a network of version 1 or 2, made to take today's features."""
    return lambda features: network(_up_to_three_passes(features.copy()))


def _up_to_three_passes(features: Records) -> Records:
    facts = features["facts"]
    has_more = np.isin(facts >> PASSES_LEFT & 0b111, PASS_CODES[3:])
    facts[has_more] = facts[has_more] & ~(0b111 << PASSES_LEFT) | PASS_CODES[2] << PASSES_LEFT
    return features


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
