import hashlib

import gymnasium as gym
import numpy as np
import pytest

import twin
from klondike_env import (
    ENV_IDS,
    OBSERVATION_SLICES,
    Game,
    card_text,
    deck_of,
    parse_card,
    sample_actions,
)
from klondike_env.encoders.features import read_observation
from klondike_env.engine.state import State
from klondike_env.piles import check_piles, read_piles
from klondike_env.rules import Rules

pytestmark = pytest.mark.quick

POSITION = """
Rules: draw=3 passes=3
Recycles: 1
Foundations: 6H 5D 4C 5S
Waste: 7H QD
Stock: 8C 9C TD JC
1: <??>*5 KS QH JS
2: <??>*5 QC JD
3: <??>*4 QS
4: <??>*3 6S
5: TH
6: 5C
7:
"""


def flagged(observation, feature):
    return {card_text(card) for card in np.flatnonzero(observation[OBSERVATION_SLICES[feature]])}


def test_the_named_slices_say_what_they_should():
    observation = Game.from_text(POSITION).observation()
    for feature, cards in {
        "in_waste": "7H QD",
        "in_stock": "8C 9C TD JC",
        "in_column": "KS QH JS QC JD QS 6S TH 5C",
        "on_top": "JS JD QS 6S TH 5C QD 6H 5D 4C 5S",
        "uncoverable": "JS JD QS 6S TH 5C QC",
        "heads_run": "KS QC QS 6S TH 5C",
        "reachable": "QD TD JC 8C",
        "next_up": "7H 6D 5C 6S",
        "fits_column": "TH TD TC TS JH JD 5H 5D 9C 9S 4H 4D KH KD KC KS",
    }.items():
        assert flagged(observation, feature) == set(cards.split()), feature
    assert len(flagged(observation, "unseen")) == 17
    assert len(flagged(observation, "on_foundation")) == 20
    assert flagged(observation, "safe") == {*twin.CARDS[:24], "7C", "7S"}
    for name, index, value in [
        ("column", parse_card("JD"), 2 / 7),
        ("face_down_below", parse_card("JD"), 5 / 6),
        ("talon_place", parse_card("TD"), 5 / 24),
        ("talon_phase", parse_card("TD"), 2 / 3),
        ("face_down", 3, 3 / 6),
        ("waste_size", 0, 2 / 24),
        ("stock_size", 0, 4 / 24),
        ("passes_left", 0, 1 / 2),
        ("recycles", 0, 1 / 2),
        ("gaps", 0, 1 / 7),
    ]:
        assert observation[OBSERVATION_SLICES[name]][index] == pytest.approx(value), name


@pytest.mark.parametrize(
    ("env_id", "digest"),
    [
        ("Klondike-Draw1-v0", "b5eca89cdad9"),
        ("Klondike-Draw3-v0", "41502fc62923"),
        ("KlondikePlanning-Draw1-v0", "727218c85f7e"),
        ("KlondikePlanning-Draw3-v0", "32922048ee93"),
    ],
)
def test_what_agents_receive_is_frozen_with_the_id(env_id, digest):
    """Trained weights depend on it: a change here needs a new version of the ids."""
    envs, seen = gym.make_vec(env_id, 32), hashlib.sha256()
    observations, info = envs.reset(seed=range(32))
    for step in range(200):
        actions = np.roll(info["action_mask"], step, axis=1).argmax(axis=1) - step
        observations, rewards, _, _, info = envs.step(actions % 158)
        assert observations in envs.observation_space
        seen.update(observations.tobytes() + rewards.tobytes() + info["action_mask"].tobytes())
    assert seen.hexdigest()[:12] == digest


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_exchanging_unseen_cards_changes_nothing_an_agent_receives(env_id):
    env, rng = gym.make(env_id, patience=40, render_mode="rgb_array"), np.random.default_rng(0)

    def play(deck, actions, steps):
        record = [env.reset(options={"deck": deck})]
        for step in range(steps):
            if step == len(actions):
                actions.append(sample_actions(record[-1][-1]["action_mask"], rng))
            record.append(env.step(actions[step]))
        return record, env.render()

    for deal in range(12):
        deck, actions = deck_of(deal), []
        original = play(deck, actions, steps=4 * deal)
        unseen = env.unwrapped.game.piles.unseen_cards
        exchange = dict(zip(unseen, unseen[1:] + unseen[:1], strict=True))
        exchanged = [exchange.get(card, card) for card in deck]
        assert exchanged != deck
        np.testing.assert_equal(play(exchanged, actions, len(actions)), original)


@pytest.mark.parametrize("bad", [np.zeros(848), np.ones(848), np.full(848, np.nan), np.ones(5)])
def test_what_is_no_observation_is_refused(bad):
    with pytest.raises(ValueError, match="observation"):
        Game.from_observation(bad)


def test_a_damaged_observation_is_read_as_a_possible_position_or_not_at_all():
    sound, rng = Game.from_text(POSITION).observation(), np.random.default_rng(0)
    state, refused = State.new(), 0
    for _ in range(1500):
        damaged = sound.copy()
        damaged[rng.integers(848, size=3)] = rng.choice([0, 1, rng.random(), 1e-30])
        if read_observation(damaged, state):
            check_piles(read_piles(state), Rules())
        else:
            refused += 1
            assert not read_piles(state).seen_cards
    assert 100 < refused < 1400
