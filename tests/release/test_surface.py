"""A program or a script that was written against release 0.1.0 still finds what it uses."""

import subprocess
import sys
from importlib import import_module

import pytest

import klondike_training
from release.stored import recorded
from release.surface import (
    REQUIRED,
    broken_calls,
    changed_defaults,
    command_surface,
    parameters_of,
    python_surface,
)

# These pass on keywords that only their callers know, so they cannot list them.
OPEN_ENDED = (
    "klondike_agents.load",
    "klondike_env.KlondikeVectorEnv.close_extras",
    "klondike_env.sb3.KlondikeVecEnv.env_method",
    "klondike_training.CardPolicy",
)
TUNABLE_FLAGS = ("--steps VALUE", "--validation-deals VALUE")


def test_every_name_is_exported_and_takes_the_same_calls():
    released, now = recorded("names"), python_surface()
    assert sorted(released.keys() - now.keys()) == []
    faults = {name: broken_calls(released[name], now[name]) for name in released}
    assert {name: found for name, found in faults.items() if found} == {}
    assert [name for name in OPEN_ENDED if not now[name][-1].startswith("**")] == []


@pytest.mark.parametrize("command", recorded("commands"))
def test_every_command_keeps_its_flags(command):
    released, now = recorded("commands")[command], command_surface()[command]
    tuned = {flag: now[flag] for flag in TUNABLE_FLAGS if now.get(flag, REQUIRED) != REQUIRED}
    assert changed_defaults(released | tuned, now) == []


@pytest.mark.parametrize(
    ("now", "is_compatible"),
    [
        (lambda a, b=1, *, c=2, **rules: 0, True),
        (lambda a=0, b=1, new=0, *, draw=3, c=2: 0, True),
        (lambda a, b=1, c=2: 0, True),
        (lambda b, a=1, *, c=2: 0, False),
        (lambda a, new=0, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, /, b=1, *, c=2: 0, False),
        (lambda a, b=1, **rules: 0, False),
        (lambda a, b=5, *, c=2: 0, False),
        (lambda a, b=1, *, c: 0, False),
        (lambda a, b=1, *, c=2, new: 0, False),
        (None, False),
    ],
)
def test_growth_is_told_from_a_break(now, is_compatible):
    faults = broken_calls(["a", "b=1", "*", "c=2", "**rules"], parameters_of(now))
    assert (faults == []) == is_compatible


# Importing a submodule sets the attribute of that name on its package.
IMPORTS_IN_BOTH_ORDERS = """
import importlib, inspect, pkgutil, sys

def check_functions():
    from klondike_training import play, replay
    assert inspect.isfunction(play) and inspect.isfunction(replay), (play, replay)

def import_namesakes(find):
    package = importlib.import_module("klondike_training")
    for found in find(package.__path__, "klondike_training."):
        if found.name.split(".")[1] in package.__all__:
            importlib.import_module(found.name)

for functions_first in (False, True):
    for name in [name for name in sys.modules if name.startswith("klondike_training")]:
        del sys.modules[name]
    if functions_first:
        check_functions()
    for find in (pkgutil.iter_modules, pkgutil.walk_packages):
        import_namesakes(find)
        check_functions()
"""


def test_replay_and_play_are_functions_whatever_was_imported_first():
    subprocess.run([sys.executable, "-c", IMPORTS_IN_BOTH_ORDERS], check=True)


def test_the_card_policy_is_in_the_module_that_sb3_models_name():
    module = import_module("klondike_training.train.card_policy")
    assert module.CardPolicy is klondike_training.CardPolicy
