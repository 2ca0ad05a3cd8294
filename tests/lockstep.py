"""Games played on an environment and on the twin at once, compared at every step."""

import itertools
import random

import numpy as np
import pytest

import twin
from klondike_env import Game, KlondikeEnv, card_text, move_text
from twin_env import TwinEnv

TABLE_RULES = [
    {"draw": draw, "passes": passes, "worry_back": worry_back, "split_runs": split_runs}
    for draw, passes, worry_back, split_runs in itertools.product(
        (1, 3), (None, 1, 3), (True, False), (True, False)
    )
]
PLANNING_RULES = [
    {"planning": True, "draw": draw, "worry_back": worry_back}
    for draw, worry_back in itertools.product((1, 3), (True, False))
] + [
    {"planning": True, "draw": 1, "passes": 1},
    {"planning": True, "draw": 3, "passes": 3},
    {"planning": True, "draw": 3, "split_runs": False},
    {"planning": True, "draw": 1, "passes": 2, "split_runs": False, "worry_back": False},
]


def names(cards):
    return [card_text(card) if card >= 0 else "??" for card in cards]


def moves_in(mask):
    return {move_text(action) for action in np.flatnonzero(mask)}


def assert_same_position(piles, plain, hidden=False):
    """With `hidden`, the cards that have not been seen must be unknown in `piles`."""
    unseen = plain.never_drawn.union(*plain.face_down) if hidden else ()

    def shown(cards):
        return ["??" if card in unseen else card for card in cards]

    columns = zip(plain.face_down, plain.face_up, strict=True)
    assert [names(column) for column in piles.columns] == [shown(a + b) for a, b in columns]
    assert list(piles.face_down) == [len(cards) for cards in plain.face_down]
    assert list(piles.foundations) == [len(cards) for cards in plain.foundations.values()]
    assert (names(piles.waste), names(piles.stock)) == (plain.waste, shown(plain.stock))
    assert (piles.never_drawn, piles.recycles) == (len(plain.never_drawn), plain.recycles)


def play_in_lockstep(deal, steps=200, line=(), eagerness=0.6, **keywords):
    """Play `line`, then at random. Returns the twin's environment and the real one."""
    env, plain, rng = KlondikeEnv(**keywords), TwinEnv(deal, **keywords), random.Random(deal)
    observation, info = env.reset(seed=deal)
    for step in range(steps):
        assert moves_in(info["action_mask"]) == plain.mask()
        assert_same_position(Game.from_observation(observation).piles, plain.twin, hidden=True)
        if plain.end_reason:
            break
        move = line[step] if step < len(line) else _choose(plain, rng, eagerness)
        observation, reward, terminated, truncated, info = env.step(twin.action_of(move))
        assert reward == pytest.approx(plain.step(move))
        assert info.get("end_reason") == plain.end_reason
        assert (terminated, truncated, "illegal" in info) == (bool(plain.end_reason), False, False)
    return plain, env


def _choose(plain, rng, eagerness):
    """Mostly a move of the mask, which goes up by choice with the chance `eagerness`."""
    offered = sorted(plain.mask() - {"concede"}) or ["concede"]
    if rng.random() < 0.1:
        return rng.choice(sorted(plain.legal_moves()) or offered)
    eager = [move for move in offered if move.endswith("-up")]
    return rng.choice(eager if eager and rng.random() < eagerness else offered)
