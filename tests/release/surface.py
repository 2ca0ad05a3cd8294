"""The public names, arguments and command flags as plain data, and what may change in them."""

import ast
import dataclasses
import inspect
import textwrap
from importlib import import_module
from typing import get_origin

from typer.main import get_command

from klondike_training.cli import app

MODULES = (
    "klondike_env",
    "klondike_env.deal_files",
    "klondike_env.envs",
    "klondike_env.rendering",
    "klondike_env.sb3",
    "klondike_agents",
    "klondike_agents.solver",
    "klondike_training",
)
REQUIRED = "required"


def python_surface():
    """By dotted name: the parameters of what can be called, and None for a value."""
    surface = {}
    for module in map(import_module, MODULES):
        for name in getattr(module, "__all__", None) or _defined_in(module):
            path, exported = f"{module.__name__}.{name}", getattr(module, name)
            surface[path] = parameters_of(exported)
            if inspect.isclass(exported):
                for member in _members(exported):
                    surface[f"{path}.{member}"] = parameters_of(getattr(exported, member, None))
    return surface


def _defined_in(module):
    return [
        name
        for name, value in vars(module).items()
        if name[0] != "_" and getattr(value, "__module__", None) == module.__name__
    ]


def _members(exported):
    """Methods, properties, fields, and whatever is assigned to `self`, from our own classes."""
    names = set()
    for owner in exported.__mro__:
        if owner.__module__.startswith("klondike_"):
            tree = ast.parse(textwrap.dedent(inspect.getsource(owner)))
            names |= {*vars(owner), *(node.attr for node in ast.walk(tree) if _sets_self(node))}
    if dataclasses.is_dataclass(exported):
        names |= {field.name for field in dataclasses.fields(exported)}
    return sorted(name for name in names if name[0] != "_")


def _sets_self(node):
    is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    return is_stored and getattr(node.value, "id", None) == "self"


def parameters_of(function):
    """As they are written, without annotations: `["deal", "*", "seed=0", "**rules"]`."""
    if not callable(function) or get_origin(function):  # the latter is an alias of a type
        return None
    written = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(text[0] == "*" for text in written):
            written.append("*")
        text = str(each.replace(annotation=each.empty))
        written.append(f"/{text}" if each.kind is each.POSITIONAL_ONLY else text)
    return written


def broken_calls(released, now):
    """Why some call that fits the `released` parameters would fail or differ `now`.

    What a `**keywords` accepts is not in a signature, so it is tested by calling.
    """
    if released is None or now is None:
        return [] if released == now else ["a value became a function, or the reverse"]
    old_order, old_defaults, was_variadic = _read(released)
    order, defaults, is_variadic = _read(now)
    faults = []
    if order[: len(old_order)] != old_order or (was_variadic and order != old_order):
        faults.append(f"the positional arguments were {old_order}, and are {order}")
    if was_variadic and not is_variadic:
        faults.append("it no longer takes any number of arguments")
    return faults + changed_defaults(old_defaults, defaults)


def changed_defaults(released, now):
    """Both give each argument's default, or `REQUIRED`."""
    faults = [f"{name} is gone" for name in released if name not in now]
    for name, default in now.items():
        if name not in released and default == REQUIRED:
            faults.append(f"{name} is new and required")
        elif released.get(name, REQUIRED) not in (REQUIRED, default):
            faults.append(f"the default of {name} was {released[name]}, and is {default}")
    return faults


def _read(parameters):
    order, defaults, positional, variadic = [], {}, True, False
    for text in parameters:
        if text[0] == "*":
            positional = False
            variadic |= text[1:].isidentifier()
            continue
        name, _, default = text.partition("=")
        defaults[name] = default or REQUIRED
        if positional:
            order.append(name)
    return order, defaults, variadic


def command_surface(command=None, path="klondike"):
    """By command: the default of each flag, in every spelling, and of each positional argument."""
    command = command or get_command(app)
    defaults, place = {}, 0
    for each in command.params:
        default = REQUIRED if each.required else str(each.default)
        many = "..." if each.multiple or each.nargs == -1 else ""
        if each.param_type_name == "argument":
            place += 1
            defaults[f"argument {place}{many}"] = default
        else:
            value = "" if each.is_flag else " VALUE"
            defaults |= {flag + value + many: default for flag in each.opts + each.secondary_opts}
    surface = {path: defaults}
    for name, subcommand in getattr(command, "commands", {}).items():
        surface |= command_surface(subcommand, f"{path} {name}")
    return surface
