"""`load`, which makes an agent from its *spec*: the text that names it."""

import functools
import inspect
import os
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from klondike_env.checks import InputError, check_choice
from klondike_env.rules import RULE_NAMES, Rules
from .adapter import decider_of
from .fitting import as_planner, at_the_table, check_fit
from .interface import BatchedAgent
from .sb3 import ModelAgent, is_model, load_model
from .specs import AGENTS, LEARNED, is_user_object, split_options, training_of, weights_file
from .user_code import CrashError, find_user_object
from .wrappers import as_batched

_NO_WEIGHTS = "; for a run of your own loop, name its agent, as in file.py:Agent:path=DIR/{seed}"
_WEIGHTS_LOADER = "klondike_agents.learned.players:load_weights"


def load(
    agent: str | os.PathLike[str],
    draw: int = 3,
    *,
    passes: int | None = None,
    worry_back: bool = True,
    split_runs: bool = True,
    moves: str = "table",
    **options: Any,
) -> BatchedAgent:
    """Load an agent from its spec, the same text that `klondike evaluate` takes.

    Args:
        agent: A name such as `"expert"`, a training run's folder, a `.safetensors` file, an SB3
            `.zip`, or `"module:object"` (or `"file.py:object"`) for a function, an agent, a class
            of agents or an SB3 model. The text may end with options, as in `"lookahead:effort=4"`.
        draw: How many cards a draw turns, 1 or 3.
        passes: How often one may go through the stock; None is unlimited.
        worry_back: Whether a foundation's top card may return to a column.
        split_runs: Whether the tail of a face-up run may move to another column.
        moves: `"table"` gives an agent for the table ids, and `"planning"` for the planning ids.
        **options: More options for the agent. Two are understood for every agent:
            `planning=True` says that it chooses planning moves, if it does not say so itself,
            and `other_rules=True` lets it play rules that it was not trained for.

    Returns:
        An agent with `reset(seed)` and `act(observation, mask)`.

    Raises:
        InputError: If there is no such agent, or it cannot play these rules or moves.

    Example:
        ```python
        agent = load("lookahead:effort=8", draw=1)
        ```
    """
    check_choice("moves", moves, ("table", "planning"))
    created = create(os.fspath(agent), Rules(draw, passes, worry_back, split_runs), options)
    return as_planner(created) if moves == "planning" else at_the_table(created)


def create(text: str, rules: Rules, options: Mapping[str, Any]) -> BatchedAgent:
    """Make the agent that a spec names, and check it against the rules. It gets no adapter."""
    source, written = split_options(text)
    if misplaced := written.keys() & asdict(rules):
        raise InputError(f"{min(misplaced)} is a rule of the game, not an option of {source}")
    options = {**written, **options}
    plans, other_rules = options.pop("planning", False), options.pop("other_rules", False)
    if not (isinstance(plans, bool) and isinstance(other_rules, bool)):
        raise InputError("planning and other_rules must be true or false")
    agent = _create(source, rules, options)
    if "planning" in written and isinstance(agent, ModelAgent):
        # The option overrides what the model's spaces say, since its training may have continued on
        # the other kind of moves.
        agent.plays = "either"
    if plans and agent.plays == "either":
        agent = as_planner(agent)
    decider = decider_of(agent)
    decider.loaded_from = text
    if other_rules:
        decider.trained_with = {}
    elif not decider.trained_with and (training := training_of(text)):
        _, info = training
        learned = info["rules"] | {"repeats": info.get("repeats", "mask")}
        if info.get("method") and info.get("settings", {}).get("pass_mix"):
            del learned["passes"]  # its weights take any limit
        decider.trained_with = learned
    check_fit(agent, rules)
    return agent


def _create(source: str, rules: Rules, options: dict[str, Any]) -> BatchedAgent:
    if source in AGENTS:
        factory = pkgutil.resolve_name(AGENTS[source])
        if source in LEARNED:
            factory = functools.partial(factory, rules)
        return as_batched(_call(source, factory, rules, options))
    if file := weights_file(source):
        return _from_file(source, file, rules, options)
    if is_user_object(source):
        return _from_user_module(source, rules, options)
    raise InputError(
        f"unknown agent {source!r}; expected one of {', '.join(AGENTS)} (options as "
        "NAME:option=value), a run folder, a .safetensors or .zip file, or module:object"
    )


def _from_file(source: str, file: Path, rules: Rules, options: dict[str, Any]) -> BatchedAgent:
    if not file.is_file():
        hint = _NO_WEIGHTS if Path(source).is_dir() else ""
        raise InputError(f"there is no file {file}{hint}")
    loader = load_model if file.suffix == ".zip" else pkgutil.resolve_name(_WEIGHTS_LOADER)
    return as_batched(_call(source, functools.partial(loader, file), rules, options))


def _from_user_module(source: str, rules: Rules, options: dict[str, Any]) -> BatchedAgent:
    found = find_user_object(source)
    try:
        if isinstance(found, type):
            return as_batched(_call(source, found, rules, options))
    except InputError as error:
        raise InputError(f"cannot load {source}: {error}") from error
    except (Exception, SystemExit) as error:
        raise CrashError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    if not options:
        return as_batched(found)
    if hasattr(found, "act") or is_model(found):
        raise InputError(f"{source} takes no options; only classes and functions do")
    _check_options(source, found, options)
    return as_batched(functools.update_wrapper(functools.partial(found, **options), found))


def _call(source: str, factory: Callable[..., Any], rules: Rules, options: dict[str, Any]) -> Any:
    """Call `factory` with the options, and with those of the rules that it has as parameters."""
    _check_options(source, factory, options)
    parameters = inspect.signature(factory).parameters
    wanted = {name: value for name, value in asdict(rules).items() if name in parameters}
    return factory(**wanted, **options)


def _check_options(source: str, function: Callable[..., Any], options: dict[str, Any]) -> None:
    parameters = inspect.signature(function).parameters
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    if not open_ended and (unknown := options.keys() - parameters):
        known = ", ".join(name for name in parameters if name not in RULE_NAMES) or "none"
        raise InputError(f"{source} has no option {min(unknown)!r}; its options are: {known}")
