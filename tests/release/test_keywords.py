"""The keywords of release 0.1.0 that its signatures did not list, and its `--set` names."""

import io
import json
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import klondike_agents
import klondike_training
from klondike_agents.solver import shipped_verdict, solve
from klondike_env import CONCEDE, Game, KlondikeEnv, KlondikeVectorEnv, Rules, deal_set, deck_of
from klondike_env.sb3 import KlondikeVecEnv
from klondike_training import ValidationCallback, hint, play, replay, solve_deals
from processes import run_klondike

DEFAULT_RULES = {"draw": 3, "passes": None, "worry_back": True, "split_runs": True}
OTHER_RULES = {"draw": 1, "passes": 2, "worry_back": False, "split_runs": False}
DEFAULT_OPTIONS = {
    "planning": False,
    "repeats": "mask",
    "patience": None,
    "reward": "progress",
    "deals": None,
    "illegal": "ignore",
    "render_mode": None,
}

# Neither defaults nor equal to each other, so that each can be found again in `run.json`.
SHARED_NUMBERS = {
    "draw": 1,
    "seed": 11,
    "validation_deals": 5,
    "rounds": 3,
    "learning_rate": 0.00123,
    "batch_size": 48,
}
NUMBERS = {
    "ppo": SHARED_NUMBERS
    | {"passes": 7, "patience": 33, "lesson_share": 0.61, "games": 6, "rollout_steps": 8}
    | {"epochs": 4, "gae_lambda": 0.87, "entropy_weight": 0.0045},
    "value": SHARED_NUMBERS
    | {"expansions": 4, "margin": 0.65, "temperature": 0.15, "trace": 0.45, "tasks": 2}
    | {"task_steps": 65, "buffer_size": 999, "reuse": 1.25},
}
SWITCHES = {"ppo": {"worry_back": 0, "split_runs": 0, "table": 1}, "value": {"worry_back": 0}}
TEXTS = {
    "ppo": {"start_from": None, "teacher": None, "reward": "win"},
    "value": {"start_from": None},
}

WITH_RULES = {
    "Rules.replace": lambda **rules: Rules().replace(**rules),
    "Game": lambda **rules: Game(Game.deal(0).piles, **rules).rules,
    "Game.deal": lambda **rules: Game.deal(0, **rules).rules,
    "Game.from_deck": lambda **rules: Game.from_deck(deck_of(0), **rules).rules,
    "Game.from_text": lambda **rules: Game.from_text(Game.deal(0).to_text(), **rules).rules,
    "Game.from_file": lambda **rules: Game.from_file("deal.txt", **rules).rules,
    "KlondikeEnv": lambda **rules: KlondikeEnv(**rules).rules,
    "KlondikeVectorEnv": lambda **rules: rules_seen(KlondikeVectorEnv(**rules).reset()[0][0]),
    "KlondikeVecEnv": lambda **rules: KlondikeVecEnv("Klondike-Draw3-v0", **rules).rules,
    "play": lambda **rules: play(0, agent="random", **rules).rules,
    "replay": lambda **rules: replay(concede, deal=0, hindsight=False, **rules).games[0].rules,
    "hint": lambda **rules: rules_advised_on(**rules),
}


def concede(observation, mask):
    return CONCEDE


def rules_seen(observation):
    return Game.from_observation(observation).rules


def rules_advised_on(**rules):
    seen = []
    hint(Game.deal(0), agent=lambda view, mask: seen.append(rules_seen(view)) or CONCEDE, **rules)
    return seen[0]


@pytest.mark.parametrize("name", WITH_RULES)
def test_rules_are_given_one_by_one(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    (tmp_path / "deal.txt").write_text(Game.deal(0).to_text())
    assert WITH_RULES[name]() == Rules(**DEFAULT_RULES)
    assert WITH_RULES[name](**OTHER_RULES) == Rules(**OTHER_RULES)


def test_the_solver_takes_every_rule():
    deal = deal_set("validation")[1]
    for rules, verdict in [({}, "unwinnable"), (DEFAULT_RULES | {"draw": 1}, "winnable")]:
        assert shipped_verdict(deal, **rules) == verdict
        assert solve(deal, **rules).verdict == verdict
        assert list(solve_deals([deal], jobs=1, **rules)["verdict"]) == [verdict]
    assert shipped_verdict(deal, **OTHER_RULES) is None


def test_the_callback_takes_the_rules_that_its_id_leaves_open():
    with pytest.raises(ValueError, match="passes"):
        ValidationCallback("Klondike-Draw3-v0", passes=0)
    callback = ValidationCallback("Klondike-Draw3-v0", passes=2, worry_back=False, split_runs=False)
    assert callback.curve == []


def test_lookahead_takes_every_effort():
    assert klondike_agents.load("lookahead", effort=1).name == "lookahead"
    assert klondike_agents.load("lookahead:effort=64").name == "lookahead"


@pytest.mark.parametrize(
    "make", [KlondikeEnv, KlondikeVectorEnv, partial(KlondikeVecEnv, "Klondike-Draw3-v0")]
)
def test_every_environment_takes_every_option(make):
    assert make(**DEFAULT_OPTIONS | {"render_mode": "ansi"}).render_mode == "ansi"
    for name in DEFAULT_OPTIONS:
        with pytest.raises(ValueError, match="nonsense"):
            make(**{name: "nonsense"})


def test_the_options_keep_their_defaults():
    def steps(**options):
        envs = KlondikeVectorEnv(8, **options)
        _, info = envs.reset(seed=0)
        for step in range(200):
            actions = info["action_mask"].argmax(axis=1) if step % 10 else np.zeros(8, int)
            *outcome, info = envs.step(actions)
            yield [array.tobytes() for array in (*outcome, info["action_mask"])]

    assert list(steps()) == list(steps(**DEFAULT_OPTIONS))


def test_the_card_policy_takes_the_keywords_of_sb3():
    env = gym.make("Klondike-Draw3-v0")
    spaces = env.observation_space, env.action_space
    policy = klondike_training.CardPolicy(*spaces, lambda _: 0.1, optimizer_kwargs={"eps": 0.5})
    assert policy.optimizer.defaults["eps"] == 0.5


def numbers_in(value):
    if isinstance(value, dict):
        return set().union(*map(numbers_in, value.values()))
    return {value} if type(value) in (int, float) else set()


@pytest.mark.parametrize("method", NUMBERS)
def test_a_trainer_takes_every_setting_as_a_keyword_and_from_set(method, tmp_path, capsys):
    """The settings may be stored under other names. Resuming shows that both ways agree."""
    switches = {name: bool(number) for name, number in SWITCHES[method].items()}
    keywords = NUMBERS[method] | switches | TEXTS[method]
    getattr(klondike_training, f"train_{method}")(tmp_path, steps=1, jobs=1, **keywords)
    info = json.loads((tmp_path / "run.json").read_text())
    assert set(NUMBERS[method].values()) <= numbers_in(info)

    numbers = NUMBERS[method] | SWITCHES[method] | {"steps": 1}
    flags = [f"--set={name}={number}" for name, number in numbers.items()]
    flags += ["--reward=win"] if method == "ppo" else []
    ending = run_klondike(capsys, "train", method, *flags, "--out", tmp_path, "--resume")
    assert ending.status == 0, ending.err
