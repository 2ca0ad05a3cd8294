"""Saving one of our networks that was trained in someone's own loop, in any framework."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from klondike_env import Floats, Rules, env_id
from klondike_env.checks import InputError, check_choice
from .features import Kind
from .weights import Goal, Weights, sizes_of


def save_arrays(
    arrays: dict[str, Floats],
    kind: Kind,
    architecture: str,
    path: str | os.PathLike[str],
    rules: Rules,
    planning: bool,
    objective: Goal | None,
) -> Path:
    """Write a weights file atomically, after the checks of reading one, and return its path."""
    check_choice("planning", planning, (True, False))
    file = Path(path)
    if file.suffix != ".safetensors":
        raise InputError(f"the name of a weights file must end in .safetensors, not {file.name!r}")
    if "message_weights" not in arrays:
        raise InputError("these arrays are not those of a small or a wide network")
    weights = Weights(
        kind,
        env_id(rules.draw, planning=planning),
        rules,
        arrays,
        architecture,
        sizes_of(architecture, arrays),
        objective=objective or ("vegas" if rules.passes else "win"),
    )
    weights.check()
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft", dir=file.parent) as drafts:
        Path(drafts, file.name).write_bytes(weights.to_bytes())
        Path(drafts, file.name).replace(file)
    return file
