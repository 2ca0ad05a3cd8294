import copy
import pickle
import sys

import numpy as np
import pytest

from klondike_agents import load
from klondike_agents.specs import absolute_spec, split_options
from klondike_env import Game
from playing import moves_of

pytestmark = pytest.mark.quick

MODULE = """
import numpy as np

def nth(observation, mask, n=0):
    return np.flatnonzero(mask)[n]

class Mine:
    def __init__(self, draw, level=1):
        self.name = f"mine {draw} {level}"

    def act(self, observation, mask):
        return 157

number = 3
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(MODULE)
    (tmp_path / "broken_agents.py").write_text("1 / 0")
    (tmp_path / "empty").mkdir()
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield tmp_path / "my_agents.py"
    sys.modules.pop("my_agents", None)


def test_a_function_loads_by_module_or_by_file_with_options(module):
    game = Game.deal(0)
    view = game.observation(), game.action_mask()
    first, last = np.flatnonzero(view[1])[[0, -1]]
    assert load("my_agents:nth").act(*view) == load(f"{module}:nth").act(*view) == first
    assert load("my_agents:nth:n=-1").act(*view) == load("my_agents:nth", n=-1).act(*view) == last


def test_a_class_gets_the_rules_that_it_asks_for(module):
    assert load("my_agents:Mine:level=2", draw=1).name == "mine 1 2"


@pytest.mark.parametrize(
    ("spec", "keywords", "message"),
    [
        ("exprt", {}, "unknown agent 'exprt'; expected one of random, greedy, tactics, expert"),
        ("", {}, "unknown agent"),
        ("expert:effort=2", {}, "expert has no option 'effort'"),
        ("expert:draw=1", {}, "draw is a rule of the game"),
        ("expert", {"draw": 2}, "draw must be one of 1, 3"),
        ("empty", {}, "there is no file empty/best.safetensors; for a run of your own loop"),
        ("gone.safetensors", {}, "there is no file gone.safetensors"),
        ("cut.zip", {}, "truncated or is not a zip"),
        ("my_agents:gone", {}, "has no attribute 'gone'"),
        ("my_agents:number", {}, "3 is not an agent"),
        ("my_agents:nth:m=1", {}, "has no option 'm'"),
        ("broken_agents:any", {}, "ZeroDivisionError"),
    ],
)
def test_what_cannot_be_loaded_is_named(module, spec, keywords, message):
    with pytest.raises(ValueError, match=message):
        load(spec, **keywords)


def test_a_second_file_of_the_same_name_is_not_mistaken_for_the_first(module):
    other = module.parent / "empty" / module.name
    other.write_text(MODULE)
    load(f"{module}:nth")
    with pytest.raises(ValueError, match="is already the name of"):
        load(f"{other}:nth")


def test_options_are_read_as_values():
    assert split_options("a:n=4,on=true,word=x") == ("a", {"n": 4, "on": True, "word": "x"})


def test_an_absolute_spec_keeps_names_and_options(module):
    assert absolute_spec("my_agents:nth:n=1") == f"{module}:nth:n=1"
    assert absolute_spec("empty:n=1") == f"{module.parent / 'empty'}:n=1"
    assert absolute_spec("random:planning=true") == "random:planning=true"


def test_an_agent_in_use_can_be_copied():
    agent = load("greedy")
    moves = moves_of(agent, 1)
    assert moves_of(copy.deepcopy(agent), 1) == moves
    assert moves_of(pickle.loads(pickle.dumps(agent)), 1) == moves


@pytest.mark.parametrize("observation", [np.zeros(5), np.full(848, np.nan), np.zeros(848)])
def test_what_is_not_an_observation_never_reaches_a_kernel(observation):
    with pytest.raises(ValueError, match="observation"):
        load("expert").act(observation, np.ones(158))
