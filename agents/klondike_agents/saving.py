"""`save_weights`, for a network that was trained in a user's own loop."""

import copy
import os
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from klondike_env.checks import InputError, with_keywords
from klondike_env.rules import RuleKeywords, Rules
from .network.features import Kind
from .network.saving import save_arrays
from .network.weights import ARCHITECTURES, Goal, architecture_of

if TYPE_CHECKING:
    from torch import nn


@with_keywords(Rules)
def save_weights(
    module: "nn.Module",
    path: str | os.PathLike[str],
    *,
    planning: bool = True,
    objective: Goal | None = None,
    **rules: Unpack[RuleKeywords],
) -> Path:
    """Save one of our networks as a file that `load` and `klondike evaluate` can play.

    A network with a policy head plays its most probable move, as the `ppo` agent does. A network
    without one plays with the search of the `value` agent. Neither needs PyTorch to play.

    Args:
        module: A `SmallNetwork` or a `WideNetwork` from `klondike_agents.network.pytorch.modules`.
            It may be on any device.
        path: The file to write, which must end in `.safetensors`. An existing file is replaced
            atomically.
        planning: Whether a policy chooses planning moves rather than table moves.
        objective: What a value network estimates. `"win"` is the probability of a win, and
            `"vegas"` is the share of the remaining cards that will reach the foundations. The
            default is `"vegas"` where passes are limited.
        draw, passes, worry_back, split_runs: The rules that the network was trained for.

    Returns:
        The path of the file.

    Example:
        ```python
        save_weights(SmallNetwork(policy=False, layers=2), "mine.safetensors", draw=1)
        agent = load("mine.safetensors", draw=1)
        ```
    """
    from .network.pytorch.running import arrays_of  # only here does the package need PyTorch

    game = Rules().replace(**rules)
    module = getattr(module, "_orig_mod", module)  # `torch.compile` wraps the module
    if (architecture := architecture_of(module)) not in ARCHITECTURES or isinstance(module, type):
        raise InputError(
            f"save_weights takes an instance of SmallNetwork or WideNetwork, not {architecture}"
        )
    arrays = arrays_of(copy.deepcopy(module).float())
    kind: Kind = "policy" if module.policy else "value"
    return save_arrays(arrays, kind, architecture, path, game, planning, objective)
