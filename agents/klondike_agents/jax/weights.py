"""The weights of a card network as a dict of JAX arrays: new, loaded or saved."""

import os
from pathlib import Path
from typing import Unpack, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from klondike_env import Rules
from klondike_env.checks import InputError, check_choice, check_integer, check_names
from klondike_env.rules import RuleKeywords
from ..learned.shipped import policy_weights, value_weights
from ..network.features import Kind
from ..network.saving import save_arrays
from ..network.scales import SMALL_SCALES, wide_scales
from ..network.weights import ARCHITECTURES, Goal, Weights, compiled_class
from ..specs import weights_file
from .networks import Parameters, is_policy, is_wide


def init_weights(
    key: Array, kind: Kind, network: str | None = None, **sizes: int
) -> dict[str, Array]:
    """Return the random weights of a new network.

    Args:
        key: A JAX random key.
        kind: `"policy"` or `"value"`.
        network: `"small"` or `"wide"`. The default is small, unless a `width` is given.
        **sizes: The number of `layers`, by default 2 for small and 4 for wide, and the wide
            network's `width`, a multiple of 64 that is 128 by default.

    Returns:
        A dict of float32 arrays, for `apply`.

    Example:
        >>> init_weights(jax.random.key(0), "value", layers=3)["message_weights"].shape
        (3, 64, 64)
    """
    network = network or ("wide" if "width" in sizes else "small")
    check_choice("kind", kind, get_args(Kind))
    check_choice("network", network, ARCHITECTURES)
    usual = ARCHITECTURES[network].sizes
    check_names(f"size of the {network} network", sizes, usual)
    sizes = usual | {name: check_integer(name, size, 1, 2**16) for name, size in sizes.items()}
    shapes = compiled_class(network).shapes(kind == "policy", **sizes)
    scales = wide_scales(sizes["width"]) if network == "wide" else SMALL_SCALES
    # One draw for all the arrays, since each separate draw takes long to compile.
    ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
    parts = jnp.split(jax.random.normal(key, (ends[-1],), jnp.float32), ends[:-1])
    return {
        name: scales[name] * part.reshape(shape)
        for (name, shape), part in zip(shapes.items(), parts, strict=True)
    }


def load_weights(spec: str | os.PathLike[str], **rules: Unpack[RuleKeywords]) -> dict[str, Array]:
    """Return the weights of a shipped network, or of one that was trained or saved earlier.

    Args:
        spec: `"value"`, `"ppo"`, the folder of a training run, or a `.safetensors` file.
        **rules: Any of `draw`, `passes`, `worry_back` and `split_runs`. `"value"` and `"ppo"`
            give the network that the agent of that name uses under these rules. Other weights are
            refused if they were trained under different ones.

    Returns:
        A dict of float32 arrays, for `apply`.

    Example:
        >>> load_weights("value", draw=1)["value_head"].shape
        (1, 64)
    """
    source = os.fspath(spec)
    weights = _find_weights(source, Rules(**rules))
    weights.check_rules(weights.rules.replace(**rules), source)
    if weights.architecture not in ARCHITECTURES:
        raise InputError(
            f"{source} is for the PyTorch module {weights.architecture}, and only the small and "
            "the wide network exist in JAX"
        )
    if (weights.kind, weights.moves, weights.network_version) == ("policy", "table", 1):
        raise InputError(
            f"{source} is a policy for table moves from release 0.1.0, whose card features differ "
            "from today's and do not exist in JAX"
        )
    if weights.miscounts_passes:
        raise InputError(
            f"{source} is from a release whose card features counted only three passes, and those "
            "do not exist in JAX; train it on with --start-from"
        )
    return {name: jnp.asarray(array) for name, array in weights.arrays.items()}


def _find_weights(source: str, rules: Rules) -> Weights:
    if source == "value":
        return value_weights(rules)
    if source == "ppo":
        return policy_weights(rules)
    file = weights_file(source)
    if file is None or file.suffix != ".safetensors":
        raise InputError(
            f'expected "value", "ppo", a run of klondike train or a .safetensors file, '
            f"not {source!r}"
        )
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    return Weights.read(file)


def save_weights(
    weights: Parameters,
    path: str | os.PathLike[str],
    *,
    planning: bool = True,
    objective: Goal | None = None,
    **rules: Unpack[RuleKeywords],
) -> Path:
    """Write weights to a file that `klondike evaluate` plays, with or without JAX installed.

    Args:
        weights: The arrays of a small or a wide network.
        path: A file name that ends in `.safetensors`. An earlier file is replaced atomically.
        planning: Whether a policy chooses planning moves. Pass False if it learned table moves.
        objective: What the network was trained for: `"win"`, `"standard"` or `"vegas"`. The
            default is to win, or `"vegas"` where passes are limited. A value network's logit is
            read as its chance of winning or, for `"vegas"`, as the share of the remaining cards
            that will go up.
        **rules: The rules that it was trained under. Those left out have their defaults.

    Returns:
        The path of the file.

    Example:
        >>> save_weights(load_weights("value", draw=1), "mine.safetensors", draw=1).name
        'mine.safetensors'
    """
    arrays = {name: np.array(array, np.float32, order="C") for name, array in weights.items()}
    kind: Kind = "policy" if is_policy(weights) else "value"
    network = "wide" if is_wide(weights) else "small"
    return save_arrays(arrays, kind, network, path, Rules(**rules), planning, objective)
