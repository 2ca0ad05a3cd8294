"""A refused move says why, truly, and gives no card away."""

import random

import pytest

from klondike_env import Game, parse_card
from klondike_env.notation import CARD_TEXTS, MOVE_TEXTS
from klondike_env.text.typed_moves import read_move, why_no_draw, why_not, why_refused

POSITION = """
    Rules: draw=3 passes=1
    Foundations: 7H 9D 8C 8S
    Waste: 9C JS
    1: KS QH
    2: 2 JC TH
    3: 3 TS 9H
    4: 2 KC QD
    5: 2 JD
"""


@pytest.mark.parametrize(
    ("typed", "rules", "reason"),
    [
        ("d", {}, "the last pass through the stock is over"),
        ("qs kh", {}, "QS has not been seen yet"),
        ("9c up", {}, "9C is not on top of the waste"),
        ("ts up", {}, "9H lies on TS"),
        ("3 up", {}, "8H must go up first"),
        ("7h up", {}, "7H is up already"),
        ("6h 7c", {}, "6H is not on top of its foundation"),
        ("8s 3", {"worry_back": False}, "under these rules, cards stay on their foundations"),
        ("qd kh", {}, "QD goes only on KC or KS"),
        ("qd ks", {}, "KS is not the last card of a column"),
        ("th js", {"split_runs": False}, "under these rules, only whole runs move"),
        ("w 6", {}, "only a king goes to an empty column"),
        ("1 6", {}, "KS is at the base of a column already"),
        ("1 2", {}, "no face-up card of column 1 goes on TH"),
        ("6 1", {}, "column 6 is empty"),
        ("2 2", {}, "the move ends where it starts"),
        ("jd", {}, "JD cannot go on QC or QS now, and TD must go up first"),
        ("1", {}, "no card of that column has a place to go"),
        ("8 1", {}, "a move starts with a card"),
        ("jd 0", {}, "a move ends with a card"),
    ],
)
def test_the_reason_is_given(typed, rules, reason):
    with pytest.raises(ValueError, match=f"'{typed}' is not a legal move: {reason}"):
        read_move(typed, Game.from_text(POSITION, **rules).state)


@pytest.mark.parametrize(
    "rules", [{}, {"draw": 1, "passes": 1}, {"worry_back": False, "split_runs": False}]
)
def test_there_is_a_reason_exactly_where_the_engine_refuses(rules):
    moves = [move.split("-") for move in MOVE_TEXTS if "-" in move and "none" not in move]
    choose = random.Random(0).choice
    for deal in range(3):
        game = Game.deal(deal, **rules)
        while len(game.moves) < 100 and (legal := game.legal_moves()):
            piles = game.piles
            allowed = [
                f"{a}-{b}" for a, b in moves if not why_not(piles, game.rules, parse_card(a), b)
            ]
            assert allowed + ["draw"] * (not why_no_draw(piles, game.rules)) == legal
            game.play(choose(legal))


def test_no_reason_depends_on_unseen_cards():
    game = Game.deal(7)
    game.play("draw")
    worlds = [game.piles, game.copy().resample_hidden(1).piles]
    for source in (*CARD_TEXTS, "waste", "7"):
        for target in (None, "up", "gap", "3", "KD", "QH", "AS"):
            assert len({why_refused(piles, game.rules, source, target) for piles in worlds}) == 1
