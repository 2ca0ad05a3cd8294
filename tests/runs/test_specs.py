import numpy as np
import pandas as pd
import pytest

from klondike_env import Game, deck_of
from klondike_training.runs.deal_lists import parse_deals, start_game


@pytest.mark.parametrize(
    ("spec", "deals"),
    [
        ("test", range(2_000_000_000, 2_000_100_000)),
        ("validation:2", [1_000_000_000, 1_000_000_001]),
        ("5000:5002", [5000, 5001]),
        (" 3, 7,12 ", [3, 7, 12]),
        ("7", [7]),
        ("1,100", [1, 100]),
        (range(9, 0, -4), [9, 5, 1]),
        (np.array([4, 2]), [4, 2]),
    ],
)
def test_a_spec_names_deals_in_order(spec, deals):
    assert list(parse_deals(spec)) == list(deals)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("tset", "expected validation, test, train"),
        ("test:0", "from 1 to 100000"),
        ("test:100001", "from 1 to 100000"),
        ("6:5", "no deals"),
        ("-1:5", "a deal number must be"),
        (str(2**64), "a deal number must be"),
        (f"0:{2**64}", "deals of one run"),
        (range(0, 10**12, 2), "deals of one run"),
        (range(10**30, 0, -1), "deals of one run"),
        ("1,000", "one number or a list"),
        ("3,3", "listed 2 times"),
        ([], "no deals"),
        ([1.5], "a deal number must be"),
        (pd.DataFrame({"deal": [3]}), "one column of a table"),
        (b"37", "must be a SPEC"),
        (100, "must be a SPEC"),
    ],
)
def test_a_bad_spec_says_what_is_expected(spec, message):
    with pytest.raises(ValueError, match=message):
        parse_deals(spec)


def test_a_deck_starts_the_same_game_as_its_number():
    (deck,) = parse_deals([deck_of(7)])
    assert start_game(deck, draw=1).to_text() == Game.deal(7, draw=1).to_text()


def test_a_bare_deck_is_not_taken_for_52_deals():
    with pytest.raises(ValueError, match=r"pass \[deck\]"):
        parse_deals(deck_of(7))


def test_the_digest_follows_the_deals_and_not_their_spelling():
    digests = [parse_deals(spec).settings()["deal_digest"] for spec in ("1:3", "1,2", "2,1")]
    assert digests[0] == digests[1] != digests[2]
