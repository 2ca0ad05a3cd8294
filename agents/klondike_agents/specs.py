"""Specs, which are the texts that name agents, such as `runs/mine:effort=4`.

A spec has a *source*, which is a shipped agent's name, a run folder, a weights file or a user's
`module:object`. Options may follow it after a colon.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from klondike_env.checks import parse_options
from .user_code import file_of_code

# Each shipped agent's class or function, imported only when needed. It is called with the options
# of the spec. Those in `LEARNED` get the `Rules` first.
AGENTS = {
    "random": "klondike_agents.baselines:Uniform",
    "greedy": "klondike_agents.baselines:Greedy",
    "tactics": "klondike_agents.baselines:Tactics",
    "expert": "klondike_agents.baselines:Expert",
    "ppo": "klondike_agents.learned.players:ppo",
    "value": "klondike_agents.learned.players:value",
    "lookahead": "klondike_agents.learned.players:lookahead",
}
LEARNED = ("ppo", "value", "lookahead")  # the agents that play with shipped weights
BEST_FILE = "best.safetensors"  # in a training run's folder

_BEST_MODEL = "best.zip"  # in the folder of a `ValidationCallback`
_WITH_OPTIONS = re.compile(r"(.+?):(\w+=[^,]*(?:,\w+=[^,]*)*)")
_OBJECT = re.compile(r"(.+\.py|\w[\w.]*):(\w[\w.]*)")


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """Split a spec such as `"lookahead:effort=4"` into `("lookahead", {"effort": 4})`."""
    match = _WITH_OPTIONS.fullmatch(text)
    if not match or os.path.exists(text):  # noqa: PTH110 (it does not raise on odd text)
        return text, {}
    return match[1], parse_options(match[2].split(","))


def is_user_object(source: str) -> bool:
    """Return whether a source has the form `module:object` or `file.py:object`."""
    return bool(_OBJECT.fullmatch(source)) and source.split(":")[0] not in AGENTS


def absolute_spec(text: str) -> str:
    """Return the spec with its source as an absolute path, so that it loads from any folder."""
    source = split_options(text)[0]
    if weights_file(source):
        return str(Path(source).absolute()) + text.removeprefix(source)
    if found := _OBJECT.fullmatch(source):
        file = Path(found[1].removesuffix(".py") + ".py")
        if file.is_file():
            return str(file.absolute()) + text.removeprefix(found[1])
    return text


def weights_file(source: str) -> Path | None:
    """Return the weights file that a source stands for, if it names a file or a run folder."""
    path = Path(source)
    if source in AGENTS or not source:
        return None
    if path.is_dir():
        files = path / BEST_FILE, path / _BEST_MODEL
        return next((file for file in files if file.is_file()), files[0])
    return path if path.suffix in (".safetensors", ".zip") else None


def paths_of(text: str) -> dict[str, Path]:
    """Return the existing files and folders that a spec's options name, by option.

    The file of a user's code is under `"its code"`, once that code has been imported.
    """
    source, options = split_options(text)
    code = file_of_code(source) if is_user_object(source) else None
    paths = {}
    for name, value in (options | {"its code": code}).items():
        with suppress(OSError, RuntimeError, ValueError):  # most options are not paths
            if isinstance(value, str) and value and (path := Path(value).expanduser()).exists():
                paths[name] = path
    return paths


def training_of(text: str) -> tuple[Path, dict[str, Any]] | None:
    """Return the training run that holds an agent's weights, with its `run.json`, or None."""
    named = [path for name, path in paths_of(text).items() if name != "its code"]
    for path in filter(None, [weights_file(split_options(text)[0]), *named]):
        folder = path if path.is_dir() else path.parent
        with suppress(OSError, ValueError, KeyError, TypeError):
            info = json.loads((folder / "run.json").read_bytes())
            if info["command"] == "train" and isinstance(info["rules"], dict):
                return folder, info
    return None
