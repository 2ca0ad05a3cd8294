import inspect
from dataclasses import asdict
from functools import partial

import gymnasium as gym
import pytest

from klondike_agents.solver import shipped_verdict, solve
from klondike_env import Game, KlondikeEnv, KlondikeVectorEnv, Rules
from klondike_env.envs.options import EnvKeywords, Options
from klondike_env.rules import RULE_NAMES, RuleKeywords
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training import (
    Run,
    ValidationCallback,
    demonstrations,
    hint,
    play,
    replay,
    solve_deals,
)

ENVIRONMENTS = [KlondikeEnv, KlondikeVectorEnv, KlondikeVecEnv]
GAMES = [Game, Game.deal, Game.from_deck, Game.from_text, Game.from_file]
OTHERS = [Rules().replace, solve, shipped_verdict, solve_deals, hint, play, replay]
OTHERS += [Run, ValidationCallback, demonstrations]


@pytest.mark.parametrize(
    "function", ENVIRONMENTS + GAMES + OTHERS, ids=lambda function: function.__qualname__
)
def test_the_signature_names_every_rule(function):
    parameters = inspect.signature(function).parameters
    assert set(asdict(Rules())) <= set(parameters)
    assert not any(each.kind is each.VAR_KEYWORD for each in parameters.values())


@pytest.mark.parametrize(
    "make",
    [
        partial(gym.make, "Klondike-Draw3-v0"),
        partial(gym.make_vec, "Klondike-Draw3-v0"),
        partial(KlondikeVecEnv, "Klondike-Draw3-v0"),
        partial(ValidationCallback, "Klondike-Draw3-v0"),
        partial(Game.deal, 0),
        partial(solve, 0),
        partial(shipped_verdict, 0),
        partial(hint, Game.deal(0)),
        partial(replay, "expert", deal=0),
        partial(play, 0),
    ],
)
def test_a_misspelt_keyword_is_refused(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'drow'"):
        make(drow=1)


@pytest.mark.parametrize("environment", ENVIRONMENTS)
def test_every_environment_has_every_option_with_its_default(environment):
    expected = asdict(Options())
    expected |= expected.pop("rules")

    parameters = inspect.signature(environment).parameters
    assert {name: parameters[name].default for name in expected} == expected


def test_type_checkers_know_the_same_keywords():
    assert tuple(RuleKeywords.__annotations__) == RULE_NAMES
    assert {*EnvKeywords.__annotations__, "rules"} == {*RULE_NAMES, *asdict(Options())}


def test_the_names_of_the_rules_are_their_fields_in_order():
    assert tuple(asdict(Rules())) == RULE_NAMES


def test_a_rule_that_is_left_out_stays_and_none_is_a_value():
    rules = Rules(draw=1, passes=2)
    assert Game.deal(0, rules, worry_back=False).rules == Rules(1, 2, worry_back=False)
    assert Game.deal(0, rules, passes=None).rules == Rules(draw=1)
