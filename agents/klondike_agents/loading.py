"""From the text that names an agent to the agent."""

import copy
import functools
import inspect
import json
import os
import pkgutil
import re
import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from klondike_agents import adapter
from klondike_agents.interface import BatchedAgent
from klondike_agents.registry import AGENTS, EARLIER_RELEASES, LEARNED
from klondike_agents.sb3 import is_model, load_model
from klondike_agents.user_code import find_user_object
from klondike_agents.wrappers import as_batched
from klondike_env.checks import check_choice
from klondike_env.keywords import UnknownKeywordError
from klondike_env.rules import PLANNING_RULES, RULE_NAMES, Rules, rule_against_planning

BEST_FILE = "best.safetensors"  # in a training run's folder
_BEST_MODEL = "best.zip"  # in that of a `ValidationCallback`
_WEIGHTS_LOADER = "klondike_agents.learned.players:load_weights"
_MOVES = ("table", "planning")
_WITH_OPTIONS = re.compile(r"(.+?):(\w+=[^,]*(?:,\w+=[^,]*)*)")
_OBJECT = re.compile(r"(.+\.py|\w[\w.]*):(\w[\w.]*)")


def load(
    agent: str | os.PathLike[str],
    draw: int = 3,
    *,
    passes: int | None = None,
    worry_back: bool = True,
    split_runs: bool = True,
    planning: bool = False,
    moves: Any = "table",
    **options: Any,
) -> BatchedAgent:
    """An agent that plays the table ids under the given rules, or a ValueError if it cannot.

    `agent` is a name such as `"expert"`, a training run's folder, a `.safetensors` file, an SB3
    `.zip`, or `"module:object"` (or `"file.py:object"`) for a function, an agent, a class of
    agents or an SB3 model. Options go to the agent; the text may end with some, as in
    `"lookahead:effort=4"`. `planning` says that an agent which does not know what it plays, as
    a function or an SB3 model does not, chooses planning moves.

    With `moves="planning"`, the agent is one for the planning ids instead.
    """
    rules = Rules(draw=draw, passes=passes, worry_back=worry_back, split_runs=split_runs)
    text = os.fspath(agent)
    if not isinstance(moves, str) or moves not in _MOVES:
        if not _is_user_object(split_options(text)[0]):
            check_choice("moves", moves, _MOVES)
        moves, options = "table", options | {"moves": moves}  # it is that agent's own option
    created, planning = create(text, rules, planning, options)
    if moves == "planning":
        return _for_planning_only(fit_to_planning_ids(created, rules))
    return fit_to_table(created, rules, planning)


def create(
    text: str, rules: Rules, planning: bool, options: dict[str, Any]
) -> tuple[BatchedAgent, bool]:
    """The agent as it is before `fit_to_table`, and `planning` unless the text overrides it."""
    source, written = split_options(text)
    is_explicit = "planning" in written
    planning = written.pop("planning", planning)
    if not isinstance(planning, bool):
        raise ValueError(f"planning must be true or false, not {planning!r}")
    if misplaced := written.keys() & asdict(rules):
        raise ValueError(f"{min(misplaced)} is a rule of the game, not an option of {source}")
    agent = _create(source, rules, written | options)
    if is_explicit and agent._learned_moves:
        agent._learned_moves = None  # it may have gone on to train on the other kind
    return agent, planning


def fit_to_table(agent: BatchedAgent, rules: Rules, planning: bool) -> BatchedAgent:
    """`agent`, adapted if it chooses planning moves, once it has accepted the rules."""
    if agent.plays == "planning" or (planning and agent.plays == "either"):
        agent = _adapted(agent)
    elif agent._learned_moves == "planning":
        raise ValueError(
            f"this {agent.name} was trained on a planning id, so it chooses planning moves: pass "
            "planning=True (--planning), or load it with moves='planning' for a planning id. "
            "Its option planning=false makes it choose table moves all the same"
        )
    agent.check_rules(rules)
    return agent


