"""Positions as people describe them from real cards."""

import random
import re

import numpy as np
import pytest

from klondike_env import Game, card_text
from klondike_training import hint
from klondike_training.terminal.real_cards import accompany
from klondike_training.terminal.real_table import read_real_table
from processes import run_klondike

COLUMNS = "1: 5H\n2: 1 TH\n3: 2 9S\n4: 3 9H\n5: 4 3D\n6: 5 KH\n7: 6 AH\n"  # of deal 7
VEGAS = {"draw": 1, "passes": 1}


def after_draws(draws, **rules):
    game = Game.deal(7, **rules)
    for _ in range(draws):
        game.play("draw")
    return game


def with_the_waste_forgotten(game):
    if len(waste := game.piles.waste) < 2:
        return str(game)
    return re.sub("Waste:.*", f"Waste: {len(waste) - 1} {card_text(waste[-1])}", str(game))


def test_a_hint_averages_over_a_forgotten_waste():
    game = after_draws(20, **VEGAS)
    advice, remembered = (hint(x, agent="value") for x in (with_the_waste_forgotten(game), game))
    assert advice.dollars == pytest.approx(remembered.dollars, abs=8)
    assert advice.dollars < -25 and not advice.assumptions


def test_face_down_cards_that_are_named_do_not_narrow_the_forgotten_ones():
    game = after_draws(20, **VEGAS)
    told = re.sub("Waste:.* (..)", r"Waste: ??*19 \1", game.to_text())
    assert hint(told, agent="value") == hint(with_the_waste_forgotten(game), agent="value")


def test_any_unnamed_card_may_be_a_forgotten_one():
    table, rng = read_real_table(COLUMNS + "Waste: 20 2C\nStock: 3"), np.random.default_rng(0)
    wastes = [table.sample_memory(rng).piles.waste for _ in range(30)]
    assert len({card for waste in wastes for card in waste[:-1]}) == 52 - 8


@pytest.mark.parametrize("rules", [VEGAS, {"passes": 3}, {}], ids=str)
def test_hints_without_a_memory_of_the_waste_are_legal_in_the_real_game(rules):
    game = Game.deal(3, **rules)
    for _ in range(12):
        for move in hint(with_the_waste_forgotten(game), agent="value").moves:
            game.play(move)
    assert len(game.moves) >= 12


def test_the_size_of_the_stock_settles_where_the_other_cards_are():
    advice = hint(COLUMNS + "Waste: 2C\nStock: 4", agent="value", **VEGAS)
    assert advice == hint(COLUMNS + "Waste: ??*19 2C\nStock: ??*4", agent="value", **VEGAS)
    assert "19 cards not listed are buried in the waste" in str(advice)
    assert len(read_real_table(COLUMNS + "Waste: 2C\nStock: empty", **VEGAS).piles.waste) == 24


def test_what_is_assumed_is_said(typing, capsys):
    typing(COLUMNS + "Waste: 2C 3C 4C 5C 6C 7C")
    said = run_klondike(capsys, "hint", "-", "--passes", 3, "--agent", "value").out
    assert "18 cards not listed are all in the stock" in said and "the first pass" in said
    assert not hint(COLUMNS, agent="value", passes=3).assumptions


@pytest.mark.parametrize(
    ("lines", "rules", "message"),
    [
        ("Waste: 2C", VEGAS, "could be in the stock or buried in the waste"),
        ("Waste: 2C 3C 4C\nStock:", {"passes": 3}, "could be in the stock or buried"),
        ("Waste: ??*3\nStock: 21", {}, "top card of the waste is in sight"),
        ("Waste: 3 2C\nStock: 20", {}, "cannot leave 20 in the stock and 4 in the waste"),
        ("Foundations: AC\nWaste: 2 2C\nStock: 20", {"passes": 1}, "cannot leave 20 .* first pass"),
        ("Stock: 2C ??*23", VEGAS, "on the first pass no card of the stock has been seen"),
        ("Recycles: 1", VEGAS, "recycles must be an integer from 0 to 0"),
        ("Waste: 5 2C\nStock: 18", {"passes": 3}, "does not say which pass this is"),
        ("Waste: 23 2C", {"passes": 3}, "which pass this is"),
        ("Waste: 20 2C\nStock: 6", {}, "stock and waste must be .* not 27"),
        ("Waste: 10 2C\nStock: 6", {}, "it has 45 cards"),
        ("Waste: 2 5H\nStock: 21", {}, "5H is there 2 times"),
    ],
)
def test_an_ambiguous_or_impossible_position_is_refused(lines, rules, message):
    with pytest.raises(ValueError, match=message):
        hint(COLUMNS + lines, **rules)


def test_no_column_has_more_cards_face_down_than_it_was_dealt():
    with pytest.raises(ValueError, match="column 3 is dealt with 2 cards face down"):
        hint(COLUMNS.replace("2 9S", "3 9S").replace("3 9H", "2 9H"))


@pytest.mark.parametrize("rules", [VEGAS, {"passes": 1}, {"passes": 3}, {}], ids=str)
def test_every_position_of_a_real_game_is_accepted(rules):
    choose = random.Random(0).choice
    for deal in range(5):
        game = Game.deal(deal, **rules)
        while len(game.moves) < 100 and (legal := game.legal_moves()):
            game.play(choose(legal))
            assert str(read_real_table(str(game))) == str(game)
            assert len(read_real_table(with_the_waste_forgotten(game)).piles.stock) == len(
                game.piles.stock
            )


def test_ordinary_wording():
    text = """
        Rules: draw 3, passes = 3
        Recycles: none
        Foundation: none
        Waste pile: 2 hidden, Queen of Clubs
        Draw pile: 21 cards left
        Column 1: 5 of hearts
        Col 2: 1 face down, 10 hearts
        Pile 3: (2) 9♠
        Tableau 4: ? ? ? 9h
        column5: 4 cards face-down, then 3D
        6: XX XX XX XX XX KH
        7: 6 down, ace of hearts
    """
    plain = f"Rules: passes=3\nWaste: ??*2 QC\nStock: ??*21\n{COLUMNS}"
    assert str(read_real_table(text)) == str(read_real_table(plain))


def test_following_a_game_asks_for_each_forgotten_card_that_shows(typing, capsys):
    table = read_real_table(COLUMNS + "Waste: 23 8S\nStock: 0")
    typing("8s 9h", "AD", "d", "d", "2C 3C 4C", "q")
    accompany(table, "expert")
    said = capsys.readouterr().out
    assert "After 8S-9H, the waste shows:" in said
    assert "Waste: 2C 3C 4C\nStock: ??*19 AD\n" in said
    assert "A♣" not in said  # a card that stood in for a forgotten one
