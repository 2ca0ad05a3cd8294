import copy
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from klondike_env import Game, Rules, deck_of
from lockstep import TABLE_RULES

pytestmark = pytest.mark.quick


def wandered(deal, moves, **rules):
    game, rng = Game.deal(deal, **rules), random.Random(deal)
    while len(game.moves) < moves and game.legal_moves():
        game.play(rng.choice(game.legal_moves()))
    return game


games = st.builds(
    lambda deal, moves, rules: wandered(deal, moves, **rules),
    st.integers(0, 2**64 - 1),
    st.integers(0, 60),
    st.sampled_from(TABLE_RULES),
)


@given(games)
def test_text_and_observations_give_the_position_back(game):
    parsed = Game.from_text(game.to_text())
    assert (parsed.piles, parsed.rules) == (game.piles, game.rules)
    view = Game.from_observation(game.observation())
    assert view.to_text() == game.to_text(reveal=False)
    assert np.array_equal(view.observation(), game.observation())
    assert Game.from_text(view.to_text()).legal_moves() == game.legal_moves()


def test_undo_goes_back_to_the_deal():
    game = wandered(1, 80, draw=1)
    for _ in range(80):
        game.undo()
    assert (game.piles, game.score, game.moves) == (Game.deal(1, draw=1).piles, 0, [])
    with pytest.raises(ValueError, match="no move to undo"):
        game.undo()


@pytest.mark.parametrize(
    "duplicate", [Game.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_copies_are_independent(duplicate):
    game = wandered(2, 10)
    before, other = game.to_text(), duplicate(game)
    assert (other.to_text(), other.moves) == (before, game.moves)
    other.play("draw")
    other.resample_hidden(0)
    assert (game.to_text(), len(game.moves)) == (before, 10)


def test_resampling_keeps_what_was_seen_and_ignores_what_was_not():
    game = wandered(3, 12)
    view = Game.from_observation(game.observation())
    world = game.copy().resample_hidden(np.random.default_rng(1))
    assert world.piles != game.piles
    assert world.to_text(reveal=False) == game.to_text(reveal=False)
    assert world.piles == view.resample_hidden(np.random.default_rng(1)).piles


def test_resampling_is_uniform():
    game, rng = Game.deal(0), np.random.default_rng(0)
    counts = Counter(game.resample_hidden(rng).piles.stock[0] for _ in range(1800))
    assert len(counts) == 45
    assert sum((count - 40) ** 2 / 40 for count in counts.values()) < 80  # chi-squared, 44 degrees


def test_an_unknown_card_cannot_be_shown():
    view = Game.from_observation(Game.deal(0).observation())
    for move in ("AH-up", "draw"):
        with pytest.raises(ValueError, match="resample_hidden"):
            view.play(move)
    assert view.moves == []


@pytest.mark.parametrize(
    ("move", "message"),
    [
        ("KS-up", "KS-up is not legal here; legal moves: AH-up, draw"),
        ("concede", "legal moves: AH-up, draw"),
        ("shuffle", "not a legal move; those are: AH-up, draw"),
        (158, "from 0 to 157"),
        (-1, "from 0 to 157"),
    ],
)
def test_a_bad_move_leaves_the_game_as_it_was(move, message):
    game = Game.deal(0)
    with pytest.raises(ValueError, match=message):
        game.play(move)
    assert (game.piles, game.moves) == (Game.deal(0).piles, [])


@pytest.mark.parametrize(
    ("deck", "message"),
    [
        (deck_of(0)[:-1], "it has 51 cards; it lacks 9S"),
        ([*deck_of(0)[:-1], "QC"], "QC is there 2 times; it lacks 9S"),
        ([*deck_of(0)[:-1], 52], "from 0 to 51, not 52"),
        (7, "sequence of 52 cards"),
    ],
)
def test_a_bad_deck_is_refused(deck, message):
    with pytest.raises(ValueError, match=message):
        Game.from_deck(deck)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<TH> 3H", "TH 3H", "3H cannot lie on TH"),
        ("<TH> 3H", "<TH> <3H>", "face-down cards must be an integer from 0 to 21, not 22"),
        ("<TH> 3H", "3H <TH>", "line 6: .* come first in a column"),
        ("1: QC", "1: QX", "line 5: 'QX' is not a card"),
        ("1: QC", "1: QS", "QS is there 2 times; it lacks QC"),
        ("draw=3", "draw=2", "draw must be one of 1, 3"),
        ("Waste", "Wast", "unknown label 'wast'"),
    ],
)
def test_a_bad_position_is_refused(old, new, message):
    with pytest.raises(ValueError, match=message):
        Game.from_text(Game.deal(0).to_text().replace(old, new))


def test_rules_come_as_an_object_or_as_keywords():
    assert Game.deal(0, Rules(draw=1), passes=np.int64(2)).rules == Rules(1, 2)


@pytest.mark.parametrize("as_text", [str, repr, format])
def test_a_printed_game_names_no_unseen_card(as_text):
    game = Game.deal(7)
    assert as_text(game) == as_text(game.copy().resample_hidden(0))
    assert Game.from_text(game.to_text()) == game
