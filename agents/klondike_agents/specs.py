"""An agent's spec, such as `runs/mine:effort=4`: its source, its options, and the files in it."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from klondike_env.checks import parse_options
from .user_code import file_of_code

# Each is a class or a function, imported only when it is asked for. It is called with the options
# of the spec, and with whichever of the four rules it has as parameters.
AGENTS = {
    "random": "klondike_agents.baselines:Uniform",
    "greedy": "klondike_agents.baselines:Greedy",
    "tactics": "klondike_agents.baselines:Tactics",
    "expert": "klondike_agents.baselines:Expert",
    "ppo": "klondike_agents.learned.players:ppo",
    "value": "klondike_agents.learned.players:value",
    "lookahead": "klondike_agents.learned.players:lookahead",
}
LEARNED = ("ppo", "value", "lookahead")  # which play with shipped weights
BEST_FILE = "best.safetensors"  # in a training run's folder

_BEST_MODEL = "best.zip"  # in that of a `ValidationCallback`
_WITH_OPTIONS = re.compile(r"(.+?):(\w+=[^,]*(?:,\w+=[^,]*)*)")
_OBJECT = re.compile(r"(.+\.py|\w[\w.]*):(\w[\w.]*)")


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """`"lookahead:effort=4"` as `("lookahead", {"effort": 4})`."""
    match = _WITH_OPTIONS.fullmatch(text)
    if not match or os.path.exists(text):  # noqa: PTH110 (it does not raise on odd text)
        return text, {}
    return match[1], parse_options(match[2].split(","))


def is_user_object(source: str) -> bool:
    return bool(_OBJECT.fullmatch(source)) and source.split(":")[0] not in AGENTS


def absolute_spec(text: str) -> str:
    """The text that loads the same agent from any working folder."""
    source = split_options(text)[0]
    if weights_file(source):
        return str(Path(source).absolute()) + text.removeprefix(source)
    if found := _OBJECT.fullmatch(source):
        file = Path(found[1].removesuffix(".py") + ".py")
        if file.is_file():
            return str(file.absolute()) + text.removeprefix(found[1])
    return text


def weights_file(source: str) -> Path | None:
    """The file that an agent's source, without options, stands for, if it is a file or a run."""
    path = Path(source)
    if source in AGENTS or not source:
        return None
    if path.is_dir():
        files = path / BEST_FILE, path / _BEST_MODEL
        return next((file for file in files if file.is_file()), files[0])
    return path if path.suffix in (".safetensors", ".zip") else None


def paths_of(text: str) -> dict[str, Path]:
    """The files and folders that options name, by option, and the agent's code once loaded."""
    source, options = split_options(text)
    code = file_of_code(source) if is_user_object(source) else None
    paths = {}
    for name, value in (options | {"its code": code}).items():
        with suppress(OSError, RuntimeError, ValueError):  # most options are not paths
            if isinstance(value, str) and value and (path := Path(value).expanduser()).exists():
                paths[name] = path
    return paths


def training_of(text: str) -> tuple[Path, dict[str, Any]] | None:
    """The training run that the agent's weights lie in, if any, and its `run.json`."""
    named = [path for name, path in paths_of(text).items() if name != "its code"]
    for path in filter(None, [weights_file(split_options(text)[0]), *named]):
        folder = path if path.is_dir() else path.parent
        with suppress(OSError, ValueError, KeyError, TypeError):
            info = json.loads((folder / "run.json").read_bytes())
            if info["command"] == "train" and isinstance(info["rules"], dict):
                return folder, info
    return None