def fit_to_planning_ids(agent: BatchedAgent, rules: Rules) -> BatchedAgent:
    """`agent` without an adapter, once it has accepted the rules."""
    if rule := rule_against_planning(rules):
        raise ValueError(f"the planning ids have {rule}={PLANNING_RULES[rule]}")
    adapted = _adapted(agent)
    adapted.check_rules(rules)
    return adapter.decider_of(adapted)


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """`"lookahead:effort=4"` as `("lookahead", {"effort": 4})`."""
    match = _WITH_OPTIONS.fullmatch(text)
    if not match or os.path.exists(text):  # noqa: PTH110 (it does not raise on odd text)
        return text, {}
    pairs = (option.split("=", 1) for option in match[2].split(","))
    return match[1], {name: _read_value(value) for name, value in pairs}


def with_option(text: str, option: str) -> str:
    """An agent's text with one more option, such as `"planning=true"`."""
    return f"{text}{',' if split_options(text)[1] else ':'}{option}"


def in_earlier_releases(text: str) -> list[str]:
    """The texts for what a shipped player was in each earlier release, oldest first."""
    source, options = split_options(text)
    if source not in LEARNED or "release" in options:
        return []
    return [with_option(text, f"release={release}") for release in EARLIER_RELEASES]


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


def _adapted(agent: BatchedAgent) -> BatchedAgent:
    if agent._learned_moves == "table":
        warnings.warn(
            f"this {agent.name} was trained on a table id, but is asked for planning moves. "
            "To ask only some agents, give those the option planning=true, or wrap them in "
            "klondike_agents.planning",
            stacklevel=2,
        )
    return adapter.planning(agent)


def _for_planning_only(agent: BatchedAgent) -> BatchedAgent:
    """So that no table takes it for an agent that chooses table moves."""
    if agent.plays == "either":
        agent = copy.copy(agent)  # it may be a user's own object
        agent.plays = "planning"
    return agent


def _read_value(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text


def _create(source: str, rules: Rules, options: dict[str, Any]) -> BatchedAgent:
    if source in AGENTS:
        return as_batched(_call(source, pkgutil.resolve_name(AGENTS[source]), rules, options))
    if file := weights_file(source):
        return _from_file(source, file, rules, options)
    if _is_user_object(source):
        return _from_user_module(source, rules, options)
    raise ValueError(
        f"unknown agent {source!r}; expected one of {', '.join(AGENTS)} (options as "
        "NAME:option=value), a run folder, a .safetensors or .zip file, or module:object"
    )


def _is_user_object(source: str) -> bool:
    return bool(_OBJECT.fullmatch(source)) and source.split(":")[0] not in AGENTS


def _from_file(source: str, file: Path, rules: Rules, options: dict[str, Any]) -> BatchedAgent:
    if not file.is_file():
        hint = "; expected the folder of a `klondike train` run" if Path(source).is_dir() else ""
        raise ValueError(f"there is no file {file}{hint}")
    loader = load_model if file.suffix == ".zip" else pkgutil.resolve_name(_WEIGHTS_LOADER)
    return as_batched(_call(source, functools.partial(loader, file), rules, options))


def _from_user_module(source: str, rules: Rules, options: dict[str, Any]) -> BatchedAgent:
    found = find_user_object(source)
    try:
        if isinstance(found, type):
            return as_batched(_call(source, found, rules, options))
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    if not options:
        return as_batched(found)
    if hasattr(found, "act") or is_model(found):
        raise ValueError(f"{source} takes no options; only classes and functions do")
    _check_options(source, found, options)
    return as_batched(functools.update_wrapper(functools.partial(found, **options), found))


def _call(source: str, factory: Callable[..., Any], rules: Rules, options: dict[str, Any]) -> Any:
    _check_options(source, factory, options)
    parameters = inspect.signature(factory).parameters
    wanted = {name: value for name, value in asdict(rules).items() if name in parameters}
    return factory(**wanted, **options)


def _check_options(source: str, function: Callable[..., Any], options: dict[str, Any]) -> None:
    parameters = inspect.signature(function).parameters
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    if not open_ended and (unknown := options.keys() - parameters):
        known = ", ".join(name for name in parameters if name not in RULE_NAMES) or "none"
        raise UnknownKeywordError(
            f"{source} has no option {min(unknown)!r}; its options are: {known}"
        )
